# The two values are for the semantic stream, then the acoustic one.
top_k: [20, 50]
temperature: [0.7, 0.9]
flow_steps: 6  # the flow starts from a regressed mel, and adds only detail
flow_temperature: 0.8

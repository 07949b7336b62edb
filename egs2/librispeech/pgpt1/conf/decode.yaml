# The two values are for the semantic stream, then the acoustic one.
top_k: [20, 50]
temperature: [0.7, 0.9]
flow_steps: 10
flow_temperature: 0.8

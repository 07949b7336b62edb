# Pairs are for the semantic stream, then the acoustic one.
top_k: [20, 50]
temperature: [0.4, 0.8]
stop_threshold: 0.63
flow_steps: 10
flow_temperature: 0.3

# Chosen at a small size (docs/paper.md). A large AR may gain from more `history` and `spread`.
# Pairs are semantic, then acoustic.
top_k: [50, 50]
temperature: [1.0, 1.0]
spread: [0.0, 0.3]
history: [0.1, 0.1]
stop_threshold: 0.64
typical_nar: true
flow_steps: 6  # the flow starts from a regressed mel, and adds only detail
flow_temperature: 0.8

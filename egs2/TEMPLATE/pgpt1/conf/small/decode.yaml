# Chosen on the librispeech recipe's held-out speakers. Pairs are semantic, then acoustic.
top_k: [50, 100]
temperature: [1.0, 1.0]
spread: [0.0, 1.0]
stop_threshold: 0.55
transpose: true
typical_nar: true
flow_steps: 4
flow_temperature: 0.3
calibration: 0.5  # more is closer to the voice, and less clear

# Chosen on the librispeech recipe's held-out speakers. Pairs are semantic, then acoustic.
top_k: [50, 512]
temperature: [1.0, 1.0]
spread: [0.0, 0.5]
stop_threshold: 0.62
question_guidance: 5.0
statement_guidance: 1.5
transpose: true
pace: 1.0
typical_nar: true
flow_steps: 2
flow_temperature: 1.0
calibration: 1.0  # less is a little more natural, and less like the voice

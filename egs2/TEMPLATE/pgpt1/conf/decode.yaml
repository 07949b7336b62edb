# For every size, and chosen at a small one (docs/paper.md). A large AR may gain from less `stride`,
# and more `history`, `spread` and `residual`: choose them by WER. Pairs are semantic, then acoustic.
top_k: [1024, 1024]
temperature: [1.0, 1.0]
spread: [0.0, 0.0]
stride: 8
history: [0.3, 0.3]
residual: 0.3
f0_spread: 0.4
tone_spread: 0.2
f0_span: 4.2
transpose: true
stop_threshold: 0.67
pace: 1.0
question_guidance: 5.0
exclamation: 2.0
typical_nar: true
flow_steps: 1  # the flow starts from a regressed mel, and adds only detail
flow_temperature: 1.0
calibration: 0.95  # less is a little more natural, and less like the voice
matching: 1.0  # likewise
griffin_lim_rounds: 8
gate: 9.0
loudness: -20.0

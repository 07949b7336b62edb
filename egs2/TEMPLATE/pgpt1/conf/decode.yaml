# For every size, and chosen at a small one (docs/paper.md). A large AR may gain from less `stride`
# and more `spread`: choose them by WER. Pairs are semantic, then acoustic.
top_k: [50, 512]
temperature: [1.0, 1.0]
spread: [0.0, 0.0]
stride: 3
history: [1.0, 1.0]
f0_spread: 0.6
f0_span: 4.5
transpose: true
stop_threshold: 0.62
pace: 1.0
question_guidance: 5.0
statement_guidance: 1.5
exclamation: 2.0
typical_nar: true
flow_steps: 2  # the flow starts from a regressed mel, and adds only detail
flow_temperature: 1.0
calibration: 1.0  # less is a little more natural, and less like the voice
loudness: -20.0

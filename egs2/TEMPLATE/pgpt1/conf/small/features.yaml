# What the tokenizer reads. Changing this file recomputes the feature cache.
mel: {fs: 24000, n_fft: 1024, win_length: 1024, hop_length: 240, n_mels: 100, scale: htk, floor: 1.0e-5}
semantic: {type: wav2vec2, weights: facebook/wav2vec2-base-960h, layer: 7}
acoustic: {type: patches}  # BEATs' input stands in for BEATs
f0: {type: swiftf0}
# With no `teacher`, the speaker encoder trains without CAM++.

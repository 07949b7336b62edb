# What the tokenizer reads. Changing this file recomputes the feature cache.
mel: {fs: 16000, n_fft: 1024, win_length: 640, hop_length: 160, n_mels: 80}
semantic: {type: wav2vec2, weights: facebook/wav2vec2-base-960h, layer: 7}
# A stand-in for BEATs. With no `teacher`, the speaker encoder trains without CAM++.
acoustic: {type: pitch, bins: 64, fmax: 1400, relative: true}

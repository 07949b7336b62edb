# Stand-ins for the frozen models of libritts. There is none for CAM++.
mel: {fs: 16000, n_fft: 1024, win_length: 680, hop_length: 160, n_mels: 80, scale: htk}
semantic: {type: wav2vec2, weights: facebook/wav2vec2-base-960h, layer: 7}
acoustic: {type: patches}

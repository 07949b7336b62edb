# As for LibriTTS, but with a wav2vec 2.0 that has heard Mandarin: XLS-R, at its middle layer.
mel: {fs: 24000, n_fft: 1024, win_length: 1024, hop_length: 240, n_mels: 100, scale: htk}
semantic: {type: wav2vec2, weights: facebook/wav2vec2-xls-r-300m, layer: 12}
# Download this file from the table in beats/README.md of microsoft/unilm.
acoustic: {type: beats, weights: downloads/BEATs_iter3_plus_AS2M.pt, layer: 4}
teacher: {type: campplus, weights: Wespeaker/wespeaker-voxceleb-campplus, filename: voxceleb_CAM++.onnx}

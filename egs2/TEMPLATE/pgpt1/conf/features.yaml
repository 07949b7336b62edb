# The paper's frozen models. These have run here only with random weights in the true formats.
mel: {fs: 24000, n_fft: 1024, win_length: 1024, hop_length: 240, n_mels: 100, scale: htk}
semantic: {type: wav2vec2, weights: facebook/wav2vec2-base, layer: 7}
# Download this file from the table in beats/README.md of microsoft/unilm.
acoustic: {type: beats, weights: downloads/BEATs_iter3_plus_AS2M.pt, layer: 4}
teacher: {type: campplus, weights: Wespeaker/wespeaker-voxceleb-campplus, filename: voxceleb_CAM++.onnx}

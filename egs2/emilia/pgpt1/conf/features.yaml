# As for LibriTTS, but with a wav2vec 2.0 that has heard Mandarin: XLS-R, at its middle layer.
mel: {fs: 24000, n_fft: 1024, win_length: 1024, hop_length: 240, n_mels: 100, scale: htk, floor: 1.0e-5}
semantic: {type: wav2vec2, weights: facebook/wav2vec2-xls-r-300m, layer: 12}
acoustic:  # A third party's copy of Microsoft's checkpoint, so its digest is checked.
  type: beats
  weights: lpepino/beats_ckpts
  filename: BEATs_iter3_plus_AS2M.pt
  sha256: d43cbfad4d7b56381c061d7a24774f908d4d94c72961f6eb1d9090ff18cd8d34
  layer: 4
f0: {type: swiftf0}
teacher:
  type: campplus
  weights: Wespeaker/wespeaker-voxceleb-campplus
  filename: voxceleb_CAM++.onnx
  sha256: b50810498b5bcf5773d086f6993d344476bd0c88b566a41e8d801aaf8461efad

# The tokenizer of release 0.2.0's starter. `flow` is its steps and temperature.
space: 1fc89552457aab8ab04196001ebcccca1debb03e5cb6059aeac6256918a1911e
features:
  mel: {fs: 16000, n_fft: 1024, win_length: 640, hop_length: 160, n_mels: 80}
  acoustic: {type: pitch, bins: 64, fmax: 1400}
semantic_size: 768
tokenizer:
  stream: {width: 192, code_size: 24, layers: 3, codebook_size: 512, kernel: 3, layer_dropout: 0.7}
  phonetic: true
  speaker_encoder: {channels: 64, size: 192, window_frames: 100}
  flow: {width: 224, regression_blocks: 6, flow_blocks: 4, expansion: 2}
  loss_weights: {speaker: 0.02}
  crop_frames: 80
  stream_steps: 600
flow: [4, 0.3]

# The paper's size and its 450,000 steps.
model_conf:
  streams: [[semantic], [acoustic]]
  stream: {width: 768, code_size: 64, layers: 3, codebook_size: 1024, kernel: 3, layer_dropout: 0.7}
  residual: true
  f0: true
  phonetic: true
  stream_steps: 20000
  speaker_encoder: {channels: 512, size: 512}
  flow:
    width: 768
    regression_blocks: 6
    flow_blocks: 10
    ridge: 1.2
  full_band: true
  timbre: {width: 384, blocks: 3, feature_size: 192}
  denoiser: {width: 384, blocks: 4}
  postnet: {widths: [32, 64, 128, 192], share: 0.38, start_step: 20000}
  augmentation: {warp: 0.6, noise: 0.45, reverberation: 0.1, telephone: 0.12}
  loss_weights: {speaker: 0.02, symbol: 1.2}
  adaptation_steps: 6

batch_type: sorted
batch_size: 64
num_workers: 4
num_iters_per_epoch: 5000
max_epoch: 90
optim: scaledadam
optim_conf: {lr: 0.02}
scheduler: piecewiselinearwarmuplr
scheduler_conf:  # The dip lets the streams settle before they are fixed.
  warmup_steps_list: [0, 500, 14000, 20000, 21000, 100000, 450001]
  warmup_lr_list: [0.01, 0.02, 0.01, 0.001, 0.01, 0.005, 0.0002]

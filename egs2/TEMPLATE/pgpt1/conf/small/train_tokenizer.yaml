model_conf:
  streams: [[semantic], [acoustic]]
  stream: {width: 192, code_size: 24, layers: 3, codebook_size: 1024, kernel: 3, layer_dropout: 0.7}
  residual: true
  f0: true
  phonetic: true
  stream_steps: 1500
  full_band: true
  timbre: {width: 128, blocks: 2, feature_size: 96}
  denoiser: {width: 192, blocks: 3}
  speaker_encoder: {channels: 64, size: 192, window_frames: 100}
  flow:
    width: 256
    regression_blocks: 8
    flow_blocks: 2
    expansion: 2
    ridge: 1.2
  postnet:
    widths: [16, 32, 64, 96]
    discriminator_widths: [32, 64, 96, 128]
    share: 0.38
    start_step: 1600
  augmentation: {warp: 0.6, noise: 0.45, reverberation: 0.1, telephone: 0.12}
  loss_weights: {speaker: 0.02, symbol: 1.2}
  adaptation_steps: 20
  crop_frames: 96
  prompt_frames: 288

batch_type: sorted
batch_size: 18
speaker_balance: 0.4
poor_weight: 0.5
num_workers: 0
num_iters_per_epoch: 500
max_epoch: 21
use_amp: true
optim: scaledadam
optim_conf: {lr: 0.04}
scheduler: piecewiselinearwarmuplr
scheduler_conf:  # The dip lets the streams settle before they are fixed.
  warmup_steps_list: [0, 40, 800, 1500, 1560, 5200, 10501]
  warmup_lr_list: [0.005, 0.04, 0.03, 0.002, 0.03, 0.016, 0.0002]

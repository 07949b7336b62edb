model_conf:
  streams: [[semantic], [acoustic]]
  stream: {width: 160, code_size: 24, layers: 3, codebook_size: 256, kernel: 3, layer_dropout: 0.7}
  phonetic: true
  stream_steps: 400
  speaker_encoder: {channels: 32, size: 128, window_frames: 100}
  flow: {width: 192, regression_blocks: 5, flow_blocks: 2, expansion: 2, attention: {layers: 1}}
  denoiser: {width: 96, blocks: 2}
  postnet:
    widths: [16, 32, 64]
    discriminator_widths: [32, 64, 96]
    share: 0.25
    start_step: 700
    flow_steps: 6
  augmentation: {warp: 0.2, noise: 0.4, reverberation: 0.1}
  crop_frames: 96
  prompt_frames: 144

batch_type: sorted
batch_size: 12
num_workers: 0
num_iters_per_epoch: 400
max_epoch: 4
use_amp: true
optim: scaledadam
optim_conf: {lr: 0.04}
scheduler: piecewiselinearwarmuplr
scheduler_conf:  # The dip lets the streams settle before they are fixed.
  warmup_steps_list: [0, 30, 280, 400, 430, 900, 1601]
  warmup_lr_list: [0.005, 0.04, 0.03, 0.003, 0.03, 0.02, 0.0005]

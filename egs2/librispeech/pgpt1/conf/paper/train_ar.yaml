model_conf:
  width: 192
  layers: 3
  heads: 3
  expansion: 3
  dropout: 0.0
  pointer_convolutions: 4
  history_dropout: [0.5, 0.5]
  prompt_frames: 50

batch_type: length
batch_bins: 1800
num_workers: 0
num_iters_per_epoch: 500
max_epoch: 5
use_amp: true
optim: scaledadam
optim_conf: {lr: 0.04}
scheduler: piecewiselinearwarmuplr
scheduler_conf:
  warmup_steps_list: [0, 40, 1000, 2501]
  warmup_lr_list: [0.005, 0.04, 0.02, 0.0005]

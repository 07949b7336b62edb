model_conf:
  width: 192
  layers: 3
  heads: 3
  expansion: 3
  dropout: 0.1
  pointer_convolutions: 6
  lookahead: true
  summary: true
  prompt_first: true
  tones: true
  history_dropout: [0.5, 0.4]
  f0_dropout: 0.4
  prompt_frames: 100

batch_type: length
batch_bins: 2000
question_balance: 0.3
num_workers: 0
num_iters_per_epoch: 500
max_epoch: 16
use_amp: true
optim: scaledadam
optim_conf: {lr: 0.04}
scheduler: piecewiselinearwarmuplr
scheduler_conf:
  warmup_steps_list: [0, 40, 2400, 8001]
  warmup_lr_list: [0.005, 0.04, 0.018, 0.0002]

model_conf: {width: 96, layers: 3, heads: 2, expansion: 2, prompt_frames: 50, lookahead: true}

batch_type: length
batch_bins: 1000
num_workers: 0
num_iters_per_epoch: 30
max_epoch: 3
use_amp: true
optim: adamw
optim_conf: {lr: 0.0003}

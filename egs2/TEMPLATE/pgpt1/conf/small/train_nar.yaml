model_conf: {width: 128, layers: 1, heads: 2, expansion: 2, prompt_frames: 50}

batch_type: length
batch_bins: 1000
num_workers: 0
num_iters_per_epoch: 250
max_epoch: 6
use_amp: true
optim: adamw
optim_conf: {lr: 0.003, betas: [0.9, 0.98]}

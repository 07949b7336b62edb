model_conf: {width: 192, layers: 4, heads: 4, expansion: 3, prompt_frames: 100}

batch_type: length
batch_bins: 1600
num_workers: 0
num_iters_per_epoch: 250
max_epoch: 16
optim: scaledadam
optim_conf: {lr: 0.035}
scheduler: piecewiselinearwarmuplr
scheduler_conf:
  warmup_steps_list: [0, 50, 1500, 4001]
  warmup_lr_list: [0.005, 0.035, 0.015, 0.0003]

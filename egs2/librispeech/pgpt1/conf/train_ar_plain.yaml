# The paper's AR, for as much CPU time as train_ar.yaml takes.
model_conf: {width: 192, layers: 3, heads: 3, expansion: 2, pointer: false, prompt_frames: 100}

batch_type: length
batch_bins: 1600
num_workers: 0
num_iters_per_epoch: 200
max_epoch: 10
optim: scaledadam
optim_conf: {lr: 0.04}
scheduler: piecewiselinearwarmuplr
scheduler_conf:
  warmup_steps_list: [0, 40, 700, 2001]
  warmup_lr_list: [0.005, 0.04, 0.018, 0.0002]

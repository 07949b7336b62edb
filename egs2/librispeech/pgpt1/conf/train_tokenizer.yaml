model_conf:
  stream: {width: 192, code_size: 48, layers: 3, codebook_size: 512}
  speaker_encoder: {channels: 64, size: 192, window_frames: 100}
  flow: {width: 256, regression_blocks: 5, flow_blocks: 5, expansion: 2}
  crop_frames: 96
  stream_steps: 750

batch_type: sorted
batch_size: 16
num_workers: 0
num_iters_per_epoch: 250
max_epoch: 26
optim: scaledadam
optim_conf: {lr: 0.04}
scheduler: piecewiselinearwarmuplr
scheduler_conf:
  warmup_steps_list: [0, 50, 2500, 6501]
  warmup_lr_list: [0.005, 0.04, 0.016, 0.0003]

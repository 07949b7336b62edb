model_conf:
  stream: {width: 192, code_size: 24, layers: 3, codebook_size: 512, kernel: 3, layer_dropout: 0.7}
  phonetic: true
  speaker_encoder: {channels: 64, size: 192, window_frames: 100}
  flow: {width: 224, regression_blocks: 6, flow_blocks: 4, expansion: 2}
  loss_weights: {speaker: 0.02}
  crop_frames: 80
  stream_steps: 600

batch_type: sorted
batch_size: 16
num_workers: 0
num_iters_per_epoch: 300
max_epoch: 18
optim: scaledadam
optim_conf: {lr: 0.04}
scheduler: piecewiselinearwarmuplr
scheduler_conf:  # The dip lets the streams settle before they are fixed.
  warmup_steps_list: [0, 40, 400, 600, 650, 2500, 5401]
  warmup_lr_list: [0.005, 0.04, 0.03, 0.003, 0.035, 0.016, 0.0002]

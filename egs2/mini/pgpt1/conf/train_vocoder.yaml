model_conf:
  generator: {channels: 64, upsample_scales: [5, 4, 4, 3]}
  discriminator:
    scales: 2
    scale_discriminator_params: {channels: 16, max_downsample_channels: 64, max_groups: 4}
    periods: [2, 3, 5]
    period_discriminator_params: {channels: 8, max_downsample_channels: 64}
segment_frames: 12

batch_type: sorted
batch_size: 4
num_workers: 0
num_iters_per_epoch: 15
max_epoch: 2
optim: adamw
optim_conf: {lr: 0.001, betas: [0.8, 0.99]}
optim2: adamw
optim2_conf: {lr: 0.001, betas: [0.8, 0.99]}

model_conf:
  generator:
    channels: 128
    upsample_scales: [8, 5, 4]
    resblock_kernel_sizes: [3, 7]
    resblock_dilations: [[1, 3], [1, 5]]
    use_additional_convs: false
    standardize: true
  discriminator:
    scales: 1
    scale_discriminator_params: {channels: 16, max_downsample_channels: 64, max_groups: 4}
    periods: [2, 3, 5]
    period_discriminator_params: {channels: 8, max_downsample_channels: 64}
segment_frames: 24
max_utterances: 500
predicted_share: 0.5
mel_epochs: 7

batch_type: sorted
batch_size: 4
num_workers: 0
num_iters_per_epoch: 500
max_epoch: 8
grad_clip: 1000
optim: adamw
optim_conf: {lr: 0.002, betas: [0.8, 0.99]}
scheduler: exponentiallr
scheduler_conf: {gamma: 0.72}
optim2: adamw
optim2_conf: {lr: 0.001, betas: [0.8, 0.99]}
scheduler2: exponentiallr
scheduler2_conf: {gamma: 0.99}

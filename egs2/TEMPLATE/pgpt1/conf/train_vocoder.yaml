# The paper's HiFi-GAN, as V1. The scales multiply to the mel's hop_length.
model_conf:
  generator: {channels: 512, upsample_scales: [6, 5, 4, 2], standardize: true}
segment_frames: 24
predicted_share: 0.5
mel_epochs: 1

batch_type: sorted
batch_size: 32
num_workers: 4
num_iters_per_epoch: 5000
max_epoch: 90
grad_clip: 1000
optim: adamw
optim_conf: {lr: 0.0002, betas: [0.8, 0.99]}
scheduler: exponentiallr
scheduler_conf: {gamma: 0.99}
optim2: adamw
optim2_conf: {lr: 0.0002, betas: [0.8, 0.99]}
scheduler2: exponentiallr
scheduler2_conf: {gamma: 0.99}

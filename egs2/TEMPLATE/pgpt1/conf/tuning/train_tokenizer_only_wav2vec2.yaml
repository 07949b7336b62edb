# Ablation: only wav2vec 2.0.
model_conf:
  streams: [[semantic]]
  stream: {width: 768, code_size: 64, layers: 3, codebook_size: 1024}
  speaker_encoder: {channels: 512, size: 512}
  flow: {width: 768, regression_blocks: 6, flow_blocks: 10}

batch_type: sorted
batch_size: 64
num_workers: 4
num_iters_per_epoch: 5000
max_epoch: 90
optim: adamw
optim_conf: {lr: 0.0003, betas: [0.9, 0.98]}
scheduler: warmuplr
scheduler_conf: {warmup_steps: 5000}

# In all these configs, a model that is fine-tuned keeps its own model_conf.
model_conf:
  stream: {width: 96, code_size: 32, layers: 3, codebook_size: 128}
  residual: true
  f0: true
  speaker_encoder: {channels: 32, size: 128, window_frames: 100}
  flow: {width: 192, regression_blocks: 3, flow_blocks: 2, expansion: 2}
  crop_frames: 96

batch_type: sorted
batch_size: 8
num_workers: 0
num_iters_per_epoch: 50
max_epoch: 3
use_amp: true
optim: adamw
optim_conf: {lr: 0.0003}

# The paper's size, its 200,000 steps and its fixed learning rate.
model_conf: {width: 1024, layers: 3, heads: 16, dropout: 0.1}

batch_type: length
batch_bins: 96000  # over all GPUs
num_workers: 4
num_iters_per_epoch: 5000
max_epoch: 40
patience: 10
keep_nbest_models: 5  # their average is used
optim: adamw
optim_conf: {lr: 0.0002, betas: [0.9, 0.98]}

# A small corpus is soon learnt by heart, so the epoch with the best validation loss is used.
batch_type: length
batch_bins: 1500
num_workers: 0
num_iters_per_epoch: 30
max_epoch: 4
optim: scaledadam
optim_conf: {lr: 0.004}

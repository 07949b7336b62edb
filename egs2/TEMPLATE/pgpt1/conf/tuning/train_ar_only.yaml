# Ablation: only the AR, with six heads. Run it with --nar_config ''.
model_conf:
  width: 1024
  layers: 12
  heads: 16
  dropout: 0.1
  all_layers: true
  pointer_convolutions: 4
  lookahead: true
  summary: true
  prompt_first: true
  tones: true
  history_dropout: [0.5, 0.4]
  f0_dropout: 0.4

batch_type: length
batch_bins: 24000
num_workers: 4
num_iters_per_epoch: 5000
max_epoch: 160
patience: 10
keep_nbest_models: 10  # their average is used
optim: scaledadam
optim_conf: {lr: 0.03}
scheduler: eden
scheduler_conf: {decay_steps: 5000, decay_epochs: 3.5, warmup_steps: 500}

# Minutes on a CPU for the starter model. The pack that is fine-tuned brings its own model_conf.
grade: 2  # The postnet learns the voice, and takes the noise for that of a poor recording.
warp: 0.0  # It would make other voices of this one.

batch_type: sorted
batch_size: 8
num_workers: 0
num_iters_per_epoch: 40
max_epoch: 4
use_amp: true
optim: scaledadam
optim_conf: {lr: 0.008}
scheduler: cosineannealinglr
scheduler_conf: {T_max: 4}

# shellcheck shell=bash
# How jobs are started. Each is called like Kaldi's run.pl: CMD [--gpu N] [JOB=1:n] LOG command...
export train_cmd=run.pl  # CPU jobs
export cuda_cmd=run.pl   # training, and other jobs that use a GPU
export decode_cmd=run.pl # decoding and scoring

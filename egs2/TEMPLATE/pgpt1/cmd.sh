# shellcheck shell=bash
# How jobs are started. Each is called like Kaldi's run.pl: CMD [--gpu N] [JOB=1:n] LOG command...
cmd_backend=${cmd_backend:-local} # or slurm

case $cmd_backend in
local)
    export train_cmd=run.pl  # CPU jobs
    export cuda_cmd=run.pl   # training, and other jobs that use a GPU
    export decode_cmd=run.pl # decoding and scoring
    ;;
slurm)
    # Add sbatch's own options, such as --partition gpu or --time 7-0.
    # --num_threads sets the cores of a job; for training on several nodes, give four a GPU.
    export train_cmd="slurm.pl"
    export cuda_cmd="slurm.pl"
    export decode_cmd="slurm.pl"
    ;;
*)
    echo "Error: cmd_backend must be local or slurm, not $cmd_backend." >&2
    exit 1
    ;;
esac

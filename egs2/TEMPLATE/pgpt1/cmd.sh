# shellcheck shell=bash
# How jobs are started. Each is called as in Kaldi: CMD [--gpu N] [JOB=1:n] LOG command...
# We bring a run.pl and a slurm.pl. Any on your PATH, or in the recipe's utils/, come before them.
cmd_backend=${cmd_backend:-local}

case $cmd_backend in
local) runner=run.pl ;;
slurm) runner=slurm.pl ;; # reads any conf/slurm.conf; add options such as `-p gpu --time 7-0`
sge) runner=queue.pl ;;   # this and the next two are Kaldi's, and not ours
pbs) runner=pbs.pl ;;
ssh) runner=ssh.pl ;;
*)
    echo "Error: cmd_backend must be local, slurm, sge, pbs or ssh, not $cmd_backend." >&2
    exit 1
    ;;
esac

export train_cmd=$runner  # CPU jobs
export cuda_cmd=$runner   # training, and other jobs that use a GPU
export decode_cmd=$runner # decoding and scoring

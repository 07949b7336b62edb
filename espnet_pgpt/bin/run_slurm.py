"""Run jobs through Slurm: `[options] [JOB=1:n] LOG command...`."""

from espnet_pgpt.recipe import jobs, slurm

if __name__ == "__main__":
    jobs.main(slurm.run)

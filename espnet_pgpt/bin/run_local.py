"""Run jobs on this machine: `[options] [JOB=1:n] LOG command...`."""

from espnet_pgpt.recipe import jobs, local

if __name__ == "__main__":
    jobs.main(local.run)

"""Run jobs through Slurm: `[options] [JOB=1:n] LOG command...`."""

import sys

from espnet_pgpt.recipe import jobs, program, slurm


def main() -> None:
    sys.exit(slurm.run(sys.argv[1:]))


if __name__ == "__main__":
    program.run(lambda: jobs.interruptible(main))

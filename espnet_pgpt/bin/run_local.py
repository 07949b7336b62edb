"""Run jobs on this machine: `[options] [JOB=1:n] LOG command...`."""

import sys

from espnet_pgpt.recipe import jobs, local, program


def main() -> None:
    sys.exit(local.run(sys.argv[1:]))


if __name__ == "__main__":
    program.run(lambda: jobs.interruptible(main))

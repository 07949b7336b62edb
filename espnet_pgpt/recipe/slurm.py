"""Run jobs through Slurm, called like Kaldi's slurm.pl: `[options] [JOB=1:n] LOG command...`.

`--gpu`, `--num_threads`, `--num_nodes` and `--max_jobs_run` are Kaldi's. Any other option, such
as `--partition` or `--mem`, goes to `sbatch` as it is.
"""

import shlex
import shutil
import subprocess
from contextlib import ExitStack, suppress
from pathlib import Path

from espnet_pgpt.recipe.jobs import Job, parse

POLL_SECONDS = 2
ENDED = "# Ended with status "


def sbatch_options(options: dict[str, str], jobs: list[Job], log: Path) -> list[str]:
    rest = dict(options)
    gpus, at_once = int(rest.pop("gpu", 0)), rest.pop("max-jobs-run", None)
    chosen = {
        "job-name": jobs[0].log.name.partition(".")[0],
        "nodes": rest.pop("num-nodes", "1"),
        "ntasks-per-node": "1",
        "cpus-per-task": rest.pop("num-threads", "1"),
        "export": "ALL",
        "open-mode": "append",
        "output": str(log.absolute()).replace("%", "%%"),
    }
    if gpus:
        chosen["gres"] = f"gpu:{gpus}"
    if jobs[0].number:
        chosen["array"] = f"{jobs[0].number}-{jobs[-1].number}" + (f"%{at_once}" if at_once else "")
    return [f"--{name}={value}" for name, value in (chosen | rest).items()]


def script(jobs: list[Job]) -> str:
    lines = [
        "#!/usr/bin/env bash",
        "export OMP_NUM_THREADS=${OMP_NUM_THREADS:-$SLURM_CPUS_PER_TASK}",
        "export SRUN_CPUS_PER_TASK=$SLURM_CPUS_PER_TASK",
        "case ${SLURM_ARRAY_TASK_ID:-} in",
    ]
    for job in jobs:
        log, command = shlex.quote(str(job.log)), shlex.join(job.command)
        lines.append(f"{job.number or '*'}) exec >>{log} 2>&1; {command} ;;")
    return "\n".join([*lines, "esac", "status=$?", f'echo "{ENDED}$status"', "exit $status", ""])


def run(arguments: list[str]) -> str | None:
    """Submit the jobs as one array, wait for them, and return the first failure's report."""
    options, jobs = parse(arguments)
    if not shutil.which("sbatch"):
        return "Error: cmd.sh asks for Slurm, but there is no sbatch on this machine."
    queue_log = jobs[0].log.with_name("slurm.log")
    command = ["sbatch", "--parsable", "--wait", *sbatch_options(options, jobs, queue_log)]
    with ExitStack() as stack:
        logs = [
            stack.enter_context(j.log.open("a+", encoding="utf-8", errors="replace")) for j in jobs
        ]
        for job, log in zip(jobs, logs, strict=True):
            print(f"# {shlex.join(job.command)}", file=log, flush=True)
        sbatch = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        assert sbatch.stdin and sbatch.stdout
        with suppress(BrokenPipeError), sbatch.stdin:  # it refused an option, and says which
            sbatch.stdin.write(script(jobs))
        if not (number := sbatch.stdout.readline().strip().partition(";")[0]):
            return f"Error: Slurm refused the job: {shlex.join(command)}"
        try:
            while sbatch.returncode is None:
                with suppress(subprocess.TimeoutExpired):
                    sbatch.wait(POLL_SECONDS)
                for job, log in zip(jobs, logs, strict=True):
                    for line in log.readlines():
                        job.hear(line)
        except KeyboardInterrupt:
            subprocess.run(["scancel", number], check=False)
            raise
    if sbatch.returncode == 0:
        return None
    failed = next((job for job in jobs if f"{ENDED}0" not in job.last), jobs[0])
    return failed.report(f"{number} failed, or Slurm ended it, as {queue_log} would say")

"""Run jobs on this machine, as Kaldi's run.pl does: `[options] [JOB=1:n] LOG command...`.

Output goes to the log. Progress also goes to the terminal, and so does a failure's cause.
"""

import fcntl
import os
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

from espnet_pgpt.recipe.jobs import ENDED, Job, cores, parse


def environment_of(job: Job, gpus: int, at_once: int) -> dict[str, str]:
    """The jobs share the cores. Those that take one GPU take the run's `PGPT_NGPU` in turn."""
    environment = {"OMP_NUM_THREADS": str(max(1, cores() // (at_once * max(1, gpus))))}
    environment |= os.environ
    if gpus == 1 and job.number and (count := int(environment.get("PGPT_NGPU", 0))):
        visible = environment.get("CUDA_VISIBLE_DEVICES", ",".join(map(str, range(count))))
        allowed = visible.split(",")[:count]
        environment["CUDA_VISIBLE_DEVICES"] = allowed[(int(job.number) - 1) % len(allowed)]
    return environment


def follow(process: "subprocess.Popen[str]", job: Job) -> str | None:
    """Copy a job's output to its log until it ends. Return a report if it failed."""
    assert process.stdout is not None
    try:
        with job.log.open("a", encoding="utf-8", errors="replace", buffering=1) as file:
            print(f"# {job.line}", file=file)
            for line in process.stdout:
                job.hear(line)
                file.write(line)
            print(f"{ENDED}{(status := process.wait())}", file=file)
    except OSError as error:
        process.terminate()
        return job.report(f"was stopped, as its log cannot be written: {error.strerror}")
    if status == 0:
        return None
    return job.report(f"was killed by {signal.Signals(-status).name}" if status < 0 else "failed")


def run(arguments: list[str]) -> str | None:
    """Run the jobs side by side, and return the first failure's report."""
    options, _, jobs = parse(arguments)
    at_once = min(len(jobs), int(options.get("max_jobs_run", len(jobs))))
    processes: list[subprocess.Popen[str]] = []

    def start(job: Job) -> str | None:
        process = subprocess.Popen(
            ["bash", "-c", job.line],
            env=environment_of(job, int(options.get("gpu", 0)), at_once),
            close_fds=False,  # so that a job holds its run's locks
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
        )
        processes.append(process)
        return follow(process, job)

    with jobs[0].log.open("a") as log, ThreadPoolExecutor(at_once) as pool:
        try:
            fcntl.flock(log, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return f"Error: Another run is at this job, and writes {jobs[0].log}. Let it end first."
        try:
            return next(filter(None, [*pool.map(start, jobs)]), None)
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
            for process in processes:
                process.terminate()

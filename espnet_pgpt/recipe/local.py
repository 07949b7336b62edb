"""Run jobs on this machine, called like Kaldi's run.pl: `[--gpu N] [JOB=1:n] LOG command...`.

Output goes to the log. Progress also goes to the terminal, and so does a failure's cause.
"""

import fcntl
import os
import shlex
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

from espnet_pgpt.recipe.jobs import Job, cores, parse


def follow(process: "subprocess.Popen[str]", job: Job) -> str | None:
    """Copy a job's output to its log until it ends. Return a report if it failed."""
    assert process.stdout is not None
    try:
        with job.log.open("a", encoding="utf-8", buffering=1) as file:
            print(f"# {shlex.join(job.command)}", file=file)
            for line in process.stdout:
                job.hear(line)
                file.write(line)
    except OSError as error:
        process.terminate()
        return job.report(f"was stopped, as its log cannot be written: {error.strerror}")
    if (status := process.wait()) == 0:
        return None
    return job.report(f"was killed by {signal.Signals(-status).name}" if status < 0 else "failed")


def run(arguments: list[str]) -> str | None:
    """Run the jobs side by side, and return the first failure's report."""
    options, jobs = parse(arguments)
    threads = max(1, cores() // (len(jobs) * max(1, int(options.get("gpu", 0)))))
    environment = {"OMP_NUM_THREADS": str(threads), **os.environ}
    processes, reports = [], []
    with jobs[0].log.open("a") as log, ThreadPoolExecutor(len(jobs)) as pool:
        try:
            fcntl.flock(log, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return f"Error: Another run is at this job, and writes {jobs[0].log}. Let it end first."
        try:
            for job in jobs:
                process = subprocess.Popen(
                    job.command,
                    env=environment,
                    close_fds=False,  # so that a job holds its run's locks
                    stdout=subprocess.PIPE,
                    stderr=subprocess.STDOUT,
                    encoding="utf-8",
                    errors="replace",
                )
                processes.append(process)
                reports.append(pool.submit(follow, process, job))
            return next(filter(None, [report.result() for report in reports]), None)
        finally:
            for process in processes:
                process.terminate()

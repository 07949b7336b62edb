"""Run jobs on this machine, called like Kaldi's run.pl: `[--gpu N] [JOB=1:n] LOG command...`.

Output goes to the log. Progress also goes to the terminal, and so does a failure's cause.
No shell reads the command, so its arguments may hold any character.
"""

import os
import re
import shlex
import signal
import subprocess
import sys
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

CAUSE_LINES = 12


def cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def progress_in(line: str) -> str | None:
    """Return what is worth showing of a line from a stage or from ESPnet's trainer."""
    if match := re.search(r"Progress: (.*)", line):
        return match[1]
    if match := re.search(r"(\d+/\d+)epoch started\. Estimated time to finish: (.*)", line):
        return f"epoch {match[1]}, {re.sub(r'\.\d+', '', match[2])} left"
    if match := re.search(r"(\d+)epoch results: .*\[valid\].*? (?:mel_)?loss=([^,]+)", line):
        return f"epoch {match[1]}: validation loss {match[2]}"
    return None


def follow(process: "subprocess.Popen[str]", log: Path, label: str) -> str | None:
    """Copy a job's output to its log until it ends. Return a report if it failed."""
    assert process.stdout is not None
    last: deque[str] = deque(maxlen=CAUSE_LINES)
    with log.open("a", encoding="utf-8", buffering=1) as file:
        for line in process.stdout:
            file.write(line)
            if shown := progress_in(line):
                print(f"  {label}{shown}", flush=True)
            elif line.strip():
                if line.startswith("Error: "):
                    last.clear()  # our own message says it all
                last.append(line[:500].rstrip())
    if (status := process.wait()) == 0:
        return None
    ending = f"was killed by {signal.Signals(-status).name}" if status < 0 else "failed"
    return "\n".join([*last, f"The job {ending}. Its log: {log.absolute()}"])


def run(arguments: list[str]) -> str | None:
    """Run the jobs side by side, and return the first failure's report."""
    while arguments[0].startswith("--"):
        arguments = arguments[2:]  # requests for a scheduler
    jobs = [""]
    if match := re.fullmatch(r"JOB=(\d+):(\d+)", arguments[0]):
        jobs, arguments = [str(n) for n in range(int(match[1]), int(match[2]) + 1)], arguments[1:]
    threads = max(1, cores() // len(jobs))
    environment = {"OMP_NUM_THREADS": str(threads), **os.environ}
    processes, reports = [], []
    with ThreadPoolExecutor(len(jobs)) as pool:
        try:
            for job in jobs:
                log = Path(arguments[0].replace("JOB", job) if job else arguments[0])
                command = [job if job and word == "JOB" else word for word in arguments[1:]]
                log.parent.mkdir(parents=True, exist_ok=True)
                with log.open("a", encoding="utf-8") as file:
                    print(f"# {shlex.join(command)}", file=file)
                process = subprocess.Popen(
                    command,
                    env=environment,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.STDOUT,
                    encoding="utf-8",
                    errors="replace",
                )
                processes.append(process)
                label = f"job {job}: " if len(jobs) > 1 else ""
                reports.append(pool.submit(follow, process, log, label))
            return next(filter(None, [report.result() for report in reports]), None)
        finally:
            for process in processes:
                process.terminate()


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        sys.exit(run(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit("Interrupted. The same command goes on from here.")

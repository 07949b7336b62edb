"""What the job runners share: Kaldi's command line, and what of a log is shown."""

import os
import re
import signal
import sys
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

CAUSE_LINES, SIGNALS = 12, (signal.SIGINT, signal.SIGTERM)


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


@dataclass
class Job:
    """One command, and the log that its output goes to."""

    number: str
    log: Path
    command: list[str]
    label: str

    def __post_init__(self) -> None:
        self.last: deque[str] = deque(maxlen=CAUSE_LINES)

    def hear(self, line: str) -> None:
        """Show a line of output if it is progress, or else keep it as a possible cause."""
        if shown := progress_in(line):
            print(f"  {self.label}{shown}", flush=True)
        elif line.strip():
            if line.startswith("Error: "):
                self.last.clear()  # our own message says it all
            self.last.append(line[:500].rstrip())

    def report(self, ending: str) -> str:
        return "\n".join([*self.last, f"The job {ending}. Its log: {self.log.absolute()}"])


def parse(arguments: list[str]) -> tuple[dict[str, str], list[Job]]:
    """Read `[--name value]... [JOB=1:n] LOG command...`. No shell sees the command's words."""
    options: dict[str, str] = {}
    while arguments[0].startswith("--"):
        name, equals, value = arguments[0][2:].partition("=")
        # The first counts, which is the one in cmd.sh.
        options.setdefault(name.replace("_", "-"), value if equals else arguments[1])
        arguments = arguments[1 if equals else 2 :]
    numbers = [""]
    if match := re.fullmatch(r"JOB=(\d+):(\d+)", arguments[0]):
        numbers = [str(n) for n in range(int(match[1]), int(match[2]) + 1)]
        arguments = arguments[1:]
    jobs = []
    for number in numbers:
        log = Path(number.join(arguments[0].rsplit("JOB", 1)) if number else arguments[0])
        command = [number if number and word == "JOB" else word for word in arguments[1:]]
        log.parent.mkdir(parents=True, exist_ok=True)
        jobs.append(Job(number, log, command, f"job {number}: " if len(numbers) > 1 else ""))
    return options, jobs


def main(run: Callable[[list[str]], str | None]) -> None:
    """End with the report that `run` returns, if any."""

    def interrupt(*_: object) -> None:
        """Stop once: a terminal and the recipe may both send a signal."""
        for number in SIGNALS:
            signal.signal(number, signal.SIG_IGN)
        raise KeyboardInterrupt

    for number in SIGNALS:
        signal.signal(number, interrupt)
    try:
        sys.exit(run(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit("The job was interrupted.")

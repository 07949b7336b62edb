"""What the job runners share: Kaldi's command line, and what of a log is shown."""

import os
import re
import shlex
import signal
import subprocess
import sys
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from espnet_pgpt.errors import InputError

CAUSE_LINES, SIGNALS = 12, (signal.SIGINT, signal.SIGTERM)
OPERATOR = re.compile(r"\|\|?|&&|;|<|[12&]?>>?|2>&1")
ENDED = "# Ended with status "


def cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def shell_line(words: Sequence[str]) -> str:
    """Join words as Kaldi's runners do, which quote only those that are empty or hold a space."""
    quoted = (w if re.fullmatch(r"\S+", w) else f"'{w}'" if '"' in w else f'"{w}"' for w in words)
    return " ".join(quoted)


def protected(word: str) -> str:
    """Return what `shell_line` and bash turn into this very word. An operator stays one."""
    if re.fullmatch(r"\S+", word):
        return word if OPERATOR.fullmatch(word) else shlex.quote(word)
    if word.isprintable() and not re.search(r'["$`\\!]', word):
        return word
    return "$'" + "".join(f"\\x{byte:02x}" for byte in os.fsencode(word)) + "'"


def split_runner(command: Sequence[str]) -> tuple[Sequence[str], Sequence[str]]:
    """Part any runner, with its options and its log, from the words of the job."""
    named = (os.environ.get(f"{kind}_cmd", "").split()[:1] for kind in ("train", "cuda", "decode"))
    has_runner = command[0].endswith(".pl") or "--cmd" in command or [command[0]] in named
    end = next((n + 1 for n, word in enumerate(command) if word.endswith(".log")), 0) * has_runner
    return command[:end], command[end:]


def call(command: Sequence[str]) -> None:
    """Run a command, which inherits our locks and any interruption, and says why it fails."""
    runner, job = split_runner(command)
    try:
        words = [*runner, *map(protected, job)] if runner else job
        process = subprocess.Popen(words, close_fds=False)
    except OSError as error:
        raise InputError(f"Cannot run {command[0]}: {error.strerror}.") from error
    try:
        if process.wait():
            sys.exit(1)
    except KeyboardInterrupt:
        process.terminate()
        process.wait()
        raise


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
    """One line for bash, and the log that its output goes to."""

    number: str
    log: Path
    line: str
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


def parse(arguments: list[str]) -> tuple[dict[str, str], list[str], list[Job]]:
    """Read `[options] [JOB=1:n] LOG command...`.

    Return the long options by name, the short ones for the scheduler as they are, and the jobs.
    """
    words, options, others, name, numbers = deque(arguments), {}, [], "", [""]
    while len(words) > 2:
        if array := re.fullmatch(r"([^\W\d]\w*)=(\d+)(?::(\d+))?", words[0]):
            name, last = array[1], int(array[3] or array[2])
            numbers = [*map(str, range(int(array[2]), last + 1))]
            words.popleft()
        elif words[0].startswith("--"):
            option, equals, value = words.popleft()[2:].partition("=")
            options[option.replace("-", "_")] = value if equals else words.popleft()
        elif words[0].startswith("-"):
            others += [words.popleft() for _ in range({"-V": 1, "-pe": 3}.get(words[0], 2))]
        else:
            break
    if len(words) < 2 or not numbers or (numbers[1:] and name not in words[0]):
        raise InputError(
            "A runner takes [options] [JOB=1:n] LOG command..., with JOB in the log's name."
        )
    log, line, jobs = words.popleft(), shell_line(words), []
    for number in numbers:
        label = f"job {number}: " if numbers[1:] else ""
        jobs.append(Job(number, Path(log.replace(name, number)), line.replace(name, number), label))
        jobs[-1].log.parent.mkdir(parents=True, exist_ok=True)
    return options, others, jobs


def interruptible(work: Callable[[], object]) -> None:
    """Stop once, and in order: a terminal and the recipe may both send a signal."""

    def interrupt(*_: object) -> None:
        for number in SIGNALS:
            signal.signal(number, signal.SIG_IGN)
        raise KeyboardInterrupt

    for number in SIGNALS:
        signal.signal(number, interrupt)
    try:
        work()
    except KeyboardInterrupt:
        sys.exit(130)

"""Progress, for a terminal and for a log alike."""

import sys

from tqdm import tqdm


def progress(total: int, name: str, hide: bool = False) -> tqdm:
    """Return a bar that writes a line to a log twice a minute, and redraws on a terminal."""
    if hide or sys.stderr.isatty():
        return tqdm(total=total, desc=name, disable=hide)
    line = "Progress: {desc} {n_fmt}/{total_fmt}, {remaining} left\n"
    return tqdm(
        total=total,
        desc=name,
        bar_format=line,
        mininterval=30,
        maxinterval=60,
        delay=10,
        smoothing=0,
    )


def announce(message: str) -> None:
    """Print a line that a recipe shows on the terminal as well as in the log."""
    print(f"Progress: {message}", file=sys.stderr, flush=True)

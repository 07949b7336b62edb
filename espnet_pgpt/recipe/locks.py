"""Locks on folders, so that several runs can share a recipe. The system frees a dead run's."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

FOLDER, POLL_SECONDS = ".locks", 1.0


class Lock:
    """Held alone to write a folder, and shared to read it.

    Jobs inherit it, so it lasts as long as one that outlives its run.
    """

    def __init__(self, folder: Path) -> None:
        path = folder.parent / FOLDER / folder.name
        path.parent.mkdir(parents=True, exist_ok=True)
        self.descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o666)
        os.set_inheritable(self.descriptor, True)

    def take(self, alone: bool) -> bool:
        try:
            fcntl.flock(
                self.descriptor, (fcntl.LOCK_EX if alone else fcntl.LOCK_SH) | fcntl.LOCK_NB
            )
        except BlockingIOError:
            return False
        return True

    def is_written(self) -> bool:
        free = self.take(alone=False)
        fcntl.flock(self.descriptor, fcntl.LOCK_UN)
        return not free

    def wait(self, alone: bool) -> None:
        while not self.take(alone):
            time.sleep(POLL_SECONDS)

    def close(self) -> None:
        os.close(self.descriptor)


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    lock = Lock(folder)
    try:
        fcntl.flock(lock.descriptor, fcntl.LOCK_EX)
        yield
    finally:
        lock.close()

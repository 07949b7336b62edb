"""A listening test as one SQLite file: its audio, its listeners, their trials and their ratings."""

import random
import secrets
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, Self

from espnet_pgpt.errors import InputError
from espnet_pgpt.utils.files import replacing
from espnet_pgpt.web.mos.clips import Sentence

FORMAT = 1
SCALES = ("mos", "smos")
"""In this order, so that no prompt has been heard while naturalness is rated."""

MAX_LISTENERS = 10_000

SCHEMA = """
CREATE TABLE test (pgpt_format INT, key TEXT, per_listener INT);
CREATE TABLE systems (name TEXT PRIMARY KEY, missing INT DEFAULT 0);
CREATE TABLE sentences (id TEXT PRIMARY KEY, prompt BLOB);
CREATE TABLE clips (sentence TEXT, system TEXT, audio BLOB, PRIMARY KEY (sentence, system));
CREATE TABLE listeners (number INTEGER PRIMARY KEY, token TEXT UNIQUE, name TEXT);
CREATE TABLE trials (
    listener INT, number INT, scale TEXT, system TEXT, sentence TEXT, score INT, time TEXT,
    PRIMARY KEY (listener, number)
);
"""


class ListeningTest:
    """Each method is a transaction, on disk when it returns. Any thread or process may call it.

    Attributes:
        key: The secret in the listeners' link.
        missing: For each system, in order, how many sentences were passed over for want of a clip.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        if not path.is_file():
            raise InputError(f"{path}: no such file. `pgpt mos new` makes a listening test.")
        try:
            if (version := self.query("SELECT pgpt_format FROM test")[0][0]) != FORMAT:
                raise InputError(
                    f"{path} has format {version}, and this release reads {FORMAT}. "
                    "Upgrade espnet_pgpt."
                )
            self.key, per_listener = self.query("SELECT key, per_listener FROM test")[0]
            self.missing = dict(self.query("SELECT name, missing FROM systems ORDER BY rowid"))
            self.sentences = [
                key for (key,) in self.query("SELECT id FROM sentences ORDER BY rowid")
            ]
        except (sqlite3.DatabaseError, IndexError) as error:
            raise InputError(f"{path} cannot be read as a listening test: {error}.") from error
        self.per_listener = min(per_listener, len(self.sentences))
        self.trials = len(SCALES) * self.per_listener * len(self.missing)

    @classmethod
    def create(
        cls, path: Path, systems: Sequence[str], sentences: Iterable[Sentence], per_listener: int
    ) -> Self:
        """Write a test that only its owner can read, whole or not at all, and over no file."""

        def check_free() -> None:
            if path.exists(follow_symlinks=False):
                raise InputError(f"{path} exists, and may hold ratings. Choose another name.")

        check_free()
        with replacing(path) as temporary:
            temporary.touch(0o600)
            with transaction(temporary) as file:
                file.executescript(SCHEMA)
                test = FORMAT, secrets.token_hex(16), per_listener
                file.execute("INSERT INTO test VALUES (?, ?, ?)", test)
                file.executemany("INSERT INTO systems (name) VALUES (?)", zip(systems))
                for sentence in sentences:
                    add_sentence(file, sentence)
            check_free()
        return cls(path)

    def query(self, sql: str, *values: object) -> list[Any]:
        with transaction(self.path) as file:
            return file.execute(sql, values).fetchall()

    def enrol(self, name: str) -> str:
        """Add a listener, who gets the next sentences in turn from every system. Return a token."""
        token = secrets.token_hex(16)
        with transaction(self.path) as file:
            insert = "INSERT INTO listeners (token, name) VALUES (?, ?)"
            listener = file.execute(insert, (token, name)).lastrowid or 0
            if listener > MAX_LISTENERS:
                raise InputError(f"This test is full, at {MAX_LISTENERS:,} listeners.")
            places = range((listener - 1) * self.per_listener, listener * self.per_listener)
            own = [self.sentences[place % len(self.sentences)] for place in places]
            clips = [(system, sentence) for system in self.missing for sentence in own]
            trials = [
                (scale, *clip)
                for scale in SCALES
                for clip in random.SystemRandom().sample(clips, len(clips))
            ]
            rows = ((listener, number, *trial) for number, trial in enumerate(trials, 1))
            file.executemany("INSERT INTO trials VALUES (?, ?, ?, ?, ?, NULL, NULL)", rows)
        return token

    def listener(self, token: str) -> int | None:
        found = self.query("SELECT number FROM listeners WHERE token = ?", token)
        return found[0][0] if found else None

    def next_trial(self, listener: int) -> tuple[int, str] | None:
        """Return the number and the scale of a listener's first trial that has no score."""
        sql = "SELECT number, scale FROM trials WHERE listener = ? AND score IS NULL ORDER BY 1"
        return next(iter(self.query(sql, listener)), None)

    def audio(self, listener: int, trial: int) -> dict[str, bytes]:
        """Return a trial's clip and its prompt."""
        sql = """
            SELECT audio, prompt FROM trials
            JOIN clips USING (sentence, system) JOIN sentences ON id = sentence
            WHERE listener = ? AND number = ?"""
        [(clip, prompt)] = self.query(sql, listener, trial)
        return {"clip": clip, "prompt": prompt}

    def rate(self, listener: int, trial: int, score: int) -> None:
        """Keep a trial's last score. After a fault, a listener may have sent another."""
        sql = "UPDATE trials SET score = ?, time = datetime() WHERE listener = ? AND number = ?"
        self.query(sql, score, listener, trial)

    def ratings(self) -> list[tuple[int, str, str, str, int]]:
        """Return the listener, scale, system, sentence and score of each."""
        return self.query(
            "SELECT listener, scale, system, sentence, score FROM trials WHERE score IS NOT NULL"
        )

    def listeners(self) -> list[tuple[int, str, int, float]]:
        """Return the number and name of each, their ratings' count, and the minutes those span."""
        return self.query("""
            SELECT listener, name, count(score),
                ifnull(julianday(max(time)) - julianday(min(time)), 0) * 24 * 60
            FROM trials JOIN listeners ON listeners.number = listener GROUP BY listener""")


@contextmanager
def transaction(path: Path) -> Iterator[sqlite3.Connection]:
    """A reader may write too, as it must to roll back what a kill left half done."""
    uri = f"{path.absolute().as_uri()}?mode=rw"
    with closing(sqlite3.connect(uri, timeout=30, uri=True)) as file, file:
        yield file


def add_sentence(file: sqlite3.Connection, sentence: Sentence) -> None:
    if sentence.missing:
        count = "UPDATE systems SET missing = missing + 1 WHERE name = ?"
        file.executemany(count, zip(sentence.missing))
        return
    file.execute("INSERT INTO sentences VALUES (?, ?)", (sentence.id, sentence.prompt))
    clips = ((sentence.id, *clip) for clip in sentence.clips.items())
    file.executemany("INSERT INTO clips VALUES (?, ?, ?)", clips)

"""Markdown in which users' text stays text."""

import re
from collections.abc import Iterable, Sequence


def literal(text: object) -> str:
    """Escape what would be markup. An underscore inside a word is none."""
    return re.sub(
        r"[\\|<\[\]*`&~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(str(text).split())
    )


def table(rows: Iterable[Sequence[object]]) -> str:
    """The first row is the header."""
    cells = [list(map(literal, row)) for row in rows]
    lines = ["| " + " | ".join(row) + " |" for row in cells]
    return "\n".join([lines[0], "|---" * len(cells[0]) + "|", *lines[1:]])

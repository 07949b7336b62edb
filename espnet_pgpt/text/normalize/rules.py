"""Rewriting text by a list of patterns, and by wetext's grammars."""

import functools
import re
from collections.abc import Callable, Iterable

type Rule = tuple[str, str | Callable[..., str | None]]
"""A pattern, and what is said for it: a template, or a function of its groups that may decline."""

JOINED = re.compile(r"[ /-]|'[sS]\b|$")


def rewrite(text: str, rules: Iterable[Rule]) -> str:
    """Apply the rules in order. Each sees what the ones before it left."""
    for pattern, say in rules:
        text = re.sub(pattern, say if isinstance(say, str) else functools.partial(call, say), text)
    return text


def call(say: Callable[..., str | None], match: re.Match[str]) -> str:
    """Set the words apart from their neighbours, unless a hyphen or the like does already."""
    if (said := say(*match.groups())) is None:
        return match[0]
    said, (start, end) = " ".join(said.split()), match.span()
    is_apart = match.string[start - 1 : start] in " -/" or said[:1] == match[0][0]
    return " " * (not is_apart) + said + " " * (not JOINED.match(match.string, end))


def by_wetext(text: str, language: str) -> str:
    """Return `text` itself where the grammar rejects it, for the rules that follow to read."""
    import wetext  # loads its grammars on import

    try:
        return wetext.normalize(text, lang=language) or text
    except AssertionError:  # how it rejects
        return text

"""Punctuation as the symbols that tell the AR which intonation to give."""

import re
from collections.abc import Collection, Sequence

COMMA, PERIOD, EXCLAMATION = "<comma>", "<period>", "<exclamation>"
QUESTION, WH_QUESTION = "<question>", "<wh-question>"
"""A yes-or-no question rises at its end, and one that asks who or what falls."""

MARKS = (COMMA, PERIOD, EXCLAMATION, WH_QUESTION, QUESTION)
"""Of several after one word, the last in this order counts."""

SIGNS = {".": PERIOD, "。": PERIOD, "!": EXCLAMATION, "?": QUESTION}

WH_WORD = re.compile(r"(?:what|who|whom|whose|which|when|where|whence|whither|why|how)(?:'\w+)?$")
AUXILIARY = re.compile(
    r"(?:am|is|are|was|were|do|does|did|have|has|had|can|could|will|would|shall|should|may|might"
    r"|must|ca|wo|sha|ai)(?:n't)?$"
)
MANDARIN_WH = re.compile("什么|谁|哪(?!怕)|怎么|怎样|如何|为何|多少|几(?!乎)")


def mark_of(sign: str) -> str:
    """Any other sign that asks for a pause is a comma."""
    return SIGNS.get(sign, COMMA)


def kind_of_question(clauses: Sequence[Sequence[str]]) -> str:
    """Tell by the last clause that opens with a question word or with its verb."""
    for words in reversed(clauses):
        if words[-1].endswith("吗"):
            return QUESTION
        if MANDARIN_WH.search("".join(words)):
            return WH_QUESTION
        for word in words[:2]:
            if WH_WORD.match(word):
                return WH_QUESTION
            if AUXILIARY.match(word):
                return QUESTION
    return QUESTION


def nearest_mark(mark: str, known: Collection[str]) -> str | None:
    """A model has only the marks of its training text, and perhaps none."""
    stand_in = None if mark == COMMA or not mark else PERIOD
    return next((own for own in (mark, stand_in) if own in known), None)

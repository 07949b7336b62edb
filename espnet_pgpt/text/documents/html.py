"""HTML to blocks. EPUB is written in it, and Markdown is rendered to it."""

import re
from html.parser import HTMLParser

from espnet_pgpt.errors import InputError
from espnet_pgpt.text.documents.document import PAUSES, Block, unwrap

HEADINGS = {f"h{level}": level for level in range(1, 7)}
ITEMS = {"li", "dt", "dd", "tr", "summary", "caption", "figcaption"}
PARAGRAPHS = set("""
    article aside blockquote body center details div dl figure footer header main nav ol p pre
    section table ul
""".split())  # fmt: skip
UNSPOKEN = {"title", "script", "style", "svg", "rt", "rp", "template"}
CODE = {"code", "pre", "kbd", "samp", "tt"}
VOID = {"br", "hr", "img", "wbr", "source", "col"}
INLINE = set("""
    a abbr b big cite del em font head html i ins mark picture q ruby s small span strike strong
    sub sup tbody td tfoot th thead u var video
""".split())  # fmt: skip
TAGS = {*HEADINGS, *ITEMS, *PARAGRAPHS, *UNSPOKEN, *CODE, *VOID, *INLINE}

RAISED = "\u200b"
"""Stands for `<sup>` until its text is known."""

FURNITURE = re.compile(r"\b(?:doc-)?(?:pagebreak|noteref|backlink)\b")
"""What EPUB calls page numbers and the marks of footnotes."""


class BlockReader(HTMLParser):
    """Collects `blocks`. Images, attributes and the elements in `UNSPOKEN` give none."""

    def __init__(self) -> None:
        super().__init__()
        self.blocks: list[Block] = []
        self.parts: list[str] = []
        self.level = 0
        self.depths = {"item": 0, "code": 0, "pre": 0}
        self.numbers: list[int | None] = []  # the next in each open list
        self.label = ""
        self.muted: list[str] = []  # the unspoken element, and those of its name inside it

    def flush(self) -> None:
        text, self.parts = "".join(self.parts), []
        kind = "heading" if self.level else "item" if self.depths["item"] else "paragraph"
        for line in text.split("\n") if self.depths["pre"] else [text]:
            if line := unwrap(line):
                pause = PAUSES["item" if self.depths["pre"] else kind]
                self.blocks.append(Block(self.label + line, pause, self.level))
                self.label = ""

    def pause(self, kind: str) -> None:
        if self.label:  # an item that holds only its number
            self.blocks.append(Block(self.label.strip()))
            self.label = ""
        self.blocks.append(Block("", PAUSES[kind]))

    def nest(self, tag: str, step: int) -> None:
        for kind, tags in (("item", ITEMS), ("code", CODE), ("pre", {"pre"})):
            self.depths[kind] = max(0, self.depths[kind] + step * (tag in tags))

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        values = {name: value or "" for name, value in attrs}
        is_furniture = FURNITURE.search(f"{values.get('epub:type')} {values.get('role')}")
        if self.muted or tag in UNSPOKEN or (is_furniture and tag not in VOID):
            self.muted += [tag] * (self.muted[:1] in ([], [tag]))
            return
        if tag in HEADINGS or tag in ITEMS or tag in PARAGRAPHS or tag == "hr":
            self.flush()
            self.level = HEADINGS.get(tag, 0)
        self.nest(tag, 1)
        given = values.get("start" if tag == "ol" else "value", "")
        number = int(given) if re.fullmatch("[0-9]{1,9}", given) else None
        if tag in ("ol", "ul"):
            self.numbers.append(None if tag == "ul" else 1 if number is None else number)
        elif tag == "li" and self.numbers and self.numbers[-1] is not None:
            number = self.numbers[-1] if number is None else number
            self.label, self.numbers[-1] = f"{self.label}{given or number}. ", number + 1
        elif tag == "br":
            self.parts.append(": " if self.level else "\n")
        elif tag == "sup":
            self.parts.append(RAISED)
        elif tag == "hr":
            self.pause("scene")

    def handle_endtag(self, tag: str) -> None:
        if self.muted:
            if tag == self.muted[0]:
                self.muted.pop()
            return
        if tag in HEADINGS or tag in ITEMS or tag in PARAGRAPHS:
            self.flush()
            self.level = 0
        self.nest(tag, -1)
        if tag in ("td", "th"):
            self.parts.append(" | ")
        elif tag in ("ol", "ul"):
            del self.numbers[-1:]
        if tag in ("ol", "ul", "table", "pre", "li"):
            self.pause("item" if self.depths["item"] or tag == "li" else "paragraph")

    def handle_data(self, data: str) -> None:
        if self.muted:
            return
        if self.parts[-1:] == [RAISED]:  # 10<sup>6</sup> is a power, and 1<sup>st</sup> is not
            self.parts[-1] = "^" * bool(re.fullmatch("[-\u2212]?[0-9]+", data))
        self.parts.append(re.sub("[{}]", " ", data) if self.depths["code"] else data)

    def unknown_decl(self, data: str) -> None:
        if data.startswith("CDATA["):
            self.handle_data(data.removeprefix("CDATA["))


def is_ornament(text: str) -> bool:
    """Tell a row of signs, such as `* * *`, that parts two scenes."""
    return not any(c.isalnum() for c in text) and bool(re.fullmatch(r"[^|.\"“”!?`()\[\];:]+", text))


def read_html(html: str) -> list[Block]:
    reader = BlockReader()
    reader.feed(html)
    reader.close()
    reader.flush()
    if reader.muted:
        raise InputError(f"<{reader.muted[0]}> is never closed, and would hide the text after it.")
    return [
        Block("", PAUSES["scene"])
        if block.pause != PAUSES["item"] and is_ornament(block.text)
        else block
        for block in reader.blocks
    ]

"""HTML to blocks, as a browser shows it. EPUB is written in it, and Markdown is rendered to it."""

import html
import re

from selectolax.lexbor import LexborHTMLParser, LexborNode

from espnet_pgpt.errors import InputError
from espnet_pgpt.text import english
from espnet_pgpt.text.documents.document import PAUSES, Block, unwrap
from espnet_pgpt.text.documents.notes import RAISED, without_notes

HEADINGS = {f"h{level}": level for level in range(1, 7)}
ITEMS = {"li", "dt", "dd", "tr", "summary", "caption", "figcaption", "option"}
BLOCKS = {*HEADINGS, *ITEMS, *"""
    address article aside blockquote body center details div dl fieldset figure footer form header
    hgroup hr legend main nav ol p pre section table ul
""".split()}  # fmt: skip
CODE = {"code", "pre", "kbd", "samp", "tt"}
BETWEEN = {"mfrac": "/", "msup": "^", "msub": " ", "msubsup": " "}
"""What stands between the parts of MathML's elements."""

UNSPOKEN = ", ".join([
    "head, script, style, svg, rt, rp, del, s, strike, annotation, annotation-xml",
    "[hidden], [aria-hidden=true], [style*='display:none'], [style*='display: none']",
    *(rf"[epub\:type~={kind}], [role=doc-{kind}]"
      for kind in "pagebreak noteref backlink footnote footnotes toc".split()),
    *(f".{name}" for name in "pagenum pageno lnum linenum fnanchor footnote footnotes".split()),
    ".sidenote, .pg-boilerplate, sup:has(> a[href*='#']), a[href*='#'] > sup",
])  # fmt: skip

LITERAL = "\u2060"
"""An invisible character that keeps the signs beside it from being taken for markup."""

PREPARATIONS = [
    (r"<(?!br\b)([A-Za-z][\w:-]*+)([^<>]*+)(?<=/)>", r"<\1\2></\1>"),  # XHTML's empty elements
    (r"(?i)<t[dh]\b[^<>]*+>", r"\g<0> | "),
]
CDATA = re.compile(r"<!\[CDATA\[((?:[^<\]]|<(?!!)|\](?!\]>))*+)\]\]>")


class BlockReader:
    """Collects `blocks`, and in `anchors` the number of the block to which each id points."""

    def __init__(self, source: str) -> None:
        source = CDATA.sub(lambda match: html.escape(match[1]), source)
        for pattern, replacement in PREPARATIONS:
            source = re.sub(pattern, replacement, source)
        self.tree = LexborHTMLParser(source)
        self.unspoken = {node.mem_id for node in self.tree.css(UNSPOKEN)}
        self.blocks: list[Block] = []
        self.anchors: dict[str, int] = {}
        self.parts: list[str] = []
        # These wait for the next words: ids, an item's number, and a letter that is a picture.
        self.ids: list[str] = []
        self.label = self.initial = ""
        try:
            self.read_inside(self.tree.root, frozenset())
        except RecursionError:
            raise InputError("The text nests its elements too deeply to be read.") from None
        self.anchors |= dict.fromkeys(self.ids, len(self.blocks))

    def flush(self, inside: frozenset[str], may_be_verse: bool = False) -> None:
        text, self.parts = "".join(self.parts), []
        level = min((HEADINGS[tag] for tag in inside if tag in HEADINGS), default=0)
        kind = "heading" if level else "item" if inside & {*ITEMS, "pre"} else "paragraph"
        for line in text.split("\n") if "pre" in inside else [text]:
            line = without_notes(unwrap(line)).replace(LITERAL, "").strip(" |:" if level else " |")
            if kind != "item" and is_ornament(line):
                self.blocks.append(Block("", PAUSES["scene"]))
            elif line:
                runs_on = may_be_verse and kind == "paragraph" and re.match(r"[\w,]", line[-1])
                pause = 0.0 if runs_on else PAUSES[kind]
                self.blocks.append(
                    Block(self.label + line, pause, level, ends_sentence=not runs_on)
                )
                self.label = ""

    def add(self, text: str, inside: frozenset[str]) -> None:
        if text.strip():
            self.anchors |= dict.fromkeys(self.ids, len(self.blocks))
            word = re.split(r"\W", text, maxsplit=1)[0]
            if not word[:1].isupper() or english.is_word(self.initial[-1:] + word):
                text = self.initial + text
            self.ids, self.initial = [], ""
        if inside & CODE:
            text = re.sub("[{}]", " ", text).replace("[", f"[{LITERAL}")
        self.parts.append(text)

    def read_inside(self, parent: LexborNode | None, inside: frozenset[str]) -> None:
        number, between = whole(parent, "start", 1), ""
        for node in parent.iter(include_text=True) if parent else ():
            if node.is_text_node:
                self.add(node.text_content or "", inside)
            elif node.is_element_node and parent:
                self.ids += filter(None, map(node.attributes.get, ("id", "name")))
                if node.mem_id in self.unspoken:
                    continue
                self.parts.append(between)
                between = BETWEEN.get(parent.tag or "", "")
                if node.tag in BLOCKS:
                    self.flush(inside)
                if (parent.tag, node.tag) == ("ol", "li"):
                    number = whole(node, "value", number) + 1
                    self.label += f"{number - 1}. "
                self.read(node, inside)

    def read(self, node: LexborNode, outside: frozenset[str]) -> None:
        tag = node.tag or ""
        text = node.text().strip() if tag in ("sup", "a") else ""
        if tag == "br":
            self.parts.append(": " if outside & HEADINGS.keys() else "\n")
        elif tag == "img" and re.fullmatch(r"\W?[A-Z]", alt := node.attributes.get("alt") or ""):
            self.initial = alt
        elif tag == "sup" and re.fullmatch(r"[-\u2212]?[0-9,]+|n", text):
            self.parts.append(text.translate(RAISED))
        elif not re.fullmatch(r"\[.{1,30}\]" if tag == "sup" else r"\[(?:\d+|[A-Z])\]", text):
            self.read_inside(node, outside | {tag})
        if tag in BLOCKS:
            self.flush(outside | {tag}, may_be_verse=tag == "div" and "div" in outside)
        if tag in ("ol", "ul", "table", "pre", "li", "hr"):
            kind = "scene" if tag == "hr" else "item" if ITEMS & {*outside, tag} else "paragraph"
            self.blocks.append(Block(self.label.strip(), PAUSES[kind]))  # an item may be empty
            self.label = ""

    def content(self, selector: str) -> str:
        node = self.tree.css_first(selector)
        return unwrap(node.attributes.get("content") or node.text()) if node else ""


def whole(node: LexborNode | None, name: str, default: int) -> int:
    given = (node and node.attributes.get(name)) or ""
    return int(given) if re.fullmatch("[0-9]{1,9}", given) else default


def is_ornament(text: str) -> bool:
    """Tell a row of signs, such as `* * *`, that parts two scenes."""
    return not any(c.isalnum() for c in text) and bool(re.fullmatch(r"[^|.\"“”!?`()\[\];:]+", text))

"""Markdown, and plain text, which marks its headings and lists in much the same way."""

import html
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import yaml

from espnet_pgpt.errors import InputError
from espnet_pgpt.text.documents.document import PAUSES, Block, Chapter, has_words
from espnet_pgpt.text.documents.html import TAGS, VOID, read_html

if TYPE_CHECKING:
    from markdown_it.token import Token

MAX_NESTING = 60
WIDEST_WRAP = 130
"""A longer line that ends a sentence is a whole paragraph, as word processors save them."""
LONGEST_HEADING = 70

NO_MARKUP = re.compile(r"(?!\d+[.)] )\w[^\n*_`<&\[\\~|]*")
FRONT_MATTER = re.compile(r"(?s)\A(---|\+\+\+) *\n(.{0,20000}?)\n(?:\1|\.\.\.) *(?:\n|\Z)")
TAG = re.compile(
    r"""(?s)(<!--.{0,20000}?-->|<!(?i:doctype) [^<>]*>)|</?([A-Za-z]\w*+)"""
    r"""(?:\s++(?:[\w:-]++\s*+=\s*+(?:"[^"]*+"|'[^']*+'|[^\s<>]++)|open|controls|nowrap))*+\s*+/?>|<"""
)
TARGET = re.compile(r"[/.#:]|\w[-_]\w|^[A-Z]+$")
CHAPTER = re.compile(
    r"(?i:(?:chapter|part|book) (?:\d+|[ivxlc]+|one|two|three|four|five|six|seven|eight|nine|ten"
    r"|eleven|twelve|\w+teen|\w+ty(?:-\w+)?)|prologue|epilogue)"
    r"(?:\.?$|[.:\u2014]? ?(?=[A-Z\u2014-]))"
    r"|第[\d零一二三四五六七八九十百千]+[章回]"
)
SENTENCE_END = re.compile(r"[.!?…。！？][\"'”’)」]*$")

PREPARATIONS = [
    (r"(?m)^([ \t]*+)[•◦▪‣·] ?", r"\1- "),
    (r"(?m)^[ \t]*+([-=_*~#+])(?: ?\1){2,}+ (?=\w)(.*\w) \1(?: ?\1){2,}+ *$", r"\n## \2\n"),
    (r"(?m)^[ \t]*+(?=\|)(.*)$", r"- \1"),  # a table's row
    (r"(?m)^([ \t]*+(?:[-*+]|\d+\.) )\[[ xX]\] ", r"\1"),
    (r"(?m)^\[\^[\w-]{1,40}\]:|\[\^[\w-]{1,40}\]", ""),  # a footnote's label
    (r"(?<=\d)\*(?=\d)", "×"),
]
PLAIN_PREPARATIONS = [(r"(?m)^[ \t]*+~{3,}+", "\n***\n")]
MARKDOWN_PREPARATIONS = [(r"(?<!\S):[a-z][a-z0-9_+-]{1,30}:(?!\S)", "")]  # an emoji


def without_front_matter(text: str) -> str:
    """Between the rules must stand settings, or else it is a scene between two breaks."""
    if not (match := FRONT_MATTER.match(text)):
        return text
    try:
        is_settings = match[1] == "+++" or isinstance(yaml.load(match[2], yaml.BaseLoader), dict)
    except (yaml.YAMLError, RecursionError):
        is_settings = False
    return text[match.end() :] if is_settings else text


def part_paragraphs(text: str) -> str:
    """Put a blank line wherever a line of plain text is a paragraph or a heading by itself."""
    lines = text.split("\n")
    for number, line in enumerate(map(str.strip, lines[:-1])):
        after = lines[number + 1].strip()
        width = len(line.encode())
        is_whole = width > WIDEST_WRAP and SENTENCE_END.search(line[-8:])
        precedes_whole = len(after.encode()) > WIDEST_WRAP and not after[0].islower()
        is_short = width < LONGEST_HEADING
        if is_short and CHAPTER.match(line) and not after[:1].islower():
            lines[number] = f"\n# {line}\n"
        elif is_whole or (precedes_whole and is_short and line[-1:] not in ",-"):
            lines[number] += "\n"
    return "\n".join(lines)


def walk(tokens: Sequence["Token"]) -> Iterator["Token"]:
    for token in tokens:
        yield token
        yield from walk(token.children or [])


def render(text: str, is_markdown: bool) -> str:
    """Return HTML. Whatever only looks like markup, such as `<year>`, is text in it."""
    if NO_MARKUP.fullmatch(text):
        return f"<p>{text}</p>"
    from markdown_it import MarkdownIt  # a plain sentence does not wait for it

    closed = {name.lower() for name in re.findall(r"</(\w+)>", text)} | VOID

    def escape(match: re.Match[str]) -> str:
        name = (match[2] or "").lower()
        is_markup = match[1] or (name in TAGS and (name in closed or match[0].endswith("/>")))
        return match[0] if is_markup else html.escape(match[0])

    parser = MarkdownIt("commonmark", {"maxNesting": MAX_NESTING})
    parser.enable("strikethrough").disable("code")  # an indented paragraph is still prose
    parser.validateLink = lambda url: is_markdown or bool(TARGET.search(url))  # type: ignore[method-assign]
    tokens = parser.parse(text)
    for token in walk(tokens):
        if token.level >= MAX_NESTING - 1:
            raise InputError("The text nests its lists or quotations too deeply to be read.")
        if token.type in ("html_block", "html_inline"):
            token.content = TAG.sub(escape, token.content)
        elif token.type == "list_item_open" and token.info:
            token.attrSet("value", token.info)
    return parser.renderer.render(tokens, parser.options, {})


def as_heading(block: Block) -> Block:
    """In plain text, a short paragraph with no full stop is a heading."""
    is_short = block.pause == PAUSES["paragraph"] and 0 < len(block.text) < LONGEST_HEADING
    if is_short and block.text[-1].isalnum():
        return replace(block, pause=PAUSES["heading"])
    return block


def split_chapters(blocks: Sequence[Block], source: str) -> list[Chapter]:
    """Cut at the highest level of heading that comes more than once, and at any above it."""
    counts = Counter(block.level for block in blocks if block.level)
    top = min((level for level, count in counts.items() if count > 1), default=0)
    groups: list[list[Block]] = [[]]
    has_body = False
    for block in blocks:
        if 0 < block.level <= top and has_body:
            groups.append([])
            has_body = False
        groups[-1].append(block)
        has_body = has_body or (not block.level and has_words([block]))
    chapters = []
    for group in groups:
        titles = [block.text for block in group if 0 < block.level <= (top or 6)]
        chapters.append(Chapter(titles[-1 if top else 0] if titles else "", group, source))
    return chapters


def read_markdown(source: str, is_markdown: bool) -> list[Chapter]:
    source = re.sub("\r\n?|[\x85\u2028]", "\n", source.removeprefix("\ufeff"))
    text = without_front_matter(re.sub("[\f\u2029]", "\n\n", source)).strip()
    for pattern, replacement in PREPARATIONS + (
        MARKDOWN_PREPARATIONS if is_markdown else PLAIN_PREPARATIONS
    ):
        text = re.sub(pattern, replacement, text)
    if is_markdown:
        return split_chapters(read_html(render(text, is_markdown)), source)
    blocks = read_html(render(part_paragraphs(text), is_markdown))
    return split_chapters([as_heading(block) for block in blocks], source)

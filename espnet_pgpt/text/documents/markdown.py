"""Markdown, and plain text, which marks its headings and lists in much the same way."""

import re
from dataclasses import replace

from espnet_pgpt.errors import InputError
from espnet_pgpt.text.documents.chapters import NUMBERED, PART
from espnet_pgpt.text.documents.document import PAUSES, Block
from espnet_pgpt.text.documents.formulas import read_formulas
from espnet_pgpt.text.documents.html import BLOCKS, CODE, LITERAL, BlockReader
from espnet_pgpt.text.normalize.patterns import ROMAN
from espnet_pgpt.text.normalize.rules import Rule, rewrite

MAX_NESTING = 60
WIDEST_WRAP = 130
"""A longer line that ends a sentence is a whole paragraph, as word processors save them."""
LONGEST_HEADING = 70

NO_MARKUP = re.compile(r"(?!\d+[.)] )\w[^\n*_`<&\[\\~|\0]*")
FRONT_MATTER = re.compile(r"(?s)\A(---|\+\+\+) *\n(.{0,20000}?)\n(?:\1|\.\.\.) *(?:\n|\Z)")
TAGS = {*BLOCKS, *CODE, *"""
    a abbr b big cite del em font i img ins mark picture q rp rt ruby small source span strong sub
    sup tbody td tfoot th thead u var video
""".split()}  # fmt: skip
TAG = re.compile(
    r"(?m)<!--(?:[^<-]|<(?!!--)|-(?!->))*+-->"
    r"|^<(script|style|svg)\b(?:[^<]|<(?!/?\1))*+</\1> *$|</?([A-Za-z]\w*+)"
    r"""((?:\s++(?:[\w:-]++\s*+=\s*+(?:"[^"]*+"|'[^']*+'|[^\s<>]++)|open|controls|hidden))*+)"""
    r"\s*+/?>|<"
)
URL = r"<?(?:[a-z]++://|mailto:|www\.|\.{0,2}/|#\w|[\w/.%-]{1,200}\.[a-z]{2,4}(?:[#?>\s]|$))"
CHAPTER = re.compile(r"(?i:(?:pro|epi)logue)(?:\.?$|[.:] )|第[\d零一二三四五六七八九十百千]+[章回]")
NUMERAL = re.compile(rf"(?:{ROMAN}\.?|\d{{1,3}})$|{ROMAN}\. (?![A-Z]\.)[A-Z\"“].*[^.]$")
SENTENCE_END = re.compile(r"[.!?…。！？][\"'”’)」]*$")

PREPARATIONS: list[Rule] = [
    (r"(?m)(?:^|(?<=[.!?>]))<(think|thinking|reasoning)>(?:[^<]|<(?!/?\1>))*+</\1>", "\n"),
    (r"(?m)^([ \t]*+)[•◦▪‣·] ?", r"\1- "),
    (r"(?m)^[ \t]*+([-=_*~#+])(?: ?\1){2,}+ (?=\w)(.*\w) \1(?: ?\1){2,}+ *$", r"\n## \2\n"),
    (r"(?m)^[ \t]*+(?=\|)(.*)$", r"- \1"),  # a table's row
    (r"(?m)^([ \t]*+(?:[-*+]|\d+\.) )\[[ xX]\] ", r"\1"),
    (r"(?m)^\[\^[\w-]{1,40}\]: .*|(?<![\s\[])\[\^(?:\d+|[a-z]{2}[\w-]{0,40})\]", ""),  # a footnote
    (r"\[Footnote(?: \w{1,4})?: [^][]*+\]|\[Illustration\]", ""),  # as Project Gutenberg has them
    (r"(\[\d{1,3}\])\(https?://[^\s()]*+\)", r"\1"),  # a citation
    (r"(?<=\d)\*(?=\d)", "×"),
    (r"(?<![^\s])>(?==|[$-]?\.?\d)", f"{LITERAL}>"),  # no quotation
    (rf"\]:(?!\s*+{URL})", f"]{LITERAL}:"),  # no link's definition
]
PLAIN_PREPARATIONS: list[Rule] = [
    (r"(?m)^[ \t]*+~{3,}+", "\n***\n"),
    (r"(?<!\S)=([A-Za-z][^=\n]{0,99}[A-Za-z.,])=(?!\S)", r"\1"),  # bold
    (r"(?m)^ *+(.{0,99}?[^\s.])(?=  | ?\. ?\.)[ .]++(\d+) *$", r"- \1, \2"),  # a title and its page
]
MARKDOWN_PREPARATIONS: list[Rule] = [(r"(?<!\S):[a-z][a-z0-9_+-]{1,30}:(?!\S)", "")]  # an emoji


def without_front_matter(text: str, is_markdown: bool) -> str:
    """Between the rules must stand settings, or else it is a scene between two breaks."""
    key = r"[a-z_][\w-]*|Title" if is_markdown else "title"
    match = FRONT_MATTER.match(text)
    return text[match.end() :] if match and re.search(f"(?m)^(?:{key}) *[:=]", match[2]) else text


def heading_level(line: str, before: str, after: str) -> int:
    """Judge a line of plain text by the lines beside it."""
    if len(line.encode()) >= LONGEST_HEADING or after[:1].islower():
        return 0
    if NUMBERED.match(line) or CHAPTER.match(line):
        return 1 if re.match(f"(?i)(?:{PART}) ", line) else 2
    return (3 if NUMERAL.match(line) else 0) * (not before and not after)


def part_paragraphs(text: str) -> str:
    """Put a blank line wherever a line of plain text is a paragraph or a heading by itself."""
    lines = text.split("\n")
    bare = ["", *map(str.strip, lines)]
    for number, (before, line, after) in enumerate(zip(bare, bare[1:], bare[2:], strict=False)):
        width = len(line.encode())
        is_whole = width > WIDEST_WRAP and SENTENCE_END.search(line[-8:])
        precedes_whole = len(after.encode()) > WIDEST_WRAP and not after[0].islower()
        if level := heading_level(line, before, after):
            lines[number] = f"\n{'#' * level} {line}\n"
        elif is_whole or (precedes_whole and width < LONGEST_HEADING and line[-1:] not in ",-"):
            lines[number] += "\n"
    return "\n".join(lines)


def escape_tags(text: str, is_markdown: bool) -> str:
    """A tag is text if HTML has none such, if it is never closed, or if it stands as a word."""
    closed, opened = {name.lower() for name in re.findall(r"</(\w+)>", text)}, set()
    closed |= {"td", "th", "tr", "li"} if closed & {"table", "tr", "ol", "ul"} else set()

    def escape(match: re.Match[str]) -> str:
        name, (start, end) = (match[2] or "").lower(), match.span()
        is_named = re.match(" (?:tag|element)", text[end : end + 8])
        is_word = re.fullmatch(r"\w [ ,.]", text[start - 2 : start] + text[end : end + 1])
        is_used = name in opened if match[0][1:2] == "/" else name in closed and not is_word
        is_markup = name in ("br", "hr", "wbr") or (name in TAGS and (is_used or match[3]))
        if match[0].startswith("<!") or (match[1] and is_markdown) or (is_markup and not is_named):
            opened.add(name)
            return match[0]
        return match[0].replace("<", f"<{LITERAL}")

    return TAG.sub(escape, text)


def render(text: str, is_markdown: bool) -> str:
    """Return HTML. Whatever only looks like markup, such as `f[x](y)`, is text in it."""
    if NO_MARKUP.fullmatch(text):
        return f"<p>{text}</p>"
    from markdown_it import MarkdownIt  # a plain sentence does not wait for it

    parser = MarkdownIt("commonmark", {"maxNesting": MAX_NESTING})
    parser.disable("code")  # an indented paragraph is still prose
    if is_markdown:
        parser.enable("strikethrough")
    elif "][" not in text:
        parser.disable("reference")
    parser.validateLink = lambda url: is_markdown or bool(re.match(URL, url))  # type: ignore[method-assign]
    tokens = parser.parse(escape_tags(text, is_markdown))
    for token in tokens:
        if token.level >= MAX_NESTING - 1:
            raise InputError("The text nests its lists or quotations too deeply to be read.")
        if token.type == "list_item_open" and token.info:
            token.attrSet("value", token.info)
        elif token.type == "fence" and not re.fullmatch(r"(?:\w[\w+#-]*(?: .*=.*)?)?", token.info):
            token.content = f"{token.info}\n{token.content}"  # it names no language
    return parser.renderer.render(tokens, parser.options, {})


def as_heading(block: Block) -> Block:
    """In plain text, a short paragraph with no full stop is a heading."""
    is_short = block.pause == PAUSES["paragraph"] and 0 < len(block.text) < LONGEST_HEADING
    if is_short and block.text.rstrip('"”)')[-1:].isalnum():
        return replace(block, pause=PAUSES["heading"])
    return block


def read_markdown(text: str, is_markdown: bool) -> list[Block]:
    text = without_front_matter(re.sub("[\f\u2029]", "\n\n", text), is_markdown)
    rules = PREPARATIONS + (MARKDOWN_PREPARATIONS if is_markdown else PLAIN_PREPARATIONS)
    text = rewrite(read_formulas(text), rules).strip()
    blocks = BlockReader(render(text if is_markdown else part_paragraphs(text), is_markdown)).blocks
    return blocks if is_markdown else [as_heading(block) for block in blocks]

"""A text or a file, in whichever format, to a `Document`."""

import re
from dataclasses import replace
from pathlib import Path

from espnet_pgpt.errors import InputError
from espnet_pgpt.text.documents.chapters import split_at_headings
from espnet_pgpt.text.documents.document import (
    MAX_CHARACTERS,
    Block,
    Chapter,
    Document,
    check_length,
    unwrap,
    without_outer_pauses,
)
from espnet_pgpt.text.documents.epub import read_epub
from espnet_pgpt.text.documents.html import BlockReader
from espnet_pgpt.text.documents.markdown import read_markdown
from espnet_pgpt.text.documents.ssml import is_ssml, read_ssml
from espnet_pgpt.text.lexicon import Lexicon, parse_lexicon
from espnet_pgpt.utils import subtitles
from espnet_pgpt.utils.files import decode

MAX_BYTES = 4 * MAX_CHARACTERS
UNSUPPORTED = {".pdf", ".doc", ".docx", ".odt", ".rtf", ".mobi", ".azw3", ".fb2", ".tex", ".ass"}
ADVICE = "save it as plain text, Markdown, HTML or EPUB."
PAGE = re.compile(r"(?i)\s*+(?:<\?xml[^<>]*+>\s*+)?(?:<!doctype html[^<>]*+>|<html\b[^<>]*+>)\s*+<")
SUBTITLES = re.compile(r"\s*+(?:WEBVTT\b|\d++ *+\n *+[\d:]++[,.]\d++ *+-->)")
GUTENBERG = re.compile(r"[* ]*(?:START|END) OF TH(?:E|IS) PROJECT GUTENBERG EBOOK")


def read_file(path: Path) -> str:
    with path.open("rb") as file:
        data = file.read(MAX_BYTES + 1)
    check_length(-(-len(data) // 4), path)
    return decode(data, path)


def field(head: str, name: str, default: str) -> str:
    """Find a title or an author in front matter, or at the head of a Project Gutenberg text."""
    match = re.search(rf"(?mi)^{name} *[:=] +[\"'\[]*(.*[^\s\"'\]])", head)
    return match[1] if match else default


def without_licence(blocks: list[Block]) -> list[Block]:
    """Keep what lies between Project Gutenberg's two marks."""
    marks = [place for place, block in enumerate(blocks) if GUTENBERG.match(block.text)]
    return blocks[marks[0] + 1 : marks[1]] if len(marks) == 2 else blocks


def parse_text(text: str, ending: str = "") -> Document:
    """A text with no file's ending, as from a pipe, is known by how it begins."""
    check_length(len(text))
    text = re.sub("\r\n?|[\x85\u2028]", "\n", text.removeprefix("\ufeff").removesuffix("\x1a"))
    if match := re.match(r"\s*+(?:\{\\(rtf)\d|%(PDF)-\d)", text):
        raise InputError(f"The text is {(match[1] or match[2]).upper()}: {ADVICE}")
    if is_ssml(text):
        return Document([Chapter("", read_ssml(text))], {"": text})
    if ending == ".ssml":
        raise InputError("SSML must begin with <speak> and end with </speak>.")
    if (ending in subtitles.ENDINGS or SUBTITLES.match(text)) and subtitles.TIMING.search(text):
        return Document([Chapter("", [Block(unwrap(subtitles.spoken_words(text)))])], {"": text})
    title = author = ""
    if ending in (".html", ".htm", ".xhtml") or PAGE.match(text):
        page = BlockReader(text)
        blocks, head = page.blocks, "\n".join(block.text for block in page.blocks[:30])
        title = page.content("meta[name='dc.title' i]") or page.content("head title")
        author = page.content("meta[name=author i], meta[name='dc.creator' i]")
    else:
        blocks, head = read_markdown(text, ending in (".md", ".markdown")), text[:2000]
    chapters = without_outer_pauses(split_at_headings(without_licence(blocks)))
    title, author = field(head, "title", title), field(head, "author", author)
    return Document(chapters, {"": text}, title, author)


def parse_file(path: Path) -> Document:
    if (ending := path.suffix.lower()) in UNSUPPORTED:
        raise InputError(f"{path}: {ADVICE}")
    if ending != ".epub":
        return parse_text(read_file(path), ending)
    book = read_epub(path)
    check_length(sum(len(block.text) for own in book.chapters for block in own.blocks), path)
    return replace(book, chapters=without_outer_pauses(list(book.chapters)))


def read_document(
    source: str | Path, lexicon: str | Path | None = None, skip_unspeakable: bool = False
) -> Document:
    """Read a text, or the file at a `Path`.

    Args:
        lexicon: A file of words and their readings.
        skip_unspeakable: Leave out words in a script that the model cannot speak.
    """
    try:
        entries = parse_lexicon(read_file(Path(lexicon)), lexicon) if lexicon else Lexicon()
        document = parse_text(source) if isinstance(source, str) else parse_file(source)
    except OSError as error:
        raise InputError(f"{error.filename}: {error.strerror}.") from error
    title = document.title or ("" if isinstance(source, str) else source.stem)
    chapters = [replace(chapter, title=chapter.title or title) for chapter in document.chapters]
    return replace(
        document, chapters=chapters, title=title, lexicon=entries, skip_unspeakable=skip_unspeakable
    )

"""A text or a file, in whichever format, to a `Document`."""

from pathlib import Path

from espnet_pgpt.errors import InputError
from espnet_pgpt.text.documents.document import (
    MAX_CHARACTERS,
    Chapter,
    Document,
    check_length,
    without_outer_pauses,
)
from espnet_pgpt.text.documents.epub import read_epub
from espnet_pgpt.text.documents.html import read_html
from espnet_pgpt.text.documents.markdown import read_markdown, split_chapters
from espnet_pgpt.text.documents.ssml import is_ssml, read_ssml
from espnet_pgpt.text.lexicon import Lexicon, parse_lexicon
from espnet_pgpt.utils.files import decode

MAX_BYTES = 4 * MAX_CHARACTERS
UNSUPPORTED = {".pdf", ".doc", ".docx", ".odt", ".rtf", ".mobi", ".azw3"}


def read_file(path: Path) -> str:
    with path.open("rb") as file:
        data = file.read(MAX_BYTES + 1)
    check_length(-(-len(data) // 4), path)
    return decode(data, path)


def parse_text(text: str, ending: str = "") -> list[Chapter]:
    check_length(len(text))
    if is_ssml(text := text.removeprefix("\ufeff")):
        return [Chapter("", read_ssml(text), text)]
    if ending == ".ssml":
        raise InputError("SSML must begin with <speak> and end with </speak>.")
    if ending in (".html", ".htm", ".xhtml"):
        return without_outer_pauses(split_chapters(read_html(text), text))
    return without_outer_pauses(read_markdown(text, is_markdown=ending in (".md", ".markdown")))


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
        if isinstance(source, str):
            return Document(parse_text(source), "", entries, skip_unspeakable)
        if (ending := source.suffix.lower()) in UNSUPPORTED:
            raise InputError(f"{source}: save it as plain text, Markdown, HTML or EPUB.")
        if ending != ".epub":
            chapters = parse_text(read_file(source), ending)
            return Document(chapters, source.stem, entries, skip_unspeakable)
        chapters, title = read_epub(source)
    except OSError as error:
        raise InputError(f"{error.filename}: {error.strerror}.") from error
    check_length(sum(len(block.text) for chapter in chapters for block in chapter.blocks), source)
    return Document(without_outer_pauses(chapters), title or source.stem, entries, skip_unspeakable)

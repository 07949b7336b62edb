"""EPUB 2 and 3: the files of the spine, in its order, cut and named by the table of contents."""

import posixpath
import re
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote, urldefrag
from xml.etree import ElementTree

from espnet_pgpt.errors import InputError
from espnet_pgpt.text.documents.document import PAUSES, Block, Chapter, has_words
from espnet_pgpt.text.documents.html import read_html
from espnet_pgpt.utils.files import decode

MAX_BYTES = 100_000_000
"""Of the text and its markup, unpacked."""

ANCHOR = re.compile(r"""(?:<h[1-6][^<>]*+>\s*+)?<\w[^<>]*?\sid=["']([^"'<>]+)""")


class Book:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self.archive, self.unpacked = archive, 0
        root = self.xml("META-INF/container.xml").findall(".//{*}rootfile")[0]
        self.name = root.attrib["full-path"]
        self.package = self.xml(self.name)
        self.items = {item.get("id"): item for item in self.package.iterfind("{*}manifest/{*}item")}

    def read(self, member: str) -> bytes:
        self.unpacked += self.archive.getinfo(member).file_size
        if self.unpacked > MAX_BYTES:
            raise InputError(f"{self.archive.filename} has over {MAX_BYTES // 10**6} MB of text.")
        return self.archive.read(member)

    def xml(self, member: str) -> ElementTree.Element:
        return ElementTree.fromstring(self.read(member))

    def contents(self) -> dict[str, dict[str, str]]:
        """Return for each file its outermost entries in the table of contents: titles by anchor."""
        files: dict[str, dict[str, str]] = {}
        depths: dict[str, int] = {}
        for item in self.items.values():
            if not (is_nav(item) or item.get("media-type") == "application/x-dtbncx+xml"):
                continue
            member = resolve(self.name, item.attrib["href"])
            try:
                tree = self.xml(member)
            except (KeyError, ElementTree.ParseError):  # the headings will name the chapters
                continue
            for root in [*tree.findall("{*}navMap"), *tree.findall(".//{*}nav")][:1]:
                for depth, href, title in entries(root):
                    if depths.setdefault(target := resolve(member, href), depth) == depth:
                        files.setdefault(target, {}).setdefault(urldefrag(href).fragment, title)
            if files:
                break
        return files

    def encrypted(self) -> set[str]:
        if "META-INF/encryption.xml" not in self.archive.namelist():
            return set()
        references = self.xml("META-INF/encryption.xml").iterfind(".//{*}CipherReference")
        return {unquote(reference.get("URI", "")) for reference in references}

    def chapters(self) -> Iterator[Chapter]:
        """Leave out the table of contents, and what the spine marks as aside from the story."""
        contents, encrypted = self.contents(), self.encrypted()
        for reference in self.package.iterfind("{*}spine/{*}itemref"):
            item = self.items[reference.get("idref")]
            member = resolve(self.name, item.attrib["href"])
            if member in encrypted:
                raise InputError(f"{self.archive.filename} is encrypted (DRM), and cannot be read.")
            is_page = "html" in item.get("media-type", "html")
            if reference.get("linear") == "no" or is_nav(item) or not is_page:
                continue
            source = decode(self.read(member), f"{member} in {self.archive.filename}")
            for title, part in split_at_anchors(source, contents.get(member, {})):
                if has_words(blocks := read_html(part)):
                    title = title or next((block.text for block in blocks if block.level), "")
                    yield Chapter(title, [*blocks, Block("", PAUSES["scene"])], source, member)


def entries(element: ElementTree.Element, depth: int = 0) -> Iterator[tuple[int, str, str]]:
    """Yield the depth, the target and the title of each link in an NCX or a `<nav>`."""
    for child in element:
        if (content := child.find("{*}content[@src]")) is not None:
            title = child.findtext("{*}navLabel/{*}text", "")
            yield depth, content.attrib["src"], " ".join(title.split())
        elif "href" in child.attrib:
            yield depth, child.attrib["href"], " ".join("".join(child.itertext()).split())
        yield from entries(child, depth + 1)


def split_at_anchors(source: str, titles: dict[str, str]) -> Iterator[tuple[str, str]]:
    """Yield the title and the HTML of each chapter in a file that may hold several."""
    title, start = titles.get("", next(iter(titles.values())) if len(titles) == 1 else ""), 0
    for tag in ANCHOR.finditer(source) if len(titles) > 1 else ():
        if tag[1] in titles:
            yield title, source[start : tag.start()]
            title, start = titles[tag[1]], tag.start()
    yield title, source[start:]


def is_nav(item: ElementTree.Element) -> bool:
    return "nav" in item.get("properties", "").split()


def resolve(member: str, href: str) -> str:
    path = unquote(urldefrag(href).url)
    return posixpath.normpath(posixpath.join(posixpath.dirname(member), path))


def read_epub(path: Path) -> tuple[list[Chapter], str]:
    """Return the chapters and the book's title."""
    try:
        with zipfile.ZipFile(path) as archive:
            book = Book(archive)
            return list(book.chapters()), book.package.findtext("{*}metadata/{*}title", "").strip()
    except (zipfile.BadZipFile, zlib.error, LookupError, ElementTree.ParseError, RuntimeError) as e:
        raise InputError(f"{path} is not a whole EPUB: {e}") from e

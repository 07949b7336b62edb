"""EPUB 2 and 3: the files of the spine, in its order, under the names that the contents give."""

import posixpath
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote, urldefrag
from xml.etree import ElementTree

from espnet_pgpt.errors import InputError
from espnet_pgpt.text.documents.decoding import decode
from espnet_pgpt.text.documents.document import PAUSES, Block, Chapter, has_words
from espnet_pgpt.text.documents.html import read_html

MAX_BYTES = 100_000_000
"""Of the text and its markup, unpacked."""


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

    def contents(self) -> dict[str, str]:
        """Return the first name that the table of contents has for each file."""
        titles: dict[str, str] = {}
        for item in self.items.values():
            if not (is_nav(item) or item.get("media-type") == "application/x-dtbncx+xml"):
                continue
            member = resolve(self.name, item.attrib["href"])
            try:
                tree = self.xml(member)
            except (KeyError, ElementTree.ParseError):  # the headings will name the chapters
                continue
            for point in tree.iterfind(".//{*}navPoint"):
                for content in point.iterfind("{*}content[@src]"):
                    label = point.findtext("{*}navLabel/{*}text", "")
                    titles.setdefault(resolve(member, content.attrib["src"]), label)
            for nav in tree.findall(".//{*}nav")[:1]:
                for link in nav.iterfind(".//{*}a[@href]"):
                    titles.setdefault(
                        resolve(member, link.attrib["href"]), "".join(link.itertext())
                    )
        return titles

    def encrypted(self) -> set[str]:
        if "META-INF/encryption.xml" not in self.archive.namelist():
            return set()
        references = self.xml("META-INF/encryption.xml").iterfind(".//{*}CipherReference")
        return {unquote(reference.get("URI", "")) for reference in references}

    def chapters(self) -> Iterator[Chapter]:
        """Leave out the table of contents, and what the spine marks as aside from the story."""
        titles, encrypted = self.contents(), self.encrypted()
        for reference in self.package.iterfind("{*}spine/{*}itemref"):
            item = self.items[reference.get("idref")]
            member = resolve(self.name, item.attrib["href"])
            if member in encrypted:
                raise InputError(f"{self.archive.filename} is encrypted (DRM), and cannot be read.")
            is_page = "html" in item.get("media-type", "html")
            if reference.get("linear") == "no" or is_nav(item) or not is_page:
                continue
            source = decode(self.read(member), f"{member} in {self.archive.filename}")
            if has_words(blocks := read_html(source)):
                heading = next((block.text for block in blocks if block.level), "")
                title = " ".join(titles.get(member, heading).split())
                yield Chapter(title, [*blocks, Block("", PAUSES["scene"])], source, member)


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

"""EPUB 2 and 3: the files of the spine, in its order, cut and named by the table of contents."""

import posixpath
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote, urldefrag
from xml.etree import ElementTree

from espnet_pgpt.errors import InputError
from espnet_pgpt.text.documents.chapters import Entry, split_chapters
from espnet_pgpt.text.documents.document import PAUSES, Block, Chapter, Document, unwrap
from espnet_pgpt.text.documents.html import BlockReader
from espnet_pgpt.utils.files import decode

MAX_BYTES = 100_000_000
"""Of the text, its markup and the cover, unpacked."""

TYPE = "{http://www.idpf.org/2007/ops}type"
JPEG, PNG = b"\xff\xd8\xff", b"\x89PNG"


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
        return ElementTree.fromstring(self.read(member).replace(b"&nbsp;", b" "))

    def members(self, kind: str) -> list[str]:
        """Return the files that have this property or media type."""
        return [
            resolve(self.name, item.attrib["href"])
            for item in self.items.values()
            if kind in (*item.get("properties", "").split(), item.get("media-type"))
        ]

    def contents(self) -> dict[str, list[tuple[str, int, str]]]:
        """Return for each file its entries in the table of contents: anchor, depth and title."""
        files: dict[str, list[tuple[str, int, str]]] = {}
        for member in self.members("nav") + self.members("application/x-dtbncx+xml"):
            with suppress(KeyError, ElementTree.ParseError):  # the headings will name the chapters
                tree = self.xml(member)
                navs = [nav for nav in tree.findall(".//{*}nav") if "toc" in nav.get(TYPE, "toc")]
                for root in [] if files else [*navs, *tree.findall("{*}navMap")][:1]:
                    for depth, href, title in links(root):
                        entry = unquote(urldefrag(href).fragment), depth, unwrap(title)
                        files.setdefault(resolve(member, href), []).append(entry)
        return files

    def pages(self) -> Iterator[tuple[str, str]]:
        """Leave out the table of contents, and what the spine marks as aside from the story."""
        encrypted, navs = set(), self.members("nav")
        if "META-INF/encryption.xml" in self.archive.namelist():
            references = self.xml("META-INF/encryption.xml").iterfind(".//{*}CipherReference")
            encrypted = {unquote(reference.get("URI", "")) for reference in references}
        for reference in self.package.iterfind("{*}spine/{*}itemref"):
            item = self.items[reference.get("idref")]
            member = resolve(self.name, item.attrib["href"])
            if member in encrypted:
                raise InputError(f"{self.archive.filename} is encrypted (DRM), and cannot be read.")
            is_page = "html" in item.get("media-type", "html")
            if reference.get("linear") != "no" and member not in navs and is_page:
                yield member, decode(self.read(member), f"{member} in {self.archive.filename}")

    def cover(self) -> bytes:
        named = (meta.get("content") for meta in self.package.iterfind(".//{*}meta[@name='cover']"))
        hrefs = [self.items[name].attrib["href"] for name in named if name in self.items]
        for member in [*self.members("cover-image"), *(resolve(self.name, h) for h in hrefs)]:
            with suppress(KeyError):
                if (picture := self.read(member)).startswith((JPEG, PNG)):
                    return picture
        return b""

    def document(self) -> Document:
        """A file that the contents do not list goes on with the chapter before it."""
        contents, sources = self.contents(), dict(self.pages())
        is_listed = sum(map(len, contents.values())) > 1
        blocks: list[Block] = []
        entries: list[Entry] = []
        for member, source in sources.items():
            page = BlockReader(source)
            headings = [("", 0, block.text) for block in page.blocks if block.level]
            own = contents.get(member, [] if is_listed else headings[:1])
            for number, (anchor, depth, title) in enumerate(own):
                if anchor in page.anchors or not number:
                    start = len(blocks) + page.anchors.get(anchor, 0)
                    entries.append(Entry(start, max(0, depth - own[0][1]), title))
            blocks += page.blocks
        title = unwrap(self.package.findtext(".//{*}title", ""))
        authors = (unwrap(name.text or "") for name in self.package.iterfind(".//{*}creator"))
        chapters = [
            Chapter(chapter.title, [*chapter.blocks, Block("", PAUSES["scene"])])
            for chapter in split_chapters(blocks, sorted(entries, key=lambda entry: entry.start))
        ]
        return Document(chapters, sources, title, ", ".join(authors), self.cover())


def links(element: ElementTree.Element, depth: int = 0) -> Iterator[tuple[int, str, str]]:
    """Yield the depth, the target and the title of each link in an NCX or a `<nav>`."""
    for child in element:
        if (content := child.find("{*}content[@src]")) is not None:
            yield depth, content.attrib["src"], child.findtext("{*}navLabel/{*}text", "")
        elif "href" in child.attrib:
            yield depth, child.attrib["href"], "".join(child.itertext())
        yield from links(child, depth + 1)


def resolve(member: str, href: str) -> str:
    path = unquote(urldefrag(href).url)
    return posixpath.normpath(posixpath.join(posixpath.dirname(member), path))


def read_epub(path: Path) -> Document:
    try:
        with zipfile.ZipFile(path) as archive:
            return Book(archive).document()
    except (zipfile.BadZipFile, zlib.error, LookupError, ElementTree.ParseError, RuntimeError) as e:
        raise InputError(f"{path} is not a whole EPUB: {e}") from e

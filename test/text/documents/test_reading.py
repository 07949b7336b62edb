import re
import textwrap
from pathlib import Path

import books
import pytest

from espnet_pgpt import InputError
from espnet_pgpt.text.documents.document import MAX_CHARACTERS, PAUSES
from espnet_pgpt.text.documents.reading import read_document
from espnet_pgpt.text.encoder import PHONEMES, TextEncoder
from espnet_pgpt.text.passages import pronounce, read_passages

ENCODER = TextEncoder(PHONEMES, ["en"])
ROOT, LICENCES = Path(__file__).parents[3], Path("/usr/share/common-licenses")

MARKDOWN = """---
title: Unspoken
---
## Title 🚀

Some *bold* [words](https://example.org/a "tip") ![badge](b.png)<br> and `code`.[^1] <!-- no -->

3. third
4. [x] fourth

| a bar | b |
|---|---|

* * *
Last
=====
<p align="center">The end &amp; <b>all</b></p>

[unused]: https://example.org
"""


def outline(source):
    return [(p.text, p.pause) for p in read_passages(read_document(source), ENCODER)]


def said(source):
    return " ".join(word for word, _ in pronounce(read_document(source), ENCODER))


@pytest.mark.parametrize("name", ["a.md", "a.txt"])
def test_markup_is_not_spoken_and_each_block_has_its_pause(name, tmp_path):
    (tmp_path / name).write_text(MARKDOWN, encoding="utf-8")
    assert said(tmp_path / name) == (
        "title some bold words and code three third four fourth a bar b last the end and all"
    )
    kinds = ["heading", "paragraph", "item", "paragraph", "scene", "heading"]
    assert [pause for _, pause in outline(tmp_path / name)] == [*map(PAUSES.get, kinds), 0]
    assert len(set(PAUSES.values())) == len(PAUSES)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Copyright <year> <name of author>", "copyright year name of author"),
        ("<title>\n\nis x<b and c>d", "title is x less than b and c greater than d"),
        ("Write <break/> or <speak>", "write break or speak"),
        ("<speak>never closed", "speak never closed"),
        ("<!-- never closed\n\nmore", "never closed more"),
        ("[Note]: this\n\nf[x](y)", "note this f x y"),
        ("---\nOnce upon a time\n\n---\nmore", "once upon a time more"),
        ("~~~ Part two ~~~\n\n        Indented prose", "part two indented prose"),
        ("| one |\n|---|\n| two | three |", "one two three"),
        ("an inter-\n  national, well-\nknown co\u00ad\nop", "an international well known coop"),
    ],
)
def test_what_only_looks_like_markup_is_spoken(text, words):
    assert said(text) == words


def test_wrapping_changes_nothing():
    paragraphs = ["It was a dark night, and " + "the rain fell hard and " * 5 + "Ann slept."] * 2
    wrapped = "\r\n\r\n".join(textwrap.fill(paragraph, 50) for paragraph in paragraphs)
    assert outline(wrapped) == outline("\n\n".join(paragraphs)) == outline("\n".join(paragraphs))


@pytest.mark.parametrize(
    "text",
    [
        "# A Tale\n\n## Chapter 1\n\nGo.\n\n### Aside\n\nOn.\n\n## Chapter 2\n\nStop.",
        "Chapter 1\nGo, as in\nchapter 2 of it.\n\nChapter 2\nStop.",
    ],
)
def test_chapters(text):
    assert [chapter.title for chapter in read_document(text).chapters] == ["Chapter 1", "Chapter 2"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_files_as_windows_saves_them(encoding, tmp_path):
    (tmp_path / "a.txt").write_bytes("It’s £5 — “café”\r\n".encode(encoding))
    assert said(tmp_path / "a.txt") == "it's five pounds cafe"


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.txt", "你好，世界。".encode("gbk"), "not UTF-8"),
        ("a.txt", "café é".encode()[:-1], "not UTF-8"),
        ("a.txt", b"RIFF\0\0", "not UTF-8"),
        ("a.pdf", b"%PDF", "save it as plain text"),
        ("a.epub", b"PK", "not a whole EPUB"),
        ("a.html", b"<p>a<rt>b</p>c", "never closed"),
        ("a.md", b"> " * 99 + b"deep", "too deeply"),
    ],
)
def test_a_file_that_cannot_be_read_is_refused(name, data, cause, tmp_path):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(InputError, match=cause):
        read_document(tmp_path / name)


def test_a_text_past_the_limit_is_refused():
    with pytest.raises(InputError, match="in parts"):
        read_document("a" * (MAX_CHARACTERS + 1))


def test_an_epub_is_read_in_the_order_of_its_spine(tmp_path):
    bodies = [
        '<img src="cover.png"/><h1>One</h1><p><span>I</span>t is the 1<sup>st</sup>'
        '<span epub:type="pagebreak">12</span><a epub:type="noteref">3</a>.</p>',
        '<div><img src="plate.png"/></div>',
        "<h2>Two</h2><p>Ten<br/>m<sup>2</sup>&nbsp;more.</p><p>* * *</p><ol><li>End</li></ol>",
    ]
    path = books.write_epub(tmp_path / "a.epub", bodies)
    document = read_document(path)
    assert (document.title, [c.title for c in document.chapters]) == (
        "A Tale",
        ["The Start", "Two"],
    )
    assert said(path) == "one it is the first two ten m squared more one end"
    assert [pause for _, pause in outline(path)][1::2] == [PAUSES["scene"]] * 2


def test_the_contents_part_the_chapters_of_one_file(tmp_path):
    def point(anchor, inner=""):
        label = f"<navLabel><text>{anchor.upper()}</text></navLabel>"
        return f'<navPoint>{label}<content src="text/c%201.xhtml#{anchor}"/>{inner}</navPoint>'

    ncx = {"OEBPS/nav.xhtml": f"<ncx><navMap>{point('a', point('b'))}{point('c')}</navMap></ncx>"}
    body = '<h2 id="a">One</h2><p id="b">Go.</p><h2><a id="c"/>Two</h2>'
    chapters = read_document(books.write_epub(tmp_path / "a.epub", [body], ncx)).chapters
    assert [(c.title, [(b.text, b.level) for b in c.blocks if b.text]) for c in chapters] == [
        ("A", [("One", 2), ("Go.", 0)]),
        ("C", [("Two", 2)]),
    ]


def test_an_epub_names_the_file_of_a_word_and_refuses_drm(tmp_path):
    with pytest.raises(InputError, match=r"OEBPS/text/c 1\.xhtml line 3"):
        said(books.write_epub(tmp_path / "a.epub", ["<p>да</p>"]))
    lock = {"META-INF/encryption.xml": '<e><CipherReference URI="OEBPS/text/c%201.xhtml"/></e>'}
    with pytest.raises(InputError, match="DRM"):
        said(books.write_epub(tmp_path / "a.epub", ["x"], lock))


@pytest.mark.parametrize(
    "path",
    [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))],
    ids=lambda path: path.name,
)
def test_our_own_pages_are_read_to_their_end(path):
    text = path.read_text(encoding="utf-8") + "\n\nFinis"
    assert said(text).endswith(" finis")
    assert len(said(path).split()) > 0.8 * len(text.split())


@pytest.mark.skipif(not LICENCES.is_dir(), reason="needs Debian's common-licenses")
def test_no_word_of_a_licence_is_lost():
    for path in {path.resolve() for path in LICENCES.iterdir()}:
        spoken = iter(said(path).lower().split())
        text = re.sub(r"\w+-\n\s*\w+", "", path.read_text(encoding="utf-8"))
        for word in re.findall(r"(?<!\S)[a-z]{4,}(?=[,;]?\s)", text):
            assert word in spoken, (path, word)

import books
import pytest

from espnet_pgpt import InputError
from espnet_pgpt.text.documents.document import PAUSES
from espnet_pgpt.text.documents.reading import read_document
from espnet_pgpt.text.encoder import PHONEMES, TextEncoder
from espnet_pgpt.text.passages import pronounce

ENCODER = TextEncoder(PHONEMES, ["en"])
FIRST, SECOND = "text/c%202.xhtml", "text/c%201.xhtml"


def said(source):
    return " ".join(word for word, _ in pronounce(read_document(source), ENCODER))


def chapters(source):
    found = read_document(source).chapters
    return [(c.title, " ".join(b.text for b in c.blocks if b.text)) for c in found]


def link(href, title, *inner):
    return f'<li><a href="{href}">{title}</a><ol>{"".join(inner)}</ol></li>'


def with_contents(path, bodies, *links, before=""):
    nav = f'{before}<nav epub:type="toc"><ol>{"".join(links)}</ol></nav>'
    return books.write_epub(path / "a.epub", bodies, {"OEBPS/nav.xhtml": books.XHTML.format(nav)})


@pytest.mark.parametrize(
    ("text", "titles"),
    [
        (
            "# A\n\n## Chapter 1\n\nGo.\n\n### B\n\nOn.\n\n## Chapter 2\n\nStop.",
            "Chapter 1|Chapter 2",
        ),
        ("Chapter 1\nGo, as in\nchapter 2 of it.\n\nChapter 2\nStop.", "Chapter 1|Chapter 2"),
        (
            "ADVENTURE I. THE LOST KEY\n\nI.\n\nGo.\n\nII.\n\nOn.\n\nCASE II. A DOOR\n\nStop.",
            "ADVENTURE I. THE LOST KEY|CASE II. A DOOR",
        ),
        (
            "CONTENTS\n\nPART I\nPART II\n\nTo Ann.\n\nPART I\n\n1\n\nThe Key\n\nGo.\n\n2\n\n"
            "On.\n\nPART II\n\n3\n\nUp.\n\n4\n\nSee\n\nBook I, Ch. 5.\n\nStop.",
            "|1 The Key|2|3|4 See",
        ),
    ],
)
def test_headings_part_the_chapters(text, titles):
    assert [title for title, _ in chapters(text)] == titles.split("|")


def test_a_headings_numeral_is_a_number():
    assert said("<html><h2>I</h2><p>I</p><h2>XL: Up</h2><h2>I Go</h2>") == "one i forty up i go"
    assert said("ADVENTURE I. THE LOST KEY\n\nI") == "adventure one the lost key i"


def test_verse_runs_on_and_each_line_of_the_contents_stands_alone():
    verse = "<html><div><div>The fingers of leaf</div><div>Clutch and sink.</div></div>"
    assert [block.ends_sentence for block in read_document(verse).chapters[0].blocks] == [
        False,
        True,
    ]
    (contents,) = read_document("The Key . . . 11\nA =Door=   17").chapters
    assert [block.text for block in contents.blocks if block.text] == ["The Key, 11", "A Door, 17"]


def test_a_gutenberg_text_gives_its_title_and_author_and_not_its_licence():
    mark = "*** {} OF THE PROJECT GUTENBERG EBOOK A TALE ***"
    parts = ["Title: A Tale", "Author: Ann Lee", mark.format("START"), "Go.", mark.format("END")]
    text = "\n\n".join([*parts, "The licence."])
    assert (read_document(text).author, chapters(text)) == ("Ann Lee", [("A Tale", "Go.")])


@pytest.mark.parametrize(
    "text",
    [
        '---\ntitle: "A Tale"\nauthor: Ann Lee\n---\nGo.',
        '<!DOCTYPE html><title>A Tale</title><meta name="Author" content="Ann Lee"><p>Go.',
    ],
)
def test_a_page_gives_its_title_and_author(text):
    assert (read_document(text).author, chapters(text)) == ("Ann Lee", [("A Tale", "Go.")])


@pytest.mark.parametrize(
    ("meta", "properties"), [("", "cover-image"), ('<meta name="cover" content="p"/>', "")]
)
def test_an_epub_gives_its_authors_and_cover(meta, properties, tmp_path):
    items = f'<item id="p" href="a.png" properties="{properties}"/><item id="c" href="nav.xhtml"/>'
    authors = f"<dc:creator>Ann</dc:creator><dc:creator>Bob</dc:creator>{meta}</metadata>"
    package = books.PACKAGE.format(items, "").replace("</metadata>", authors)
    others = {"OEBPS/book.opf": package, "OEBPS/a.png": b"\x89PNG..."}
    book = read_document(books.write_epub(tmp_path / "a.epub", [], others))
    assert (book.title, book.author, book.cover) == ("A Tale", "Ann, Bob", b"\x89PNG...")


def test_an_epub_is_read_in_the_order_of_its_spine(tmp_path):
    bodies = [
        '<img src="cover.png"/><h1>One</h1><p><span>I</span>t is the 1<sup>st</sup>'
        '<span epub:type="pagebreak">12</span><span epub:type="pagebreak"/> day.</p>',
        '<div><img src="plate.png"/></div>',
        "<h2>Two</h2><p>Ten<br/>m<sup>2</sup>&nbsp;more.</p><p>* * *</p><ol><li>End</li></ol>",
    ]
    path = books.write_epub(tmp_path / "a.epub", bodies)
    first, second = read_document(path).chapters
    assert (first.title, first.blocks[-1].pause, second.title) == (
        "The Start",
        PAUSES["scene"],
        "Two",
    )
    assert said(path) == "one it is the first day two ten m squared more one end"


def test_the_contents_part_the_chapters_of_one_file(tmp_path):
    def point(anchor, inner=""):
        label = f"<navLabel><text>{anchor.upper()}</text></navLabel>"
        return f'<navPoint>{label}<content src="{SECOND}#{anchor}"/>{inner}</navPoint>'

    ncx = {"OEBPS/nav.xhtml": f"<ncx><navMap>{point('a', point('b'))}{point('c')}</navMap></ncx>"}
    body = '<h2 id="a">One</h2><p id="b">Go.<a id="c"/></p><h2>Two</h2>'
    path = books.write_epub(tmp_path / "a.epub", [body], ncx)
    assert chapters(path) == [("A", "One Go."), ("C", "Two")]


def test_contents_may_be_nested_under_one_entry(tmp_path):
    inner = link(f"{SECOND}#a", "A&nbsp;1"), link(f"{SECOND}#b", "B")
    bodies = ['<p id="a">Go.</p><p id="b">Stop.</p>']
    path = with_contents(tmp_path, bodies, link(SECOND, "The Book", *inner))
    assert chapters(path) == [("A 1", "Go."), ("B", "Stop.")]


def test_a_chapter_may_go_over_files_and_landmarks_may_come_first(tmp_path):
    landmarks = f'<nav epub:type="landmarks"><ol>{link(FIRST, "Begin Reading")}</ol></nav>'
    bodies = ["<p>Go.</p>", '<h3>Later</h3><p id="b">Stop.</p>']
    links = link(FIRST, "A"), link(f"{SECOND}#b", "B")
    path = with_contents(tmp_path, bodies, *links, before=landmarks)
    assert chapters(path) == [("A", "Go. Later"), ("B", "Stop.")]


def test_an_epub_names_the_file_of_a_word_and_refuses_drm(tmp_path):
    with pytest.raises(InputError, match=r"OEBPS/text/c 1\.xhtml line 3"):
        said(books.write_epub(tmp_path / "a.epub", ["<p>да</p>"]))
    lock = {"META-INF/encryption.xml": '<e><CipherReference URI="OEBPS/text/c%201.xhtml"/></e>'}
    with pytest.raises(InputError, match="DRM"):
        said(books.write_epub(tmp_path / "a.epub", ["x"], lock))

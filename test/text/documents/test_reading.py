import re
import textwrap
from pathlib import Path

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

Some *bold* [words][used] ![badge](b.png)<br> and `code`.[^1] <!-- no -->

3. third
4. [x] fourth

| a bar | b |
|---|---|

* * *
Last
=====
<p align="center">The end &amp; <b>all</b></p>

[used]: https://example.org/a "tip"

[^1]: A footnote.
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
        (
            "[Alice]: Yes.\n[Bob]: No.\n\n- [Total]: $4.50",
            "alice yes bob no total four dollars fifty cents",
        ),
        ("[Site]: www.a.org\n\n[Ann](well-known)", "site WWW dot a dot org ann well known"),
        ("---\nWarning: do not open the door.\n---\nGo", "warning do not open the door go"),
        ("+++\nkeep out\n+++\nGo", "keep out go"),
        (
            "The <title> tag names a page, and </title> closes it.",
            "the title tag names a page and title closes it",
        ),
        ("<script>go</script>\n\n<s>Hi</s> ~~all~~", "script go script s hi s all"),
        (
            "Put <del> here and </del> there, or a <br> tag",
            "put del here and del there or a BR tag",
        ),
        ("<table><td>12<td>34</table>", "twelve thirty four"),
        ("a $5 bill, or 6$", "a five dollars bill or six dollars"),
        ("copy <source> <img>", "copy source img"),
        (">50% of voters\n\n> 5 came", "greater than fifty percent of voters five came"),
        ("``` then we left\nhome\n```", "then we left home"),
        ("100\n200\n300", "one hundred two hundred three hundred"),
        ("Use <think> and </think>", "use think and think"),
        (
            "It is [1, 2]. See [3]. Take a[4], or `it[5]`.",
            "it is one two see three take a four or it five",
        ),
        ("From $5 to 6$, or `$x$`", "from five dollars to six dollars or dollar x dollar"),
    ],
)
def test_what_only_looks_like_markup_is_spoken(text, words):
    assert said(text) == words


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("<think>Keep it\n\nshort.</think>Yes.", "yes"),
        ("So $2x + 3 = 9$.", "so two x plus three equals nine"),
        (r"\(a - b \leq \frac{1}{2}\pi\)", "A minus b less than or equal to one half pi"),
        (
            r"$$\frac{x^{2}}{\sqrt{y}} < e^n$$",
            "x squared divided by the square root of y less than e to the power of n",
        ),
        (
            "They hunt at night [2]. Owls[1][3] do.[4, 5] Bats [6](https://a.org).",
            "they hunt at night owls do bats",
        ),
        ("He fell.³ In 1990² it was 5 m².", "he fell in nineteen ninety it was five square meters"),
        ("Go.\n\n[Illustration]\n\n[Footnote 1: See\nabove.]", "go"),
        ("Go\x97it\x92s late", "go it's late"),
        (
            "1\r\n0:01,000 --> 0:02,000\r\n<i>Go</i>\r\n\r\n2\r\n0:03,000 --> 0:04,000\r\non.",
            "go on",
        ),
        ("WEBVTT\n\n00:01.000 --> 00:02.000\nGo on.", "go on"),
    ],
)
def test_chat_replies_notes_and_subtitles(text, words):
    assert said(text) == words


@pytest.mark.parametrize(
    ("html", "words"),
    [
        (
            "<table><td>12<td>34</table><td>5<td>678",
            "twelve thirty four five six hundred and seventy eight",
        ),
        (
            "1990<sup>3</sup>, 10<sup>3</sup>, 2<sup>n</sup>",
            "nineteen ninety ten cubed two to the power of n",
        ),
        ('<p hidden>a<p>Go <del>b</del><s>c</s><i style="display: none">d</i>on', "go on"),
        (
            'fell.<sup>3</sup> Nobody<sup>[citation needed]</sup> <a href="#n">[A]</a>',
            "fell nobody",
        ),
        ('deep.<span class="lnum">30</span> x<sup><a href="#n">2</a></sup>', "deep x"),
        ('He <span class="footnote">a</span>fell<aside epub:type="footnote">b</aside>.', "he fell"),
        ('<img alt="W"/>inter <img alt="A map"/>came', "winter came"),
        ('<div><img alt="T"></div><p>HE end<img alt="W"><p>Winter', "the end winter"),
        ("<math><mfrac><mn>1</mn><mn>2</mn></mfrac></math>", "one half"),
        ("<select><option>1<option>2</select><![CDATA[a <b>]]>", "one two a b"),
    ],
)
def test_html_is_read_as_it_is_shown(html, words, tmp_path):
    (tmp_path / "a.html").write_text(html)
    assert said(tmp_path / "a.html") == words


def test_markdown_hides_scripts_and_what_is_struck_out_but_no_dialogue(tmp_path):
    (tmp_path / "a.md").write_text("<script>\na\n</script>\n\n[Ann]: Yes.\n\n~~b~~ Go")
    assert said(tmp_path / "a.md") == "ann yes go"


def test_wrapping_changes_nothing():
    paragraphs = ["It was a dark night, and " + "the rain fell hard and " * 5 + "Ann slept."] * 2
    wrapped = "\r\n\r\n".join(textwrap.fill(paragraph, 50) for paragraph in paragraphs)
    assert outline(wrapped) == outline("\n\n".join(paragraphs)) == outline("\n".join(paragraphs))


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
        ("a.txt", b"{\\rtf1\\ansi Go.}", "is RTF: save it"),
        ("a.html", b"<div>" * 999 + b"deep", "too deeply"),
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

import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from espnet_pgpt import InputError
from espnet_pgpt.text.documents.reading import read_document
from espnet_pgpt.text.encoder import PHONEMES, TextEncoder
from espnet_pgpt.text.lexicon import parse_lexicon
from espnet_pgpt.text.passages import pronounce, read_passages

ENCODER = TextEncoder(PHONEMES, ["en", "zh"])


@pytest.fixture
def said(tmp_path):
    def say(text, entries, encoding="utf-8"):
        (tmp_path / "names").write_bytes(entries.encode(encoding))
        words = pronounce(read_document(text, tmp_path / "names"), ENCODER)
        return [(word, " ".join(sounds)) for word, sounds in words]

    return say


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "entries",
    [
        "Zoë = Z OW1",
        "# names\r\n\r\nzoë\t{Z OW1}\r\n",
        "ZOË  Z OW1",
        'My names;\nWord;Reading\n;\n"Zoë";"z ow1";\n',
        "word,pronunciation\nZoë, Z OW1",
        "reading,word\nZ OW1,Zoë",
        '"Word","Reading","Remarks"\nZoë,Z OW1,"checked; a=b"',
        "note\tword\treading\n\tZoë\tZ OW1",
        "Zoë = Z OW1\n# word = reading",
        "Zoë = Z OW",
        "zoë Z OW1 # name, greek",
        "word reading\n\tZoë = Z OW1",
    ],
)
def test_a_lexicon_as_people_save_it(said, entries, encoding):
    assert said("Zoë, Zoë’s", entries, encoding) == [("Zoë", "Z OW1"), ("Zoë's", "Z OW1 Z")]


@given(
    st.permutations(range(3)),
    st.sampled_from("\t|=;,"),
    st.text("ab ,;=|\t", max_size=9).map("x{}".format),
)
def test_a_header_finds_its_columns_in_any_order(order, separator, remark):
    rows = [("word", "reading", "remark"), ("SQL", "see, quell", remark)]
    csv.writer(file := io.StringIO(), delimiter=separator).writerows(
        [row[place] for place in order] for row in rows
    )
    assert parse_lexicon(file.getvalue(), "names").apply("A word: SQL") == "A word: see, quell"


def test_entries_fit_whole_words_and_the_longest_wins(said):
    entries = "SQL = sequel\nSQL Server = database\nReading = redding\nC++ = see\nМир = mere"
    words = [word for word, _ in said("SQL Server, SQL, SQLs, reading Reading C++ Мир", entries)]
    assert words == ["database", "sequel", "SQLs", "reading", "redding", "see", "mere"]


@pytest.mark.parametrize(
    ("entries", "text", "words"),
    [
        ("WHO = world health", "Who is WHO?", "who is world health"),
        ("US  Y UW1 EH1 S", "Us, us, US", "us us US"),
        ("LaTeX = lay tech", "Latex, LaTeX", "latex lay tech"),
        ("NGINX = engine x", "nginx", "engine x"),
        ("Panic! At The Disco = them", "See Panic! At The Disco. Go", "see them go"),
        ("hip, hip = go", "so " * 52 + "hip, hip" + " so" * 20, "so " * 52 + "go" + " so" * 20),
    ],
)
def test_where_an_entry_fits(said, entries, text, words):
    assert " ".join(word for word, _ in said(text, entries)) == words


@pytest.mark.parametrize("reading", ["W IH N", "{w ih n}", "/wɪn/"])
def test_sounds_with_no_stress_are_given_one(said, reading):
    assert said("Nguyen", f"Nguyen = {reading}") == [("Nguyen", "W IH1 N")]


def test_cmudicts_capitals_fit_any_case(said):
    entries = ";;; A header\n;SEMI  S EH1 M IY0\nLEAD  L EH1 D\nLEAD(1)  L IY1 D"
    assert said("lead Lead", entries) == [("lead", "L EH1 D"), ("Lead", "L EH1 D")]


@pytest.mark.parametrize("pinyin", ["chan2 yu2", "chán yú"])
def test_any_script_may_be_given_sounds(said, pinyin):
    assert said("Мир单于", f"Мир = M IH1 R\n单于 = {pinyin}") == [
        ("Мир", "M IH1 R"),
        ("单", "ch an2"),
        ("于", "v2"),
    ]


def test_subtitles_keep_the_written_word(tmp_path):
    (tmp_path / "names").write_text("SQL = sequel")
    assert (
        read_passages(read_document("Use SQL.", tmp_path / "names"), ENCODER)[0].text == "Use SQL."
    )


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("Lee", "Write a word"),
        ("Lee = L IY1 Q", "Q in"),
        ("a = c", "another"),
        ("SQL\tsequel\tchecked", "more columns"),
        ("b = {x}", "neither"),
    ],
)
def test_a_bad_line_is_named(said, line, cause):
    with pytest.raises(InputError, match=f"names, line 2: .*{cause}"):
        said("Hi", f"a = b\n{line}")

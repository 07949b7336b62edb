from pathlib import Path

import numpy as np
import pytest
import soundfile
import tiny
from hypothesis import given
from hypothesis import strategies as st

from espnet_pgpt import InputError
from espnet_pgpt.data.audio import check_speech, read_audio
from espnet_pgpt.data.lists import Row, read_list, write_list
from espnet_pgpt.data.tables import Utterance, read_data_dir, write_data_dir
from espnet_pgpt.utils.files import replacing

CLEAN = "a|Hi.|p/a.wav|One, two.|t/a.wav\nb||p/b.wav|Três\n"
TEXTS = st.text(st.characters(exclude_categories=["C", "Z"], exclude_characters="|"), min_size=1)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n").replace("/", "\\"),
        "\n" + CLEAN.replace("\n", "\n||||\n").replace("|", " | "),
        CLEAN.replace("\n", "\r").replace("b||", "b.wav||").replace("Três", "Três|"),
        "My list\nID|Prompt text|Prompt wav|Target text|Target wav\n" + CLEAN,
        CLEAN.replace("|", "\t"),
        "text;note;ref_wav;id;ref_text;wav\nOne, two.;x;p/a.wav;a;Hi.;t/a.wav\nTrês;y;p/b.wav;b;",
        "Test, today,,,\nid,ref_text,ref_audio,text,wav,\n"
        'a,Hi.,p/a.wav,"One, two.",t/a.wav,\nb,,p/b.wav,Três,,',
        '"a";"Hi.";"p/a.wav";"One, two.";"t/a.wav"\n;;;;\n"b";"";"p/b.wav";"Três";""',
        '"a|Hi.|p/a.wav|One, two.|t/a.wav"\nb||p/b.wav|Três',
        "name|ID|refined_audio|ref_text|ref_audio|text|target_text|wav|target_wav\n"
        "x|a|x.wav|Hi.|p/a.wav|x|One, two.|x.wav|t/a.wav\ny|b|y.wav||p/b.wav|y|Três|y.wav|",
        CLEAN.replace("|t/", " | t/"),
        "My list, second take\n" + CLEAN,
        "".join(f"id|prompt text|prompt wav|text|wav\n{row}\n" for row in CLEAN.splitlines()),
    ],
)
def test_a_list_as_people_save_it(tmp_path, content):
    (tmp_path / "list").write_bytes(content.encode())
    assert read_list(tmp_path / "list") == [
        Row("a", "Hi.", tmp_path / "p/a.wav", "One, two.", tmp_path / "t/a.wav"),
        Row("b", "", tmp_path / "p/b.wav", "Três"),
    ]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "no rows"),
        (b"a hi a.wav text", "has 1 fields"),
        (b"a,,a.wav,One, two", "a, `two`, is no audio file. If a text has a ','"),
        (b"a||p|x\nb||p.wav|y", "`a..p.x` is not a row"),
        (b"id|words|prompt wav|prompt text\na|x|p.wav|y", "nor a header"),
        (b"a1|prompts/x|One\nb||p.wav|y", "`a1.prompts/x.One` is not a row"),
        (b"a1,prompts/x,One\nb,,p.wav,y", "`a1,prompts/x,One` is not a row"),
        (b"a||p.wav|Home|About us", "`About us`, is no audio file"),
        (b"a||p.wav|Play|b.mp3 now", "`b.mp3 now`, is no audio file"),
        (b"a | | p.wav | Home | About us", "`About us`, is no audio file"),
        (b"id|prompt wav|text|Text\na|p.wav|x|y", "columns 3 and 4 of the header"),
        (b'a,,p.wav,"One\nb,,p.wav,Two"', "a quote is open in `a,"),
        (b"id,prompt text,prompt wav,target text", "no rows"),
        (b"id,prompt wav,text\na,p.wav,One, two", "has 4 fields"),
        (b"1-2-3\t4.5\tHi\t1-2-4\t5\tYes", "Name LibriSpeech's folder by --root"),
        (b"a||p|x\na||p|y", "the id a is used twice"),
        (b"../a||p|x", "cannot be a file's name"),
        ("a||p.wav|你好世界".encode("gbk"), "not UTF-8"),
    ],
)
def test_a_bad_list_names_the_cause(tmp_path, content, cause):
    (tmp_path / "list").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        read_list(tmp_path / "list")


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_a_list_as_excel_saves_it(tmp_path, encoding):
    (tmp_path / "list").write_bytes("a\t\tp.wav\tZoë’s £5\r\n".encode(encoding))
    assert [row.text for row in read_list(tmp_path / "list")] == ["Zoë’s £5"]


@pytest.mark.parametrize(
    ("content", "recording"),
    [
        ("a||p.wav|Home | About us", None),
        ("a||p.wav|Home | About us|t.wav", "t.wav"),
        ("a|Yes | No|p.wav|Home | About us|", None),
        ("id|prompt wav|text\na|p.wav|Home | About us", None),
        ("id|prompt wav|text|note\na|p.wav|Home | About us", None),
        ("a\t\tp.wav\tHome | About us", None),
        ("a,,p.wav,Home | About us,t.wav", "t.wav"),
    ],
)
def test_a_bar_in_a_text_stays_in_it(tmp_path, content, recording):
    (tmp_path / "list").write_text(content)
    (row,) = read_list(tmp_path / "list")
    assert (row.prompt.name, row.text) == ("p.wav", "Home | About us")
    assert row.recording == (recording and tmp_path / recording)


@given(st.lists(st.text("ab |,", max_size=9), min_size=1, max_size=3), st.booleans())
def test_a_list_gives_every_row_its_whole_text_or_is_refused(tmp_path_factory, texts, broken):
    rows = [f"u{n}||p.wav|x{text}x" for n, text in enumerate(texts)]
    path = tmp_path_factory.mktemp("whole") / "list"
    path.write_text("\n".join(["first|p|x"] * broken + rows))
    try:
        found = [row.text for row in read_list(path)]
    except InputError:
        assert broken or "|" in "".join(texts)
    else:
        assert (found, broken) == ([f"x{text}x" for text in texts], False)


@pytest.mark.parametrize(
    "content",
    [
        '1-2-3\t4.5\t"Hi," he said.\t1-2-4\t5.0\t"Yes | no\n',
        'Cross-sentence\n"1-2-3";4,5;"""Hi,"" he said.";"1-2-4";;"""Yes | no";\n',
    ],
)
def test_a_librispeech_pc_list(tmp_path, content):
    chapter = tmp_path / "corpus/test-clean/1/2"
    chapter.mkdir(parents=True)
    (chapter / "1-2-3.flac").touch()
    (tmp_path / "list").write_text(content)
    assert read_list(tmp_path / "list", tmp_path / "corpus") == [
        Row("1-2-4", '"Hi," he said.', chapter / "1-2-3.flac", '"Yes | no', chapter / "1-2-4.flac")
    ]


@given(texts=st.lists(TEXTS, min_size=1, max_size=4))
def test_lists_and_data_directories_round_trip(tmp_path_factory, texts):
    folder, audio = tmp_path_factory.mktemp("round"), Path("/a b/c.wav")
    rows = [Row(f"u{n}", text, audio, f"{text} {text}", audio) for n, text in enumerate(texts)]
    write_list(folder / "list", rows)
    assert read_list(folder / "list") == rows
    utterances = [Utterance(row.id, "s", row.text, audio) for row in rows]
    write_data_dir(folder, utterances)
    assert list(read_data_dir(folder)) == utterances


def test_a_data_directory_may_be_in_any_order_but_not_repeat_an_id(tmp_path):
    tables = {"utt2spk": "b s\na t\n", "text": "\ufeffa\tone\r\n\r\nb two", "wav.scp": "b y\na x"}
    for name, content in tables.items():
        (tmp_path / name).write_text(content)
    expected = [Utterance("a", "t", "one", Path("x")), Utterance("b", "s", "two", Path("y"))]
    assert list(read_data_dir(tmp_path)) == expected
    (tmp_path / "text").write_text("a one\nb two\na again")
    with pytest.raises(InputError, match="text: the id a is used twice"):
        list(read_data_dir(tmp_path))


def test_a_data_directory_with_a_line_missing_is_refused(tmp_path):
    write_data_dir(tmp_path, [Utterance(key, "s", "hi", Path("x")) for key in "ab"])
    (tmp_path / "text").write_text("a hi\n")
    with pytest.raises(InputError, match="text has no line for b"):
        list(read_data_dir(tmp_path))


@pytest.mark.parametrize(("name", "fs"), [("a.wav", 44100), ("a.FLAC", 8000), ("a.ogg", 48000)])
def test_audio_is_read_as_mono_at_the_rate_asked_for(tmp_path, name, fs):
    tone = np.sin(2 * np.pi * 200 * np.arange(fs) / fs)
    soundfile.write(tmp_path / name, np.stack([0.6 * tone, 0.2 * tone], axis=1), fs)
    expected = 0.4 * np.sin(2 * np.pi * 200 * np.arange(16000) / 16000)
    found = read_audio(tmp_path / name, 16000)
    assert len(found) == (15957 if name == "a.ogg" else 16000)  # FFmpeg drops 128 Vorbis samples
    np.testing.assert_allclose(found[500:15500], expected[500:15500], atol=0.03)
    assert len(read_audio(tmp_path / name, 16000, max_seconds=0.5)) == 8000


@pytest.mark.parametrize(
    ("samples", "cause"),
    [([], "empty"), ([0.2] * 9, "silent"), ([0.1, np.nan], "not numbers")],
)
def test_what_cannot_be_speech_is_refused(samples, cause):
    check_speech(tiny.sound(100), "x")
    with pytest.raises(InputError, match=cause):
        check_speech(np.array(samples), "x")


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (tmp_path / "file").write_text("old")
    with pytest.raises(ZeroDivisionError), replacing(tmp_path / "file") as temporary:
        temporary.write_text("half")
        raise ZeroDivisionError
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]

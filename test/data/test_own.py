import csv
import io
import json

import pytest
import soundfile
import stages
import tiny
from hypothesis import given
from hypothesis import strategies as st

from espnet_pgpt import InputError
from espnet_pgpt.cli.main import main
from espnet_pgpt.data.audio import read_audio
from espnet_pgpt.data.corpora.own import find_corpus, split
from espnet_pgpt.data.tables import read_data_dir

TEXTS = ['"Well," she said; "no', "Two.", "Três, 3", "Four", "Five", "Six"]
ROWS = [(f"LJ-{n}", text) for n, text in enumerate(TEXTS)]


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "wavs").mkdir()
    for key, _ in ROWS:
        (tmp_path / f"wavs/{key}.wav").touch()
    return tmp_path


def find_utterances(source):
    return find_corpus(source).utterances


def found(source):
    return [(u.audio.stem, " ".join(u.text.split())) for u in find_utterances(source)]


def spreadsheet(rows, **dialect):
    csv.writer(stream := io.StringIO(), **dialect).writerows(rows)
    return stream.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        "".join(f"{key}|{text}\n" for key, text in ROWS),
        "".join(f"{key}|{text.upper()}|{text}\n" for key, text in ROWS),
        "\ufeffMy voice\r\n\r\n"
        + "".join(f"wavs\\{key.lower()}.WAV | {text}||\r\n||\r\n" for key, text in ROWS),
        spreadsheet([("File", "Transcript"), *ROWS]),
        spreadsheet(ROWS, delimiter=";"),
        spreadsheet(ROWS, delimiter="\t"),
        spreadsheet(ROWS, delimiter="|", quoting=csv.QUOTE_ALL),
        "id|speaker|text\n" + "".join(f"{key}|Ann Lee|{text}\n" for key, text in ROWS),
        spreadsheet([("path", "sentence_id", "sentence"), *((k, "5f3a", t) for k, t in ROWS)]),
        spreadsheet([("id", "context", "text"), *((k, "Before", t) for k, t in ROWS)]),
        spreadsheet([("id", "text_length", "Text"), *((k, len(t), t) for k, t in ROWS)]),
        "My voice, second take\n" + spreadsheet(ROWS),
        "client_id\tpath\tsentence_id\tsentence\tsentence_domain\n"  # Common Voice
        + "".join(f"c0\t{key}.wav\t5f3a\t{text}\t\n" for key, text in ROWS),
    ],
)
def test_metadata_as_people_save_it(folder, content):
    (folder / "Metadata.csv").write_bytes(content.encode())
    assert found(folder) == ROWS


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("".join(f"{key}|ann|sad|{text}\n" for key, text in ROWS), "cannot tell which field"),
        ("LJ-0,One\nLJ-1,Well, then\n", "cannot tell which field"),
        ("id,text\nLJ-1,Well, then\n", "more fields than the header"),
        ('LJ-0,"One\nLJ-1,Two\n', "a quote is open"),
        ("id,speaker\nLJ-1,ann\n", "no column `text`"),
        ("path,sentence_id\nLJ-1,5f3a\n", "no column `text`"),
        ("id|text|Text\nLJ-1|a|b\n", "columns 2 and 3 of the header"),
        ('LJ-0,"One\nLJ-1,Two"\n', "a quote is open"),
        ("LJ-0|One\nLJ-1|Home|About us\n", "cannot tell which field"),
        ("LJ-0|One\nand so on\n", "`and so on` is no row"),
        ("other|One\n", "names a recording"),
        ("LJ-0|One\nLJ-0|Two\n", "would both be"),
        ("LJ-0|One\n", "where 6 are needed"),
    ],
)
def test_ambiguous_metadata_names_the_cause(folder, content, cause):
    (folder / "metadata.csv").write_text(content)
    with pytest.raises(InputError, match=cause):
        find_utterances(folder)


def test_the_speaker_is_the_column_of_that_name(folder):
    rows = "".join(f"{key}|f|ann|{text}\n" for key, text in ROWS)
    (folder / "metadata.csv").write_text(f"id|speaker_gender|speaker_id|text\n{rows}")
    assert {utterance.speaker for utterance in find_utterances(folder)} == {"ann"}


@pytest.mark.parametrize(
    "row",
    [
        "wavs/{0}.wav|Ann Lee|{1}",
        "wavs/{0}.wav|{1}|Ann_Lee",
        "D:\\my data\\wavs\\{0}.wav|Ann Lee|EN|{1}",
        "/home/ann/clips/{0}.wav|Ann Lee|en|{1}",
    ],
)
def test_a_speaker_and_a_language_need_no_header(folder, row):
    (folder / "esd.list").write_text("\n".join(row.format(*own) for own in ROWS))
    assert found(folder) == ROWS
    assert {utterance.speaker for utterance in find_utterances(folder)} == {"Ann_Lee"}


def separated(rows):
    return "audio_file|text\n" + "".join(f"{key}.wav|{text}\n" for key, text in rows)


def json_lines(rows):
    return "".join(json.dumps({"file_name": f"{k}.wav", "text": t}) + "\n" for k, t in rows)


@pytest.mark.parametrize(
    "tables",
    [
        {"metadata_eval.csv": separated(ROWS[:2]), "metadata_train.csv": separated(ROWS[1:])},
        {"metadata.csv": separated(ROWS), "metadata_old.csv": separated([("LJ-0", "Old")])},
        {"metadata.jsonl": json_lines(ROWS)},
        {"wavs/metadata.jsonl": json_lines(ROWS)},
        {"asr_opt/slicer.list": separated(ROWS)},
    ],
)
def test_other_toolkits_tables_are_used(folder, tables):
    for name, content in tables.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(content)
    assert found(folder) == ROWS


def test_a_lost_recordings_text_does_not_go_to_its_namesake(folder):
    (folder / "other").mkdir()
    (folder / "other/LJ-9.wav").touch()
    (folder / "metadata.csv").write_text(separated([*ROWS, ("wavs/LJ-9", "Lost")]))
    assert not find_utterances(folder)[-1].audio.exists()


def test_vctks_texts_are_in_a_tree_of_their_own(tmp_path):
    for key, text in ROWS:
        names = [f"wav48_silence_trimmed/p225/{key}_mic{n}.flac" for n in (1, 2)]
        for name in (*names, f"txt/p225/{key}.txt"):
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
    assert found(tmp_path) == [(f"{key}_mic1", text) for key, text in ROWS]


def test_any_other_file_that_may_hold_the_texts_is_named(folder):
    for key, _ in ROWS:
        soundfile.write(folder / f"wavs/{key}.wav", tiny.sound(8000), 8000)
    (folder / "train.txt").write_text(separated(ROWS), "utf-16")
    (folder / "README.txt").write_text("My voice, in six takes.")
    assert find_corpus(folder).unused == [folder / "train.txt"]
    assert found(folder / "train.txt") == ROWS


@pytest.mark.parametrize("header", ["", "id|text\n"])
def test_no_row_is_dropped_and_no_text_cut(folder, header):
    rows = [("lost", "Its recording is gone"), *ROWS[1:], ("LJ-0", "Home | Home page")]
    (folder / "metadata.csv").write_text(header + "".join(f"{k}|{text}\n" for k, text in rows))
    assert found(folder) == rows


def test_recordings_that_differ_in_case_keep_their_own_texts(tmp_path):
    for key in "abcABC":
        (tmp_path / f"{key}.wav").touch()
        (tmp_path / f"{key}.txt").write_text(key)
    assert found(tmp_path) == [(key, key) for key in "ABCabc"]


def test_texts_beside_recordings_and_a_speaker_a_folder(folder):
    for key, text in ROWS:
        (folder / f"wavs/{key}.TXT").write_bytes(f"\ufeff{text}\r\n".encode())
    (folder / "wavs/._LJ-0.wav").touch()
    assert found(folder) == ROWS
    (folder / "Ann Lee").mkdir()
    (folder / "Ann Lee/take 1.m4a").touch()
    assert find_utterances(folder)[0].id == "Ann_Lee-take_1"


def test_what_is_long_or_has_no_text_is_to_be_cut(folder):
    for name, seconds in {"talk": 41, "bare": 2, "short": 2, "shown": 2}.items():
        soundfile.write(folder / f"{name}.wav", tiny.sound(seconds * 8000), 8000)
    for name in ("talk.txt", "short.txt", "shown.en.vtt", "talk.mp4"):
        (folder / name).write_text("Words.")
    (folder / "link.txt").write_text("Other words.")
    corpus = find_corpus(folder)
    scripts = {r.audio.name: r.script and r.script.name for r in corpus.recordings}
    assert scripts == {"bare.wav": None, "shown.wav": "shown.en.vtt", "talk.wav": "talk.txt"}
    assert [u.id for u in corpus.utterances if u.text] == ["voice-short"]
    (folder / "link").symlink_to("talk.wav")
    assert [r.script.name for r in find_corpus(folder / "link").recordings] == ["link.txt"]
    for name, cause in {"bare.wav": "too little", "wavs/LJ-0.wav": "cannot be read"}.items():
        with pytest.raises(InputError, match=cause):
            find_corpus(folder / name)


def test_a_kaldi_directory_with_pipes_and_segments(tmp_path, monkeypatch):
    (directory := tmp_path / "theirs/data/all").mkdir(parents=True)
    soundfile.write(tmp_path / "theirs/a.wav", tiny.sound(48000), 8000)
    (directory / "wav.scp").write_text("a cat a.wav |\n")
    for name, value in {"text": "hi", "utt2spk": "s", "segments": "a {0} {0}.5"}.items():
        (directory / name).write_text("".join(f"u{n} {value.format(n)}\n" for n in range(6)))
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SystemExit, match=r"holds commands.* pass --allow-commands"):
        main(["new-recipe", "data", "--data", str(directory)])
    main(["new-recipe", "allowed", "--data", str(directory), "--allow-commands"])
    assert "--local_data_opts --allow_commands" in (tmp_path / "allowed/run.sh").read_text()
    with pytest.raises(InputError, match=r"holds commands, such as 'cat a\.wav \|'"):
        stages.run("prepare_own", directory, "data")
    assert not (tmp_path / "data").exists()
    stages.run("prepare_own", directory, "data", "--allow_commands")
    sets = [list(read_data_dir(tmp_path / "data" / name)) for name in ("train", "dev", "test")]
    assert [len(read_audio(u.audio, 8000)) for members in sets for u in members] == [4000] * 6


def test_a_kaldi_directory_with_paths_from_its_recipe(folder):
    (directory := folder / "data/all").mkdir(parents=True)
    for name, value in {"text": "{1}", "utt2spk": "s", "wav.scp": "wavs/{0}.wav"}.items():
        (directory / name).write_text("".join(f"{row[0]} {value.format(*row)}\n" for row in ROWS))
    assert found(directory) == ROWS
    assert all(utterance.audio.exists() for utterance in find_utterances(directory))


@given(st.lists(st.sampled_from("abc"), min_size=6, max_size=60))
def test_every_recording_is_in_one_set_and_no_set_is_empty(tmp_path_factory, speakers):
    root = tmp_path_factory.mktemp("own")
    for number, speaker in enumerate(speakers):
        (root / speaker).mkdir(exist_ok=True)
        for ending in ("wav", "txt"):
            (root / speaker / f"{number}.{ending}").write_text("hi")
    sets = split(find_utterances(root)).values()
    assert all(sets)
    assert sorted(int(u.audio.stem) for members in sets for u in members) == [*range(len(speakers))]

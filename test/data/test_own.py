import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from espnet_pgpt import InputError
from espnet_pgpt.data.corpora.own import find_utterances, split

TEXTS = ['"Well," she said; "no', "Two.", "Três, 3", "Four", "Five", "Six"]
ROWS = [(f"LJ-{n}", text) for n, text in enumerate(TEXTS)]


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "wavs").mkdir()
    for key, _ in ROWS:
        (tmp_path / f"wavs/{key}.wav").touch()
    return tmp_path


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
    ],
)
def test_metadata_as_people_save_it(folder, content):
    (folder / "Metadata.csv").write_bytes(content.encode())
    assert found(folder) == ROWS


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("".join(f"{key}|ann|{text}\n" for key, text in ROWS), "cannot tell which field"),
        ("LJ-0,One\nLJ-1,Well, then\n", "cannot tell which field"),
        ("id,text\nLJ-1,Well, then\n", "more fields than the header"),
        ('LJ-0,"One\nLJ-1,Two\n', "a quote is open"),
        ("id,speaker\nLJ-1,ann\n", "no column `text`"),
        ("other|One\n", "names a recording"),
        ("LJ-0|One\nLJ-0|Two\n", "would both be"),
        ("LJ-0|One\n", "6 are needed"),
    ],
)
def test_ambiguous_metadata_names_the_cause(folder, content, cause):
    (folder / "metadata.csv").write_text(content)
    with pytest.raises(InputError, match=cause):
        find_utterances(folder)


def test_texts_beside_recordings_and_a_speaker_a_folder(folder):
    for key, text in ROWS:
        (folder / f"wavs/{key}.TXT").write_bytes(f"\ufeff{text}\r\n".encode())
    (folder / "wavs/._LJ-0.wav").touch()
    assert found(folder) == ROWS
    (folder / "Ann Lee").mkdir()
    (folder / "Ann Lee/take 1.m4a").touch()
    assert find_utterances(folder)[0].id == "Ann_Lee-take_1"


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

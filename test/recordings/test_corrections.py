import pytest
from hypothesis import given
from hypothesis import strategies as st

from espnet_pgpt import InputError
from espnet_pgpt.recordings.corrections import (
    TRANSCRIPTS,
    Transcripts,
    read_transcripts,
)
from espnet_pgpt.recordings.store import digest_of

A, B, C = (f"voice-me-0000{n}000-0000{n}900" for n in range(3))
TEXTS = {A: '"Well," she said; no', B: "Café, then."}


@pytest.fixture(autouse=True)
def _in_a_recipe(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    "content",
    [
        f"{A} {TEXTS[A]}\n{B} {TEXTS[B]}".encode("cp1252"),
        f"My notes\r\n\r\n {B}\t{TEXTS[B]} \r\n# ok\r\n{A}  {TEXTS[A]}\r\n".encode("utf-16"),
        f'id,text\n{A},"""Well,"" she said; no",,\n,,\n{B},"{TEXTS[B]}"\n'.encode(),
        f'"{A} ""Well,"" she said; no"\n"{B} {TEXTS[B]}";;\n'.encode(),
        f"{A}|{TEXTS[A]}\n{B} | {TEXTS[B]}\n".encode(),
    ],
)
def test_the_file_is_read_as_people_save_it(content):
    TRANSCRIPTS.write_bytes(content)
    assert read_transcripts(TRANSCRIPTS)[0] == TEXTS


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (f"{A} One\nand so on\n", "line 2: `and so on` does not begin with a clip's id"),
        (f"{A[:-1]} One\n", "line 1"),
        (f"{A} One\n{A} Two\n", "has two lines"),
    ],
)
def test_a_mistake_is_named_and_the_file_is_left_alone(content, cause):
    TRANSCRIPTS.write_text(content)
    with pytest.raises(InputError, match=cause):
        run(TEXTS)
    assert TRANSCRIPTS.read_text() == content


def run(proposed):
    """Propose texts for a recording's clips, and return the edits by id."""
    transcripts, keys = Transcripts({}), {name: "digest" + name[-18:] for name in (A, B, C)}
    edits = {name: transcripts.edits[key] for name, key in keys.items() if key in transcripts.edits}
    transcripts.write(proposed | edits, keys)
    return edits


def test_a_blank_file_is_written_anew_with_its_edits():
    run(TEXTS)
    TRANSCRIPTS.write_text(f"{A} Mine")
    assert run(TEXTS) == {A: "Mine", B: ""}
    TRANSCRIPTS.write_text("\n")
    run(TEXTS)
    assert read_transcripts(TRANSCRIPTS)[0] == {A: "Mine", B: ""}


def test_a_line_with_a_mistyped_id_stays_in_the_file():
    run(TEXTS)
    TRANSCRIPTS.write_text(TRANSCRIPTS.read_text() + f"{C[:-1]}1 Mine\n")
    assert run(TEXTS) == run(TEXTS | {C: "New"}) == {}
    assert Transcripts({}).unknown == {f"{C[:-1]}1": "Mine"}


def test_a_recordings_digest_is_that_of_release_0_5_0(tmp_path):
    (tmp_path / "a").write_text("a")
    assert digest_of(tmp_path / "a") == "f6443eb08032c890ac54"


KEYS, WORDS = st.sampled_from([A, B, C]), st.sampled_from(["One.", '"Two"', "Three, 3;"])


@given(st.lists(st.dictionaries(KEYS, WORDS) | st.tuples(KEYS, st.none() | WORDS), max_size=10))
def test_a_correction_survives_whatever_later_runs_propose(tmp_path_factory, steps):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("recipe"))
        corrected, proposed = {}, {A: "One."}
        run(proposed)
        for step in steps:
            if isinstance(step, dict):
                proposed = step
            elif (texts := read_transcripts(TRANSCRIPTS)[0]).get(step[0]) != step[1]:
                lines = (f"{k} {v}\n" for k, v in (texts | dict([step])).items() if v is not None)
                TRANSCRIPTS.write_text("".join(lines) + "# my note\n")
                corrected[step[0]] = step[1] or ""
            assert run(proposed) == corrected
            assert read_transcripts(TRANSCRIPTS)[0] == proposed | corrected
            assert ("# my note" in TRANSCRIPTS.read_text()) == bool(corrected)

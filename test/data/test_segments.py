"""Parts of recordings and pipes, as Kaldi's data directories have them."""

import math
import os
import shutil
from pathlib import Path

import av
import numpy as np
import pytest
import soundfile
import stubs
import tiny
from hypothesis import given
from hypothesis import strategies as st

from espnet_pgpt import InputError
from espnet_pgpt.data.audio import read_audio
from espnet_pgpt.data.containers import open_track
from espnet_pgpt.data.lists import read_list
from espnet_pgpt.data.locations import Segment
from espnet_pgpt.data.tables import (
    Utterance,
    read_data_dir,
    read_table,
    write_data_dir,
    write_segments,
)

CODECS = {"wav": "pcm_s16le", "flac": "flac", "mp3": "mp3", "opus": "libopus", "m4a": "aac"}
CODECS |= {"aac": "aac", "webm": "libopus", "aiff": "pcm_s16be"}


def sweep(seconds, fs):
    """No two stretches of it are alike, so a shift of a millisecond shows."""
    time = np.arange(seconds * fs) / fs
    return (0.3 * np.sin(2 * np.pi * (100 * time + 8 * time**2))).astype(np.float32)


def encode(path, seconds=12, fs=48000):
    if path.suffix == ".ogg":
        return soundfile.write(path, sweep(seconds, 16000), 16000)
    with av.open(path, "w") as container:
        stream = container.add_stream(CODECS[path.suffix[1:]], fs, layout="mono")
        frame = av.AudioFrame.from_ndarray(sweep(seconds, fs)[None], "flt", "mono")
        frame.rate, frame.pts = fs, 0
        container.mux([*stream.encode(frame), *stream.encode(None)])


@pytest.mark.parametrize("ending", [*CODECS, "ogg"])
def test_a_segment_is_that_part_of_the_whole_in_any_order(tmp_path, ending):
    encode(path := tmp_path / f"a.{ending}")
    whole = read_audio(path, 16000)
    for start, end in [(7.5, 9), (0, 1.25), (10, math.inf), (0.5, 2), (3.125, 4)]:
        part = read_audio(Segment(path, start, end).path, 16000)
        assert len(part) == pytest.approx(16000 * (min(end, 12) - start), abs=1000 * (end > 12))
        size, first = len(part) - 1000, round(16000 * start)
        shifts = range(-24, 25) if ending == "webm" else [0]  # whose clock has only milliseconds
        errors = (
            (part[100:size] - whole[first + n + 100 : first + n + size]).std() for n in shifts
        )
        assert min(errors) < 0.05
    for start, end in [(11, 13), (20, 21)]:
        with pytest.raises(InputError, match="goes past the recording's end"):
            read_audio(Segment(path, start, end).path, 16000)


def test_mp3s_joined_byte_by_byte_are_read_to_their_end(tmp_path):
    encode(path := tmp_path / "a.mp3", 6)
    path.write_bytes(3 * path.read_bytes())
    assert open_track(path).seconds == pytest.approx(18, abs=0.3)
    assert open_track(path).read(0, 30)[-48000:].std() == pytest.approx(0.21, abs=0.02)


TIMES = st.integers(0, 10**8).map(lambda n: n / 1000)


@given(st.lists(st.tuples(st.sampled_from(["/a b.wav", "c:1.wav"]), TIMES, TIMES), min_size=1))
def test_segments_round_trip(tmp_path_factory, spans):
    folder = tmp_path_factory.mktemp("segments")
    paths = [Segment(Path(name), *sorted(times)).path for name, *times in spans] + [Path("d.wav")]
    utterances = [Utterance(f"u{n:03d}", "s", "hi", path) for n, path in enumerate(paths)]
    write_data_dir(folder, utterances)
    write_segments(folder)
    assert set(read_table(folder / "wav.scp").values()) == {"d.wav", *(s[0] for s in spans)}
    assert list(read_data_dir(folder)) == utterances


def write_kaldi(folder, scp, segments=None):
    keys = [line.split()[0] for line in segments or scp]
    tables = {
        "wav.scp": scp,
        "text": [f"{k} hi" for k in keys],
        "utt2spk": [f"{k} s" for k in keys],
    }
    folder.mkdir(parents=True, exist_ok=True)
    for name, lines in (tables | ({"segments": segments} if segments else {})).items():
        (folder / name).write_text("".join(f"{line}\n" for line in lines))


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("u r 1", "is not `id recording start end`"),
        ("u r 1,5 2,5", "is not `id recording start end`"),
        ("u r 1 2 1", "is not `id recording start end`"),
        ("u q 1 2", "recording q, which wav.scp lacks"),
        ("u r 2 1", "must start"),
        ("u r nan 1", "must start"),
    ],
)
def test_a_wrong_segment_is_named(tmp_path, line, cause):
    write_kaldi(tmp_path, ["r a.wav"], [line])
    with pytest.raises(InputError, match=f"segments: `{line}` .*{cause}"):
        list(read_data_dir(tmp_path))


def test_a_recipe_reads_segments_and_runs_each_pipe_once(tmp_path):
    encode(tmp_path / "a b.flac")
    scp = ["a a b.flac", "b echo >>ran; cat 'a b.flac' |", "c cat absent.wav |"]
    write_kaldi(tmp_path / "data/all", scp, ["a1 a 1 2", "b1 b 1 2", "b2 b 9.5 -1", "c1 c 0 1"])
    sets = dict.fromkeys(["train_set", "valid_set", "test_sets"], "all")
    recipe = stubs.InProcess(tmp_path, stage=2, stop_stage=2, **sets)
    (tmp_path / "path.sh").touch()
    shutil.copy(tiny.TEMPLATE / "cmd.sh", tmp_path)
    recipe.run()
    raw = tmp_path / "dump/raw/all"
    assert read_table(raw / "utt2num_frames") == {"a1": "50", "b1": "50", "b2": "125"}
    assert "absent.wav: No such file" in read_table(raw / "skipped")["c1"]
    plain, piped, _ = (read_audio(row.recording, 16000) for row in read_list(raw / "meta.lst"))
    np.testing.assert_array_equal(plain, piped)

    (tmp_path / "ran").rename(tmp_path / "first")
    recipe.run()
    assert not recipe.jobs
    write_kaldi(tmp_path / "data/all", scp, ["a1 a 1 3", "b1 b 1 2"])
    recipe.run()
    assert read_table(raw / "utt2num_frames")["a1"] == "100"
    assert ((tmp_path / "first").read_text(), (tmp_path / "ran").exists()) == ("\n", False)
    os.utime(tmp_path / "a b.flac", (1, 1))
    recipe.run()
    assert (tmp_path / "ran").exists()

    write_kaldi(tmp_path / "data/all", ["a no-such-program a.sph |"], ["a1 a 1 2"])
    with pytest.raises(InputError, match=r"(?s)no-such-program.*Install the program"):
        recipe.run()


def test_nothing_but_a_recipes_data_directory_runs_a_pipe(tmp_path):
    command = f"touch {tmp_path}/ran |"
    with pytest.raises(InputError, match="No such file"):
        read_audio(command, 16000)
    for path in (Path(command), Segment(Path(command), 0, 1).path):
        with pytest.raises(InputError, match="cannot hold the path"):
            write_data_dir(tmp_path, [Utterance("u", "s", "hi", path)])
    write_kaldi(tmp_path, [f"u {command}"])
    with pytest.raises(InputError, match="only a recipe runs"):
        list(read_data_dir(tmp_path))
    assert not (tmp_path / "ran").exists()

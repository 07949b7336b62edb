import os
import shutil
import subprocess

import layouts
import pytest
import soundfile
import stages
import tiny

from espnet_pgpt import InputError
from espnet_pgpt.data.audio import duration, read_audio
from espnet_pgpt.data.corpora import commonvoice
from espnet_pgpt.data.corpora.sets import SETS
from espnet_pgpt.data.locations import Segment
from espnet_pgpt.data.tables import Utterance, by_speaker, read_data_dir, read_table, write_data_dir
from espnet_pgpt.text.words import split_words


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    return layouts.write_commonvoice(tmp_path_factory.mktemp("release"))


def read_sets(folder):
    return [list(read_data_dir(folder / name)) for name in SETS]


def test_speakers_are_held_out_or_excluded_and_the_ends_trimmed(release, tmp_path, monkeypatch):
    (tmp_path / "unheard.txt").write_text("DDDD\r\n")
    command = "prepare_commonvoice", release, tmp_path, "--exclude", tmp_path / "unheard.txt"
    stages.run(*command)
    sets = read_sets(tmp_path)
    assert sorted([*by_speaker(members)] for members in sets) == [[c * 12] for c in "abc"]
    clips = sorted((u for members in sets for u in members), key=lambda u: u.id)
    assert clips[0].id == "aaaaaaaaaaaa-18000000"
    for clip, (text, samples) in zip(clips, layouts.clips("zh")[:12], strict=True):
        _, start, end = Segment.named(clip.audio)
        assert clip.text == f'"{text}'
        assert 0.7 < start < end < 1.5 + len(samples) / 24000
        assert (read_audio(clip.audio, 24000) ** 2).sum() > 0.85 * (samples**2).sum()
    monkeypatch.setattr(commonvoice, "speech_in", None)
    stages.run(*command)
    assert read_sets(tmp_path) == sets


@pytest.mark.slow
def test_the_recipe_checks_a_releases_audio(release, tmp_path):
    source, recipe = tiny.ROOT / "egs2/commonvoice/pgpt1", tmp_path / "my recipe"
    for part in ("conf", "local"):
        shutil.copytree(source / part, recipe / part)
    for script in ("pgpt.sh", "path.sh", "cmd.sh", "db.sh"):
        (recipe / script).symlink_to(source / script)
    command = [shutil.copy(source / "run.sh", recipe), "--stop_stage", "2", "--nj", "1"]
    subprocess.run(command, env=os.environ | {"COMMONVOICE": str(release)}, check=True)
    checked = [read_table(recipe / f"dump/raw/{name}/utt2num_frames") for name in SETS]
    assert [*map(len, checked)] == [8, 4, 4]


def test_a_mistyped_file_of_speakers_excludes_nobody_in_silence():
    with pytest.raises(InputError, match=r"speakers\.txt is neither a file nor"):
        commonvoice.read_exclusions(["speakers.txt"])


def test_ones_own_recipe_knows_a_release(release, tmp_path):
    stages.run("prepare_own", release, tmp_path, "--whisper", "none")
    clips = [u for members in read_sets(tmp_path) for u in members]
    assert len(clips) == 16
    assert all(len(u.id) == 21 and Segment.named(u.audio).start > 0.7 for u in clips)


def test_corpora_are_joined_graded_and_balanced_by_speaker(tmp_path):
    soundfile.write(tmp_path / "a.wav", tiny.sound(36 * 800), 800)  # a hundredth of an hour
    speakers = "aaaaaabbc"
    for corpus in "en", "zh":
        for name in SETS:
            members = (Utterance(f"{s}-{n}", s, corpus, "a.wav") for n, s in enumerate(speakers))
            write_data_dir(tmp_path / corpus / name, members)
    (tmp_path / "en/train/utt2grade").write_text("a-0 1\n")
    parts = [f"{corpus}={tmp_path / corpus}" for corpus in ("en", "zh")]
    stages.run("join_data", *parts, tmp_path / "data", "--hours", "inf", 0.055, "--grades", 0, 2)
    train, dev, _ = read_sets(tmp_path / "data")
    sizes = {speaker: len(own) for speaker, own in by_speaker(train).items()}
    assert sizes == {"en_a": 6, "en_b": 2, "en_c": 1, "zh_a": 3, "zh_b": 2, "zh_c": 1}
    assert len(dev) == 18 and duration(dev[0].audio) == 36
    grades = read_table(tmp_path / "data/train/utt2grade")
    assert [grades[key] for key in ("en_a-0", "en_a-1", "zh_c-8")] == ["1", "0", "2"]


def test_bare_recordings_join_only_the_training_set_and_have_no_words(tmp_path):
    for name in ("train", "dev", "test"):
        write_data_dir(tmp_path / "en" / name, [Utterance("a-0", "a", "Hi.", tmp_path / "a.wav")])
    for name in ("ann/1.wav", "ann/2.WAV", "bo/1.wav", "bo/1.txt"):
        (path := tmp_path / "voices" / name).parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    parts = [f"{corpus}={tmp_path / corpus}" for corpus in ("en", "voices")]
    stages.run("join_data", *parts, tmp_path / "data")
    train, dev, _ = read_sets(tmp_path / "data")
    assert [u.speaker for u in train] == ["en_a", "voices_ann", "voices_ann", "voices_bo"]
    assert [u.id for u in dev] == ["en_a-0"]
    with pytest.raises(InputError, match="is a tag"):
        split_words(train[-1].text)

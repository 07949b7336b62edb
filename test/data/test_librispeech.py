import pytest
import soundfile
import tiny

from espnet_pgpt import InputError
from espnet_pgpt.data.corpora.librispeech import find_utterances, split


def write_chapter(root, subset, speaker, ending):
    chapter = root / "LibriSpeech" / subset / speaker / "7"
    chapter.mkdir(parents=True)
    keys = [f"{speaker}-7-{n:04d}" for n in range(5)]
    (chapter / f"{speaker}-7.trans.txt").write_text("".join(f"{key} HELLO\n" for key in keys))
    opus = {"format": "OGG", "subtype": "OPUS"} if ending == "opus" else {}
    for key in keys[:4]:
        soundfile.write(chapter / f"{key}.{ending}", tiny.sound(16000), 16000, **opus)


def test_sets_share_no_speaker_and_leave_out_the_benchmark(tmp_path):
    write_chapter(tmp_path, "train-clean-100", "19", "flac")
    write_chapter(tmp_path, "train-other-500", "103", "opus")
    write_chapter(tmp_path, "dev-other", "8", "flac")
    write_chapter(tmp_path, "test-clean", "61", "flac")
    sets = split(find_utterances(tmp_path), 1, minutes_per_speaker=2.5 / 60, excluded=["8"])
    speakers = {name: [u.speaker for u in members] for name, members in sets.items()}
    assert speakers == {"train": ["103"] * 3, "dev": ["19"] * 2, "test": ["19"] * 2}
    assert not set(sets["dev"]) & set(sets["test"])


def test_a_folder_in_another_layout_is_refused(tmp_path):
    with pytest.raises(InputError, match="Set LIBRISPEECH"):
        find_utterances(tmp_path)


def test_real_corpus(real_speech):
    utterances = find_utterances(real_speech / "LibriSpeech")
    assert len(utterances) == 8535
    assert all(u.id.startswith(f"{u.speaker}-") and u.text.isupper() for u in utterances)

import re

import soundfile
import tiny
from hypothesis import given
from hypothesis import strategies as st

from espnet_pgpt.data.tables import Utterance
from espnet_pgpt.recordings.labelling import label, punctuate

WORDS = st.lists(st.sampled_from(["A", "DON'T", "MISTER", "GO"]), min_size=1, max_size=6)


def test_marks_move_to_the_true_words_across_clips_and_mishearings():
    texts = ["WELL DID MISTER LYNDE GO", "HE DID NOT"]
    heard = 'Well, "did Mr. Lind go?" He did knot.'
    assert punctuate(texts, heard) == ["WELL, DID MISTER LYNDE GO?", "HE DID NOT."]


@given(
    texts=st.lists(WORDS.map(" ".join), min_size=1, max_size=3),
    heard=st.text("ago ,.?'", max_size=30),
)
def test_no_word_changes(texts, heard):
    assert [re.sub("[,.?]", "", text) for text in punctuate(texts, heard)] == texts


def test_a_speakers_clips_share_a_window_and_a_rerun_hears_nothing_again(tmp_path):
    utterances, calls = [], []
    for key, text in {"a1": "GO ON", "a2": "STOP", "b1": ""}.items():
        soundfile.write(tmp_path / f"{key}.wav", tiny.sound(8000), 16000)
        utterances.append(Utterance(key, key[0], text, tmp_path / f"{key}.wav"))

    def recognize(clips):
        calls.append(len(clips))
        return ["Go on. Stop!", "Who is\nthere?"]

    for _ in range(2):
        found = label(utterances, recognize, tmp_path / "heard")
        assert [u.text for u in found] == ["GO ON.", "STOP!", "Who is there?"]
    assert calls == [2]

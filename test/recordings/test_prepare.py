"""One long recording through stage 1, with the real VAD and a Whisper that reads a list."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile
import stages
from selenium.webdriver.support.ui import WebDriverWait

from espnet_pgpt import InputError
from espnet_pgpt.data import pauses
from espnet_pgpt.data.audio import resample
from espnet_pgpt.data.corpora.transcripts import Heard
from espnet_pgpt.data.pauses import FRAME
from espnet_pgpt.data.tables import read_table
from espnet_pgpt.recordings import edits, labelling
from espnet_pgpt.recordings.corrections import RECORD, TRANSCRIPTS, read_transcripts
from espnet_pgpt.recordings.store import Stretch

pytestmark = pytest.mark.slow

SAID = [
    "The old ship came into the harbour at dawn.",
    "Nobody on the quay had seen it before.",
    "Its sails were torn and its deck was empty.",
    "And what did the harbour master do about it?",
    "A boy climbed up the side with a lantern.",
    "He found a cat asleep in the captain's bed.",
    "The table was still laid for a large dinner.",
    "He ran home and told his mother all of it.",
    "She did not believe a word of the story.",
    "By the next morning the ship had gone again.",
]
GUEST, INVENTED, DOUBTFUL = 3, 8, 5
HEARD = [Heard(text, 0.9, 0.0, 1.0) for text in SAID]
HEARD[INVENTED] = Heard("Thank you for watching, see you next time.", 0.3, 0.7, 1.0)
HEARD[DOUBTFUL] = Heard("He found a <b>cap</b> asleep in the captain's bed.", 0.5, 0.0, 1.0)

SPEAK = """
import sys, numpy
from espnet_pgpt.text.espeak import synthesize
voices = [("en-us+f4", 80) if n == int(sys.argv[2]) else ("en-us", 40) for n in range(99)]
spoken = (synthesize(text, name, 150, f0) for text, (name, f0) in zip(sys.argv[3:], voices))
numpy.savez(sys.argv[1], *spoken)
"""


@pytest.fixture(scope="module")
def talk(tmp_path_factory):
    """Four seconds of music, then the sentences, with a long silence before the last."""
    folder, fs = tmp_path_factory.mktemp("talk"), 22050
    # eSpeak NG's audio depends on all that it said before, so it gets a process of its own.
    subprocess.run([sys.executable, "-c", SPEAK, folder / "said", str(GUEST), *SAID], check=True)
    time = np.arange(4 * fs) / fs
    parts = [0.05 * sum(np.sin(2 * np.pi * f0 * time) for f0 in (262, 330, 392)) * (1 - time % 1)]
    for number, sentence in enumerate(np.load(folder / "said.npz").values()):
        parts += [np.zeros(fs * (9 if number == len(SAID) - 1 else 3) // 2), sentence]
    soundfile.write(folder / "my talk.mp3", np.concatenate(parts), fs)
    return folder / "my talk.mp3"


@pytest.fixture
def asked(monkeypatch):
    """The clips that Whisper has been given. With `asked.most` it is interrupted after so many."""
    asked = SimpleNamespace(count=0, most=99)

    def hear(clips, *_):
        if asked.count + len(clips) > asked.most:
            raise KeyboardInterrupt
        asked.count += len(clips)
        return [HEARD[n % len(SAID)] for n in range(asked.count - len(clips), asked.count)]

    monkeypatch.setattr(labelling, "load_whisper", lambda _: SimpleNamespace(hear=hear))
    return asked


@pytest.fixture(autouse=True)
def audio(tmp_path, talk, asked, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("corpus").mkdir()
    return Path(shutil.copy(talk, "corpus"))


def prepare():
    """Return the texts that are trained on or held out, by id."""
    stages.run("prepare_own", "corpus", "data")
    return dict(sorted(row for t in Path().glob("data/*/text") for row in read_table(t).items()))


def edit(old, new):
    TRANSCRIPTS.write_text(re.sub(old, new, TRANSCRIPTS.read_text()))


def kept(sentences):
    return [text for n, text in enumerate(sentences) if n not in (GUEST, INVENTED)]


def reasons():
    return read_table(Path("data/filtered"))


def test_a_recording_is_cut_in_place_and_transcribing_resumes(audio, asked):
    asked.most = labelling.BATCH
    with pytest.raises(KeyboardInterrupt):
        prepare()
    asked.most = len(SAID)
    assert [*prepare().values()] == kept(heard.text for heard in HEARD)
    invented = "Whisper may have invented the words"
    expected = ["music or noise", "another speaker", invented, "silence"]
    assert [reason.partition(":")[0] for reason in reasons().values()] == expected
    assert [*read_table(Path("data/dev/wav.scp")).values()] == [str(audio)]

    edit("old ship", "OLD boat")
    audio.with_suffix(".TXT").write_text("A preface that nobody read.\n\n" + " ".join(SAID))
    assert [*prepare().values()] == [t.replace("old ship", "OLD boat") for t in kept(SAID)]
    unread = [reason for reason in reasons().values() if reason.startswith("not read")]
    assert unread == ["not read: A preface that nobody read.", f"not read: {SAID[INVENTED]}"]

    audio.with_suffix(".TXT").write_text("The notes of some other show.")
    with pytest.raises(InputError, match="gave 1 usable clips"):
        prepare()


EDITED = [SAID[0], SAID[2], SAID[GUEST], SAID[4], "He found a CAT.", *SAID[6:8]]


def edit_all():
    """Delete a line and a text, correct one, and bring a clip in."""
    ids = {text: key for key, text in prepare().items()}
    guest = next(key for key, reason in reasons().items() if "speaker" in reason)
    edit(f".*{SAID[1]}\n", f"{guest} {SAID[GUEST]}\n")
    edit(SAID[-1], "")
    edit("He found.*", "He found a CAT.")
    return [Stretch.named(ids[text]).span for text in (SAID[1], HEARD[DOUBTFUL].text)]


def as_release_0_5_0_left_it():
    shutil.rmtree(edits.PRINTS)
    record = json.loads(RECORD.read_text())
    RECORD.write_text(json.dumps({"version": 1, "texts": record["texts"], "recordings": {}}))


@pytest.mark.parametrize("earlier", [False, True])
def test_edits_follow_the_speech_to_another_name_folder_format_and_time(audio, earlier):
    edit_all()
    if earlier:
        as_release_0_5_0_left_it()
    samples, fs = soundfile.read(audio)
    audio.unlink()
    (copy := Path("corpus/old/lecture.ogg")).parent.mkdir()
    soundfile.write(copy, resample(0.4 * samples[round(1.237 * fs) :], fs, 16000), 16000)
    assert [*prepare().values()] == EDITED
    copy.rename("corpus/third.ogg")
    assert [*(texts := prepare()).values()] == EDITED
    assert {k: v for k, v in read_transcripts(TRANSCRIPTS)[0].items() if v} == texts


def test_what_release_0_5_0_lost_at_a_rename_is_deleted_again(audio):
    edit_all()
    as_release_0_5_0_left_it()
    shutil.rmtree("review")
    audio.rename("corpus/lecture.mp3")
    assert [*prepare().values()] == EDITED


def test_new_speech_loses_the_old_text_and_what_is_left_of_a_deletion_stays_out(audio, capsys):
    spans = edit_all()
    samples, fs = soundfile.read(audio)
    for span in spans:
        word = round((span.start * FRAME + 0.5) * fs) + np.arange(fs // 3)
        samples[word] = samples[word + fs]
    original = audio.rename("original")
    soundfile.write(changed := audio.with_suffix(".wav"), samples, fs)
    assert [*prepare().values()] == [t.replace(EDITED[4], HEARD[DOUBTFUL].text) for t in EDITED]
    assert "such as `He found a CAT.`" in capsys.readouterr().err
    changed.unlink()
    original.rename(audio)
    assert [*prepare().values()] == EDITED


def test_a_corrected_stretch_becomes_a_clip_where_a_copy_is_cut_otherwise(audio, monkeypatch):
    _, span = edit_all()
    soundfile.write(audio.with_suffix(".wav"), *soundfile.read(audio))
    audio.unlink()
    monkeypatch.setattr(pauses, "MARGIN", 16)
    (key,) = (key for key, text in prepare().items() if text == EDITED[4])
    assert Stretch.named(key).span == span
    assert [*reasons().values()].count("part of it is a clip that you corrected") == 1


def test_the_page_plays_the_doubtful_first_and_its_advice_brings_a_clip_back(browser):
    (deleted,) = (key for key, text in prepare().items() if text == SAID[1])
    edit(f"{deleted}.*", "")
    assert deleted not in prepare()
    browser.get(Path("review/index.html").absolute().as_uri())
    first = browser.find_element("css selector", "li")
    assert HEARD[DOUBTFUL].text in first.text
    audio = first.find_element("css selector", "audio")
    browser.execute_script("arguments[0].play()", audio)
    WebDriverWait(browser, 60).until(lambda _: audio.get_property("currentTime") > 0)
    start, end = map(int, first.get_attribute("id").split("-")[-2:])
    assert audio.get_property("duration") == pytest.approx((end - start) / 1000, abs=0.2)
    assert "another speaker" in browser.page_source

    line = browser.find_element("css selector", f"#{deleted} p").get_property("textContent")
    named = Path(browser.find_element("css selector", "p a").text)
    assert named == TRANSCRIPTS.absolute()
    named.write_text(named.read_text() + line)
    assert prepare()[deleted] == SAID[1]

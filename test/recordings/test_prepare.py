"""One long recording through its recipe, with the real VAD and a Whisper that reads a list."""

import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile
import stubs
import tiny
from selenium.webdriver.support.ui import WebDriverWait

from espnet_pgpt import InputError
from espnet_pgpt.cli.main import main
from espnet_pgpt.data.corpora.transcripts import Heard
from espnet_pgpt.data.tables import read_table
from espnet_pgpt.recordings import labelling
from espnet_pgpt.text.encoder import TextEncoder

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
    asked = SimpleNamespace(count=0, most=len(SAID))

    def hear(clips, *_):
        if asked.count + len(clips) > asked.most:
            raise KeyboardInterrupt
        asked.count += len(clips)
        return HEARD[asked.count - len(clips) : asked.count]

    monkeypatch.setattr(labelling, "load_whisper", lambda _: SimpleNamespace(hear=hear))
    return asked


@pytest.fixture
def recipe(tmp_path, talk, asked):
    (tmp_path / talk.name).write_bytes(talk.read_bytes())
    main(["new-recipe", str(tmp_path / "r"), "--data", str(tmp_path / talk.name)])
    options = {"corpus": tmp_path / talk.name, "pretrained": "starter", "inference_config": ""}
    return stubs.InProcess(tmp_path / "r", **options, stop_stage=1)


def texts(recipe):
    return dict(
        sorted(row for t in recipe.folder.glob("data/*/text") for row in read_table(t).items())
    )


def edit(recipe, old, new):
    path = recipe / "transcripts.txt"
    path.write_text(path.read_text().replace(old, new))


def kept(sentences):
    return [text for n, text in enumerate(sentences) if n not in (GUEST, INVENTED)]


def test_a_recording_is_cut_in_place_and_transcribing_resumes(recipe, asked, tmp_path):
    asked.most = labelling.BATCH
    with pytest.raises(KeyboardInterrupt):
        recipe.run()
    asked.most = len(SAID)
    recipe.run()
    assert list(texts(recipe).values()) == kept(heard.text for heard in HEARD)
    reasons = [reason.partition(":")[0] for reason in read_table(recipe / "data/filtered").values()]
    invented = "Whisper may have invented the words"
    assert reasons == ["music or noise", "another speaker", invented, "silence"]
    assert [*read_table(recipe / "data/dev/wav.scp").values()] == [str(tmp_path / "my talk.mp3")]

    (tmp_path / "unrelated.txt").write_text("Another file in the folder.")
    recipe.run()
    assert not recipe.jobs

    edit(recipe, "old ship", "OLD boat")
    (tmp_path / "my talk.TXT").write_text("A preface that nobody read.\n\n" + " ".join(SAID))
    recipe.run()
    assert [*texts(recipe).values()] == [t.replace("old ship", "OLD boat") for t in kept(SAID)]
    unread = [r for r in read_table(recipe / "data/filtered").values() if r.startswith("not read")]
    assert unread == ["not read: A preface that nobody read.", f"not read: {SAID[INVENTED]}"]

    (tmp_path / "my talk.TXT").write_text("The notes of some other show.")
    with pytest.raises(InputError, match="gave 1 usable clips"):
        recipe.run()


def test_a_correction_reaches_what_the_ar_trains_on(recipe):
    recipe.run()
    key, text = next(iter(read_table(recipe / "data/train/text").items()))
    guest = next(k for k, v in read_table(recipe / "data/filtered").items() if "speaker" in v)
    corrected = text.replace(text.split()[2], "zebra")
    edit(recipe, text, f"{corrected}\n{guest} {SAID[GUEST]}")
    edit(recipe, SAID[-1], "")
    brief = "--max_epoch 1 --num_iters_per_epoch 1 --batch_size 2"
    recipe.run(stop_stage=9, tokenizer_args=brief, ar_args=brief)
    assert guest in texts(recipe)
    assert SAID[-1] not in texts(recipe).values()

    config = tiny.read(recipe / "exp/ar/config.yaml")
    (table,) = (p for p, name, _ in config["train_data_path_and_name_and_type"] if name == "text")
    encoder = TextEncoder(**config["text"])
    trained = encoder.sounds_of(map(int, read_table(recipe / table)[key].split()))
    assert trained == encoder.sounds_of(encoder(corrected)) != encoder.sounds_of(encoder(text))


def test_the_page_plays_each_clip_and_has_the_doubtful_first(recipe, browser):
    recipe.run()
    browser.get((recipe / "review/index.html").as_uri())
    first = browser.find_element("css selector", "li")
    assert HEARD[DOUBTFUL].text in first.text
    audio = first.find_element("css selector", "audio")
    browser.execute_script("arguments[0].play()", audio)
    WebDriverWait(browser, 60).until(lambda _: audio.get_property("currentTime") > 0)
    start, end = map(int, first.get_attribute("id").split("-")[-2:])
    assert audio.get_property("duration") == pytest.approx((end - start) / 1000, abs=0.2)
    assert "another speaker" in browser.page_source

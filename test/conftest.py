import os
import shutil

import checkpoints
import hypothesis
import pytest
import soundfile
import stages
import tiny
import torch
from selenium import webdriver

from espnet_pgpt import ParallelGPT
from espnet_pgpt.data.audio import resample
from espnet_pgpt.frontend.extractor import FeatureExtractor
from espnet_pgpt.text import espeak

hypothesis.settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=40, database=None
)
hypothesis.settings.load_profile("seeded")
torch.set_num_threads(1)  # more only slow models this small
# Synthesis would turn oneDNN's caches off, for the tests that train too.
os.environ.update(ONEDNN_PRIMITIVE_CACHE_CAPACITY="1024", LRU_CACHE_CAPACITY="1024")


SLOW_FIXTURES = {"corpus", "starter", "browser", "real_speech"}
SLOW_FILES = {"test_recipes.py", "test_guard.py", "test_properties.py", "test_score.py"}


def pytest_collection_modifyitems(items):
    for item in items:
        if SLOW_FIXTURES & set(item.fixturenames) or item.path.name in SLOW_FILES:
            item.add_marker("slow")


@pytest.fixture(autouse=True)
def _seed():
    torch.manual_seed(0)


@pytest.fixture(scope="session")
def features(tmp_path_factory):
    """The paper's frontends, as a features.yaml."""
    torch.manual_seed(0)
    folder = tmp_path_factory.mktemp("pretrained")
    wav2vec2 = checkpoints.write_wav2vec2(folder / "wav2vec2")
    return {
        "mel": tiny.MEL,
        "semantic": {"type": "wav2vec2", "weights": wav2vec2, "layer": 2},
        "acoustic": {"type": "beats", "weights": checkpoints.write_beats(folder / "beats.pt")},
        "f0": {"type": "swiftf0"},
        "teacher": {"type": "campplus", "weights": checkpoints.write_campplus(folder / "cam.onnx")},
    }


@pytest.fixture(scope="session")
def extractor(features):
    return FeatureExtractor(**features)


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    return stages.prepare(tmp_path_factory.mktemp("corpus"))


@pytest.fixture(scope="session")
def pack(corpus, features, tmp_path_factory):
    """A pack's folder with every part, each trained for two steps."""
    exp = tmp_path_factory.mktemp("exp")
    return stages.train_all(corpus, features, exp, vocoder="train_vocoder.yaml")


@pytest.fixture(scope="session")
def model(pack):
    return ParallelGPT.from_pretrained(pack, "cpu")


@pytest.fixture(scope="session")
def starter():
    return ParallelGPT.from_pretrained(device="cpu")


@pytest.fixture
def browser(tmp_path):
    """Headless Chromium, which can reach nothing but loopback and hears `microphone.wav`."""
    chromium, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not chromium or not driver:
        pytest.skip("needs chromium and chromedriver")
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking"
    flags += " disable-component-update disable-sync disable-dev-shm-usage mute-audio"
    flags += " autoplay-policy=no-user-gesture-required window-size=1200,900"
    flags += " no-sandbox" * (os.geteuid() == 0)  # without which it refuses root
    flags += " use-fake-device-for-media-stream"
    microphone = f"use-file-for-fake-audio-capture={tmp_path / 'microphone.wav'}"
    rules = "host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    for flag in (*flags.split(), rules, microphone, f"user-data-dir={tmp_path / 'profile'}"):
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as opened:
        yield opened


@pytest.fixture(scope="session")
def reference(tmp_path_factory):
    path = tmp_path_factory.mktemp("reference") / "reference.wav"
    speech = espeak.synthesize("Hello there.", "en-us", 160, 50)
    soundfile.write(path, resample(speech, espeak.FS, 16000), 16000)
    return path


@pytest.fixture(scope="session")
def real_speech():
    path = tiny.ROOT.parent / "shared/speech"
    if not path.is_dir():
        pytest.skip("needs real speech in ../shared/speech")
    return path

import io
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor, as_completed

import av
import httpx
import numpy as np
import pytest
import soundfile
import tiny
from browsing import Page, served

from espnet_pgpt.data.audio import read_audio, resample
from espnet_pgpt.synthesis.outputs import SYNTHETIC
from espnet_pgpt.synthesis.speech import Speech
from espnet_pgpt.text import espeak
from espnet_pgpt.web import demo


@pytest.fixture
def url(starter):
    with served(demo.build_app(starter, 0)) as url:
        yield url


@pytest.fixture
def voice(tmp_path):
    """What the fake microphone hears."""
    speech = resample(espeak.synthesize("This is my voice.", "en-us", 150, 50), espeak.FS, 48000)
    soundfile.write(path := tmp_path / "microphone.wav", speech, 48000)
    return path


@pytest.fixture
def page(url, voice, browser):
    page = Page(browser)
    page.keep_blobs()
    browser.get(url)
    page.text("#languages")
    page.type("#text", "Good morning.")
    return page


def outcome(page):
    """Wait for Speak to end, and return what the page says."""
    page.wait(page.find("#speak").is_enabled)
    return page.find("#error").text or page.find("#status").text


def speak(page):
    page.press("#speak")
    return outcome(page)


def upload(page, where, path):
    page.find(f"{where} input").send_keys(str(path))
    page.wait(lambda: page.find(f"{where} .state").text == path.name)


def download(page):
    return soundfile.SoundFile(io.BytesIO(page.blob(page.find("#download").get_property("href"))))


def write_webm(path, source):
    with av.open(source) as original, av.open(path, "w") as container:
        stream = container.add_stream("libopus", 48000, layout="mono")
        for frame in (*original.decode(audio=0), None):
            container.mux(stream.encode(frame))
    return path


def test_from_an_upload_to_audio(page, url, starter, voice, tmp_path):
    assert page.text("#languages") == "English and Mandarin only."
    (broken := tmp_path / "<b>notes.wav").write_text("Not audio")
    upload(page, "#voice", broken)
    assert speak(page).startswith("<b>notes.wav cannot be read")

    upload(page, "#voice", webm := write_webm(tmp_path / "my <i>voice.webm", voice))
    assert speak(page) == "Spoken in the voice of: my <i>voice.webm"
    assert download(page).read() == pytest.approx(
        starter.say("Good morning.", webm).samples, abs=1e-4
    )
    assert download(page).comment == SYNTHETIC
    page.wait(lambda: page.find("#spectrogram").get_property("naturalWidth"))
    page.wait(lambda: page.find("#speech").get_property("currentTime"))
    assert page.text("#pictured") == "Mel spectrogram"

    page.type("#text", "<speak><b>Hi</b></speak>")
    assert "<b>" in speak(page)
    assert page.find("#output").is_displayed()
    assert page.text("#status") == "Spoken in the voice of: my <i>voice.webm"

    page.press("#convert")
    assert speak(page) == "Record or upload the speech to convert. Your last result is below."
    upload(page, "#source", voice)
    page.press("#voice .remove")
    assert speak(page) == "Spoken in the built-in voice"
    assert download(page).frames / starter.fs == pytest.approx(
        soundfile.info(voice).duration, abs=0.02
    )

    fetched = page.run("return performance.getEntriesByType('resource')")
    assert [r["name"] for r in fetched if not r["name"].startswith(url)] == []


def test_another_script_gets_a_short_message_with_no_flags(page):
    page.type("#text", "\n".join(f"Привет{'а' * (n % 7)}{'б' * (n // 7)} мир." for n in range(99)))
    assert "Cyrillic" in (message := speak(page))
    assert len(message) < 1000 and "--" not in message


def test_a_saved_voice_and_a_file_that_was_saved_again(page, starter, voice, tmp_path):
    assert ".voice" in page.find("#voice input").get_attribute("accept")
    starter.voice(voice).save(saved := tmp_path / "me.voice")
    upload(page, "#voice", saved)
    assert not page.find("#voice audio").is_displayed()
    assert speak(page) == "Spoken in the voice of: me.voice"
    expected = starter.say("Good morning.", saved).samples
    assert download(page).read() == pytest.approx(expected, abs=1e-4)
    saved.write_bytes(b"Saved again")
    assert speak(page).startswith("me.voice was changed or moved after you chose it. Upload it")
    upload(page, "#voice", saved)
    assert speak(page).startswith("me.voice is not a saved voice")


def test_the_microphone(page, starter, tmp_path):
    page.browser.set_permissions("microphone", "denied")
    page.press("#voice .record")
    assert page.text("#voice [role=alert]").startswith("The microphone is blocked.")

    page.browser.set_permissions("microphone", "granted")
    speak(page)
    page.run("speech.loop = true; return speech.play()")
    page.press("#voice .record")
    page.wait(lambda: page.find("#voice .record").text == "Stop")
    assert page.find("#speech").get_property("paused")
    page.run("speech.play().catch(() => {})")
    page.wait(lambda: page.find("#speech").get_property("paused"))
    assert not page.find("#voice [role=alert]").text
    time.sleep(3)
    assert speak(page) == "Spoken in the voice of: Your recording"  # with no press of Stop
    assert page.find("#voice .record").text == "Record"
    recording = tmp_path / "recording.webm"
    recording.write_bytes(page.blob(page.find("#voice audio").get_property("src")))
    assert len(read_audio(recording, 16000)) > 16000
    expected = starter.say("Good morning.", recording).samples
    assert download(page).read() == pytest.approx(expected, abs=1e-4)


def test_a_phone_shows_the_work_and_a_long_result(page, starter, monkeypatch):
    def stream(*_, **__):
        seen.wait(120)
        yield Speech(np.resize(tiny.sound(16000), 75 * starter.fs), starter.fs)

    seen = threading.Event()
    monkeypatch.setattr(starter, "stream", stream)
    page.use_phone()
    page.press("#speak")
    working = page.in_view("#working")
    seen.set()
    assert working
    assert outcome(page) == "Spoken in the built-in voice"
    assert page.in_view("#status") and page.in_view("#speech") and page.fits_phone()
    assert page.text("#pictured") == "Mel spectrogram of the first 60 of 75 seconds"
    assert download(page).frames == 75 * starter.fs


def test_an_upload_has_no_name_on_disk_that_a_kill_could_leave(url, starter, tmp_path, monkeypatch):
    def stream(text, voice, *_, **__):
        during.extend(tmp_path.iterdir())
        yield Speech(read_audio(voice, starter.fs, 1), starter.fs)

    during = []
    monkeypatch.setattr(starter, "stream", stream)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    soundfile.write(large := io.BytesIO(), np.resize(tiny.sound(16000), 2**21), 16000, format="WAV")
    answer = httpx.post(f"{url}say", files={"voice": ("me.wav", large.getvalue())}, timeout=120)
    assert (answer.json()["voice"], answer.json()["seconds"]) == ("me.wav", 1)
    assert during == list(tmp_path.iterdir()) == []


def test_every_request_waits_its_turn_and_one_too_many_is_refused(url, starter, monkeypatch):
    def stream(*_, **__):
        running.append(None)
        release.wait(120)
        together.append(len(running))
        running.pop()
        yield Speech(tiny.sound(1600), starter.fs)

    running, together, release, statuses = [], [], threading.Event(), []
    monkeypatch.setattr(starter, "stream", stream)
    with httpx.Client(timeout=120) as client, ThreadPoolExecutor(demo.MAX_JOBS + 1) as pool:
        posts = [pool.submit(client.post, f"{url}say") for _ in range(demo.MAX_JOBS + 1)]
        for post in as_completed(posts):
            statuses.append(post.result().status_code)
            release.set()
    assert statuses == [503] + [200] * demo.MAX_JOBS
    assert together == [1] * demo.MAX_JOBS


def test_cancel_stops_the_work(page, starter, monkeypatch):
    def stream(*_, **__):
        try:
            for _ in range(3000):
                time.sleep(0.02)
                spoken.append(None)
                yield Speech(tiny.sound(160), starter.fs)
        finally:
            ended.set()

    spoken, ended = [], threading.Event()
    monkeypatch.setattr(starter, "stream", stream)
    page.press("#speak")
    page.wait(lambda: spoken)
    page.press("#cancel")
    assert outcome(page) == "Cancelled."
    assert ended.wait(120) and len(spoken) < 3000
    assert not page.find("#cancel").is_displayed()


def test_limits(url, voice, monkeypatch):
    monkeypatch.setattr(demo, "MAX_MINUTES", 0)
    with httpx.Client(base_url=url, timeout=120) as client:
        answer = client.post("say", data={"text": "a" * (demo.MAX_CHARACTERS + 1)})
        assert answer.status_code == 413 and "pgpt say" in answer.text
        answer = client.post("convert", files={"source": ("long.wav", voice.read_bytes())})
        assert answer.json()["detail"].startswith("long.wav lasts over")
        assert client.post("say", data={"text": "Hi", "speed": 9}).status_code == 400


def test_only_its_own_page_may_use_it(url):
    def allowed(host, origin, **more):
        headers = {"Host": host, "Origin": origin} | more
        return httpx.post(f"{url}convert", headers=headers, timeout=120).status_code != 403

    assert allowed("localhost:7860", "http://localhost:7860")
    assert allowed("127.0.0.1", "https://proxy.test", **{"Sec-Fetch-Site": "same-origin"})
    assert not allowed("localhost:7860", "http://localhost:8000")
    assert not allowed("localhost:7860", "null")
    assert not allowed("rebound.test:7860", "http://rebound.test:7860")

import io
import urllib.request

import pytest
import soundfile
from selenium.webdriver.support.wait import WebDriverWait

from espnet_pgpt.text import espeak
from espnet_pgpt.web.demo import launch


@pytest.fixture
def page(starter, browser, tmp_path, monkeypatch):
    monkeypatch.setenv("GRADIO_TEMP_DIR", str(tmp_path / "gradio"))
    page = launch(starter, 0, "127.0.0.1", None, wait=False)
    browser.get(page.local_url)
    yield page
    browser.get("about:blank")
    page.close()


def test_from_an_upload_to_audio(page, starter, browser, tmp_path):
    def wait(condition):
        return WebDriverWait(browser, 90, 0.2).until(lambda _: condition())

    def find(selector):
        return wait(lambda: browser.find_elements("css selector", selector))[0]

    def upload(where):
        find(f"{where} input[type=file]").send_keys(str(voice))
        find(f"{where} [data-testid^=waveform]")

    def speak(text):
        find("#text textarea").clear()
        find("#text textarea").send_keys(text)
        find("#speak").click()

    def result(unlike=None):
        links = "return document.querySelector('#speech a[download]')?.href"
        link = wait(lambda: (found := browser.execute_script(links)) != unlike and found)
        return link, soundfile.read(io.BytesIO(urllib.request.urlopen(link).read()))[0]

    voice = tmp_path / "my voice.flac"
    soundfile.write(voice, espeak.synthesize("This is my voice.", "en-us", 150, 50), espeak.FS)
    upload("#voice")
    speak("Good morning.")
    link, samples = result()
    assert samples == pytest.approx(starter.say("Good morning.", voice).samples, abs=2e-3)
    wait(lambda: find("#spectrogram img").get_property("naturalWidth"))

    speak("<speak><b>Hi</b></speak>")
    assert wait(lambda: "<b>" in find(".toast-body").text)

    browser.find_element("xpath", "//button[@role='tab'][contains(., 'Convert')]").click()
    upload("#source")
    browser.execute_script("arguments[0].click()", find("#convert"))
    assert len(result(link)[1]) / starter.fs == pytest.approx(
        soundfile.info(voice).duration, abs=0.02
    )

    fetched = browser.execute_script("return performance.getEntriesByType('resource')")
    assert page.local_url.startswith("http://127.0.0.1:")
    assert [r["name"] for r in fetched if not r["name"].startswith(page.local_url)] == []

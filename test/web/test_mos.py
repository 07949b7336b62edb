import io
import json
import re
import sqlite3
import subprocess
import sys
from collections import Counter
from contextlib import closing, contextmanager
from pathlib import Path

import httpx
import numpy as np
import pytest
import soundfile
from browsing import Page, served

from espnet_pgpt.cli.main import main
from espnet_pgpt.web.mos import clips, store
from espnet_pgpt.web.mos.server import build_app
from espnet_pgpt.web.mos.store import ListeningTest

TONES = {"ours": 300, "theirs": 500, "recordings": 700, "prompts": 900}
SYSTEMS = list(TONES)[:3]
STEP = 50
"""A system's tone is so many Hz higher for each sentence."""


@pytest.fixture
def new(tmp_path):
    """Make a test of three sentences, from files whose rate, level and tags name their system."""
    for (name, tone), fs in zip(TONES.items(), (16000, 22050, 44100, 8000), strict=True):
        (tmp_path / name).mkdir()
        for row in range(3):
            times = np.arange(int(0.3 * fs)) / fs
            with soundfile.SoundFile(tmp_path / f"{name}/utt{row}.wav", "w", fs, 1) as file:
                file.comment = name
                file.write(tone / 1000 * np.sin(2 * np.pi * (tone + STEP * row) * times))
    rows = (f"utt{n}||prompts/utt{n}.wav|Hello|recordings/utt{n}.wav\n" for n in range(3))
    (tmp_path / "list").write_text("".join(rows))

    def new(*options, name="my test?.mos"):
        inputs = [str(tmp_path / name) for name in ("list", "ours", "theirs")]
        main(["mos", "new", *inputs, "-o", str(tmp_path / name), *options])
        return ListeningTest(tmp_path / name)

    return new


def hear(flac):
    """Return a clip's folder and row."""
    samples, fs = soundfile.read(io.BytesIO(flac))
    pitch = np.abs(np.fft.rfft(samples, fs)).argmax()
    name = max((name for name in TONES if TONES[name] < pitch + 10), key=TONES.get)
    return name, round((pitch - TONES[name]) / STEP)


@contextmanager
def killed_after(test, port=0):
    command = [sys.executable, "-c", "from espnet_pgpt.cli.main import main; main()"]
    command += ["mos", "serve", test.path, "--port", str(port)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().split()[-1]
        finally:
            server.kill()


def test_from_the_first_clip_to_the_table(new, browser, capsys):
    """A simulated listener rates by the tone that the page plays, through a reload and a kill."""
    scores = {"mos": dict(zip(SYSTEMS, (4, 2, 5), strict=True))}
    scores["smos"] = dict(zip(SYSTEMS, (3, 1, 4), strict=True))
    test, page = new("--sentences", "2"), Page(browser)

    def choose(trial):
        page.wait(lambda: page.find("#count").text == f"Clip {trial} of 12")
        system, row = hear(page.blob(page.find("#clip").get_property("src")))
        scale = "mos" if "natural" in page.text("#question") else "smos"
        if scale == "smos":
            assert hear(page.blob(page.find("#prompt").get_property("src"))) == ("prompts", row)
        page.press(f"[value='{scores[scale][system]}']")
        assert page.find("#clip").get_property("ended") and page.fits_phone()
        shown = browser.page_source + page.run("return JSON.stringify(performance.getEntries())")
        assert not re.search(r"\b(ours|theirs|recordings|utt\d)", shown)

    def rate(*trials):
        for trial in trials:
            choose(trial)
            page.press("#next")

    page.keep_blobs()
    page.use_phone()
    with killed_after(test) as link:
        browser.get(link)
        page.type("#name", "<b>A|B\x1b")
        page.press("#start")
        rate(1, 2)
        choose(3)
        browser.refresh()
        page.wait(lambda: page.find("#returning").text)
        page.press("#returning button")
        rate(3, 4)
        choose(5)
    page.press("#next")
    assert "did not answer" in page.text("#error")
    assert len(test.ratings()) == 4
    with killed_after(test, httpx.URL(link).port) as again:
        assert again == link
        page.press("#next")
        rate(*range(6, 13))
        assert page.text("#listener") == "1"
        page.press("#thanks button")
        page.press("#start")
        page.wait(lambda: page.find("#next").is_displayed() and page.find("#next").is_enabled())
        page.find("body").send_keys("3")
        browser.switch_to.active_element.send_keys("\n")
        page.wait(lambda: page.find("#count").text == "Clip 2 of 12")

    assert test.ratings()[-1][::4] == (2, 3)
    capsys.readouterr()
    main(["mos", "table", str(test.path), "--exclude", "2"])
    printed = capsys.readouterr().out
    assert "| ours | 4.00 | 3.00 | 4 | 1 | 2 | 0 |\n| theirs | 2.00 | 1.00 |" in printed
    assert "| ours | recordings | -1.00 | -1.00 |" in printed
    assert r"| 1 | \<b>A\|B | 12/12 |" in printed
    assert "| 2 |  | 1/12 | 0 | no |" in printed


@pytest.fixture
def begun(new, browser):
    """Yield a test of one sentence, and its page at the first listener's first clip."""
    test, page = new("--sentences", "1"), Page(browser)
    with served(build_app(test)) as url:
        browser.get(f"{url}{test.key}/")
        page.press("#start")
        page.text("#count")
        yield test, page


def give(page, score, then):
    page.press(f"[value='{score}']")
    page.press("#next")
    page.wait(lambda: page.find("#count").text == f"Clip {then} of 6")


def test_the_next_person_at_a_browser_is_asked_who_they_are(begun):
    test, page = begun
    give(page, 5, then=2)
    page.browser.refresh()
    assert page.text("#returning") == "Go on as listener 1, from clip 2 of 6"
    assert not page.find("#trial").is_displayed()
    page.press("#start")
    give(page, 1, then=2)
    page.press("#leave")
    page.wait(lambda: "listener 2" in page.find("#returning").text)
    page.press("#returning button")
    give(page, 4, then=3)
    assert sorted(rating[::4] for rating in test.ratings()) == [(1, 4), (1, 5), (2, 1)]


def test_smos_waits_until_the_whole_reference_is_heard(begun):
    _, page = begun
    page.run("""
        const [prompt, clip] = document.querySelectorAll("audio");
        window.ends = [];
        for (const audio of [prompt, clip])
            audio.addEventListener("ended", () => ends.push([audio.id, scores.disabled]));
        prompt.addEventListener("playing", () => setTimeout(() => {
            ends.length = 0;
            document.getElementById("play-clip").click();
        }, 50), { once: true });
        prompt.defaultPlaybackRate = 0.25;""")
    for trial in (2, 3, 4):
        give(page, 3, then=trial)
    page.wait(page.find("#next").is_enabled)
    assert page.run("return ends") == [["clip", True], ["prompt", False]]


def test_a_rating_changed_after_a_lost_answer_counts(begun):
    test, page = begun
    page.run("""
        const sending = fetch;
        window.fetch = (...request) => {
            window.fetch = sending;
            return sending(...request).then(() => Promise.reject(TypeError()));
        };""")
    page.press("[value='5']")
    page.press("#next")
    assert "did not answer" in page.text("#error")
    assert test.ratings()[0][4] == 5
    give(page, 2, then=2)
    assert [rating[4] for rating in test.ratings()] == [2]


def test_only_the_sound_tells_the_systems_apart(new):
    test, seen, heard = new(), set(), Counter()
    with served(build_app(test)) as url, httpx.Client(base_url=f"{url}{test.key}/") as client:
        token = client.post("listeners", json={"name": ""}).json()
        for trial in range(1, test.trials + 1):
            answer = client.get(f"listeners/{token}/{trial}/clip")
            heard[hear(answer.content)] += 1
            clip = soundfile.SoundFile(io.BytesIO(answer.content))
            level = round(10 * np.log10(np.square(clip.read(14000)).mean()))
            headers = {
                k: v for k, v in answer.headers.items() if k not in ("date", "content-length")
            }
            seen.add((level, clip.samplerate, str(clip.copy_metadata()), str(headers)))
    assert heard == {(system, row): 2 for system in SYSTEMS for row in range(3)}
    [(level, _, tags, _)] = seen
    assert level == clips.SPEECH_LEVEL and "synthetic" in tags


def test_listeners_share_the_sentences_evenly_and_each_has_an_order(new, capsys):
    test = new("--per-listener", "2")
    for listener in range(1, 7):
        test.enrol("")
        for trial in range(1, test.trials + 1):
            test.rate(listener, trial, 1 + (listener + trial) % 5)
    capsys.readouterr()
    main(["mos", "table", str(test.path), "--json"])
    found = json.loads(capsys.readouterr().out)
    ratings = [tuple(rating.values()) for rating in found["ratings"]]
    assert list(Counter(rating[1:4] for rating in ratings).values()) == [4] * 18
    orders = {tuple(r[1:3] for r in ratings if r[0] == listener) for listener in range(1, 7)}
    assert len(orders) > 3
    assert {tuple(scale for scale, _ in order) for order in orders} == {
        ("mos",) * 6 + ("smos",) * 6
    }
    ours = [rating[4] for rating in ratings if rating[1:3] == ("mos", "ours")]
    assert found["systems"]["ours"]["mos"]["value"] == pytest.approx(np.mean(ours))
    assert found["systems"]["ours"]["mos"]["margin"] is not None


def test_the_server_takes_only_what_the_page_would_send(new, monkeypatch):
    monkeypatch.setattr(store, "MAX_LISTENERS", 1)
    test = new()
    with served(build_app(test)) as url, httpx.Client(base_url=f"{url}{test.key}/") as client:
        assert {client.get(url + path).status_code for path in ("", "static/mos.js", "docs")} == {
            404
        }
        assert client.post(f"{url}listeners", json={"name": ""}).status_code == 404
        assert client.post("listeners", json={"name": "a" * 5000}).status_code == 413
        token = client.post("listeners", json={"name": ""}).json()
        assert client.post("listeners", json={"name": ""}).status_code == 403
        assert client.put("listeners/1/1", json={"score": 3}).status_code == 404
        for trial, score in (1, 0), (1, 6), (1, 2.5), (1, True), (0, 3), (19, 3):
            assert (
                client.put(f"listeners/{token}/{trial}", json={"score": score}).status_code == 422
            )
        for score in 4, 2:
            assert client.put(f"listeners/{token}/1", json={"score": score}).is_success
    assert [rating[4] for rating in test.ratings()] == [2]
    assert len(test.listeners()) == 1
    assert test.path.stat().st_mode & 0o077 == 0


def test_a_missing_clip_is_never_passed_over_in_silence(new, tmp_path):
    soundfile.write(tmp_path / "theirs/utt1.wav", np.zeros(1600), 16000)
    before = set(tmp_path.iterdir())
    with pytest.raises(SystemExit, match=r"theirs has no clip of utt1.*silent.*--skip-missing"):
        new()
    assert set(tmp_path.iterdir()) == before
    test = new("--skip-missing")
    assert sorted(test.sentences) == ["utt0", "utt2"]
    assert test.missing == {"ours": 0, "theirs": 1, "recordings": 0}


def test_a_test_is_never_replaced_and_no_other_file_opens_as_one(new, tmp_path):
    test = new()
    with pytest.raises(SystemExit, match="may hold ratings"):
        new()
    with pytest.raises(SystemExit, match="no ratings"):
        main(["mos", "table", str(test.path)])
    with pytest.raises(SystemExit, match="no listener 3"):
        main(["mos", "table", str(test.path), "--exclude", "3"])
    with closing(sqlite3.connect(test.path)) as file, file:
        file.execute("UPDATE test SET pgpt_format = 99")
    for name, cause in (test.path.name, "format 99"), ("list", "cannot be read"), ("x", "no such"):
        with pytest.raises(SystemExit, match=cause):
            main(["mos", "serve", str(tmp_path / name)])


def test_a_half_done_test_of_format_1_goes_on(tmp_path):
    with closing(sqlite3.connect(tmp_path / "old.mos")) as file:
        file.executescript(Path(__file__).with_name("mos_format1.sql").read_text())
    test = ListeningTest(tmp_path / "old.mos")
    assert (test.key, test.listener("token"), test.next_trial(1)) == ("key", 1, (2, "smos"))
    assert test.audio(1, 2) == {"clip": b"clip", "prompt": b"prompt"}
    test.rate(1, 2, 5)
    assert test.ratings() == [(1, "mos", "ours", "a", 4), (1, "smos", "ours", "a", 5)]
    assert test.next_trial(test.listener(test.enrol(""))) == (1, "mos")

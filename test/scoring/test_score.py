import json
import re
import shutil
import sys
from pathlib import Path
from types import SimpleNamespace

import checkpoints
import numpy as np
import pytest
import soundfile
import tiny
import torch
from selenium.webdriver.support.wait import WebDriverWait

from espnet_pgpt import InputError
from espnet_pgpt.cli.main import main
from espnet_pgpt.data.lists import Row, read_list, write_list
from espnet_pgpt.data.tables import Utterance, write_data_dir
from espnet_pgpt.frontend.campplus import CamPlusPlus
from espnet_pgpt.recordings.recognizer import Whisper
from espnet_pgpt.scoring import cache, metrics, wavlm
from espnet_pgpt.scoring.page import write_page
from espnet_pgpt.scoring.protocol import Protocol
from espnet_pgpt.scoring.results import Result, Scorer
from espnet_pgpt.scoring.summary import summarize
from espnet_pgpt.text import espeak

QUICK = ["--whisper", "openai/whisper-tiny", "--json"]
TEXTS = {"good": "The children played in the garden.", "<i>bad": "Bring me <b>seven</b> apples."}


def test_recordings_beat_swapped_ones(real_speech, tmp_path, capsys):
    rows = read_list(real_speech / "eval/meta.lst")[0:4:3]  # a man and a woman
    write_list(tmp_path / "list", rows)
    folders = [tmp_path / name for name in ("swapped", "empty")]
    for folder in folders:
        folder.mkdir()
    for row, other in zip(rows, rows[::-1], strict=True):
        shutil.copy(other.recording, row.output(folders[0]))
    main(["score", str(tmp_path / "list"), *map(str, folders), *QUICK])
    found = json.loads(capsys.readouterr().out)
    true, swapped, empty = (found[name] for name in ("recordings", "swapped", "empty"))
    assert true["wer"] < 30 < 80 < swapped["wer"]
    assert true["sim"] > 0.75 > swapped["sim"]
    assert true["sim_others"] == pytest.approx(swapped["sim"])
    assert true["dnsmos"] > 2.5
    assert true["distill_mos"] > 3.5 > 1 == empty["distill_mos"]
    assert (empty["wer"], empty["dnsmos"], empty["missing"]) == (100, 1, 2)
    assert swapped["minus"]["recordings"]["wer"] == pytest.approx(swapped["wer"] - true["wer"])


@pytest.fixture(scope="module")
def scored(tmp_path_factory):
    """A system that says the first text for both, and a way to score it again."""
    folder = tmp_path_factory.mktemp("scored")
    for key in TEXTS:
        speech = espeak.synthesize(TEXTS["good"], "en-us", 140, 50)
        soundfile.write(folder / f"{key}.wav", speech, espeak.FS)
    rows = (f"{key}||good.wav|{text}|{key}-true.wav\n" for key, text in TEXTS.items())
    (folder / "list").write_text("".join(rows))
    command = ["score", str(folder / "list"), f"<u>ours={folder}", "--no-dnsmos", *QUICK]
    command += ["-o", str(folder / "out")]
    main(command)
    return folder / "out", command


def test_a_second_run_scores_nothing_twice(scored, monkeypatch, capsys):
    output, command = scored
    first = (output / "RESULTS.md").read_text()
    with (output / cache.STORE).open("a") as store:
        store.write('\n["cut short by a ki')
    monkeypatch.setattr(metrics.Metrics, "transcribe", None)
    main(command)
    assert json.loads(capsys.readouterr().out)["recordings"]["missing"] == 2
    assert (output / "RESULTS.md").read_text() == first
    assert "| distill_mos |" in first
    assert "| system | Snt | Wrd | Corr |" in first


@pytest.fixture
def again(scored, tmp_path, monkeypatch):
    """A copy of the report, and a way to score into it with the same audio."""
    output = shutil.copytree(scored[0], tmp_path / "out")
    monkeypatch.setattr(metrics.Metrics, "transcribe", None)
    return output, lambda: main([*scored[1][:-1], str(output)])


@pytest.mark.parametrize("name", ["RESULTS.md", "rows.json", "listen.html"])
def test_a_report_that_was_edited_is_not_replaced(again, name):
    output, run = again
    (output / name).write_text(edited := (output / name).read_text() + "My notes")
    with pytest.raises(SystemExit, match=f"Will not replace .*{name}"):
        run()
    assert (output / name).read_text() == edited


def test_a_clips_name_on_the_page_always_means_the_same_audio(reference, tmp_path):
    def write(samples):
        soundfile.write(clip := tmp_path / "a.wav", samples, 16000)
        results = {"ours": [Result("a", 1, 0, missing=False)]}
        rows = [Row("a", "", reference, "Hi")]
        write_page(tmp_path, rows, {"ours": [clip]}, results, summarize(results))
        return re.findall(r'src="(.+?)"', (tmp_path / "listen.html").read_text())

    first = write(tiny.sound(8000))
    (notes := tmp_path / "listen_files/notes.txt").write_text("Mine")
    second = write(tiny.sound(9000))
    assert [one == other for one, other in zip(first, second, strict=True)] == [1, 1, 0, 0]
    assert set(notes.parent.iterdir()) == {notes, *(tmp_path / name for name in second)}


def test_the_page_plays_and_shows_markup_as_text(scored, browser):
    browser.get((scored[0] / "listen.html").as_uri())
    headings = [heading.text for heading in browser.find_elements("tag name", "h2")]
    assert headings == [f"{text} {key}" for key, text in reversed(TEXTS.items())]
    assert not browser.find_elements("css selector", "b, i, u")
    assert "apples" in [word.text for word in browser.find_elements("tag name", "del")]
    players = browser.find_elements("tag name", "audio")
    assert len(players) == 4
    assert re.search(r"Distill-MOS [1-4]\.\d\d", browser.find_element("tag name", "section").text)
    for player in players:
        browser.execute_script("arguments[0].scrollIntoView(); arguments[0].play()", player)
        WebDriverWait(browser, 60, 0.1).until(lambda _, p=player: p.get_property("currentTime"))
    widths = "return [...document.images].every(image => image.naturalWidth > 50)"
    WebDriverWait(browser, 60, 0.1).until(lambda _: browser.execute_script(widths))


def test_a_wespeaker_model_compares_with_the_prompt_the_target_and_other_speakers(tmp_path):
    model = checkpoints.write_campplus(tmp_path / "model.onnx", size=64)
    protocol = Protocol("openai/whisper-tiny", speaker_model=model, distill_mos=False, dnsmos=False)
    judge = metrics.Metrics(protocol, torch.device("cpu"))
    judge.transcribe = lambda clips, _: ["Hi"] * len(clips)
    for name, voice in ("a", "en-us"), ("b", "en-us+f3"):
        soundfile.write(
            tmp_path / f"{name}.wav", espeak.synthesize("Hi", voice, 140, 50), espeak.FS
        )
    a, b = tmp_path / "a.wav", tmp_path / "b.wav"
    rows = [Row("1", "", a, "Hi", b), Row("2", "", a, "Hi", tmp_path / "absent.wav")]
    first, second = Scorer(rows, cache.ScoreCache(judge))("ours", [b, a])
    onnx = CamPlusPlus(model)
    vectors = (onnx(torch.from_numpy(cache.read_speech(path))) for path in (a, b))
    assert first.sim == pytest.approx(float(torch.cosine_similarity(*vectors)), abs=1e-5)
    assert first.sim < 0.999 < first.sim_target
    assert second.sim_target is None
    assert summarize({"ours": [first, second]})["ours"]["sim_target"] == first.sim_target


@pytest.mark.parametrize(("speakers", "expected"), [("aaab", [0, 0, 0, 0]), ("aa", [None, None])])
def test_sim_others_leaves_out_the_speakers_own_prompts(speakers, expected, monkeypatch):
    monkeypatch.setattr(Scorer, "embed", lambda _, path: np.eye(2)["ab".index(path.name[0])])
    judge = SimpleNamespace(protocol=Protocol(), predictors={}, words=lambda text, _: text.split())
    rows = [Row(str(n), "", Path(f"{speaker}{n}"), "Hi") for n, speaker in enumerate(speakers)]
    scorer = Scorer(rows, SimpleNamespace(metrics=judge))
    found = [scorer.result(row, cache.Scores("Hi", scorer.embed(row.prompt))) for row in rows]
    assert [result.sim_others for result in found] == expected


def test_a_missing_file_has_every_tone_wrong(monkeypatch):
    monkeypatch.setattr(Scorer, "embed", lambda *_: np.ones(1))
    judge = SimpleNamespace(protocol=Protocol(), predictors={}, words=lambda text, _: [*text])
    scorer = Scorer([row := Row("a", "", Path("a"), "你好")], SimpleNamespace(metrics=judge))
    found = summarize({"ours": [scorer.result(row, None)]})["ours"]
    assert (found["cer"], found["wrong_tones"], found["sim"]) == (100, 100, 0)


def test_every_word_counts_and_no_punctuation_does():
    whisper = Whisper("openai/whisper-tiny", torch.device("cpu"))
    cases = {
        "It’s 2, isn’t it?": "it is 2 is not it",
        "She left (for good) [they say] <today>.": "she left for good they say today",
        "Well... I mean...no… wait . . . yes...": "well i mean no wait yes",
        "Wait...5 more, at $2.50 or 3%. Really?...": "wait 5 more at $2.50 or 3% really",
        "... — % $": "",
    }
    assert {text: " ".join(whisper.words(text)) for text in cases} == cases


def test_distill_mos_is_the_packages_own_and_prints_nothing(capsys):
    from distillmos import ConvTransformerSQAModel

    predict = metrics.load_distill_mos(torch.device("cpu"))
    assert not capsys.readouterr().out
    speech = torch.as_tensor(tiny.sound(9 * 16000), dtype=torch.float32)  # three windows
    with torch.no_grad():
        expected = float(ConvTransformerSQAModel().eval()(speech[None]))
    assert predict(speech.numpy()) == pytest.approx(expected, abs=1e-4)


def test_utmos_wants_every_weight(monkeypatch, reference):
    from utmos_pytorch.utmos_torch import UTMOSModel

    weights = UTMOSModel().state_dict()
    monkeypatch.setattr(metrics, "read_weights", lambda _: weights)  # the file is 400 MB
    rate = metrics.load_utmos(str(reference), torch.device("cpu"))
    samples = soundfile.read(reference, dtype="float32")[0]
    assert 1 < rate(samples[:100]) != rate(samples) == rate(samples) < 5
    weights.popitem()
    with pytest.raises(InputError, match="do not fit"):
        metrics.load_utmos(str(reference), torch.device("cpu"))


def test_a_swap_has_the_words_of_the_semantic_tokens(tmp_path, capsys):
    texts = {"low": "We walked down to the river.", "high": "Please open the window now."}
    utterances = []
    for (speaker, text), voice in zip(texts.items(), ("en-us", "en-us+f3"), strict=True):
        for speed in (130, 150):
            path = tmp_path / f"{speaker}{speed}.wav"
            soundfile.write(path, espeak.synthesize(text, voice, speed, 50), espeak.FS)
            utterances.append(Utterance(path.stem, speaker, text, path))
    write_data_dir(tmp_path, utterances)
    main(["disentangle", str(tmp_path), "-o", str(tmp_path / "out"), *QUICK])
    probes, swaps = json.loads(capsys.readouterr().out).values()
    assert probes["semantic stream"]["phoneme"] > 2 * probes["speaker vector"]["phoneme"]
    assert swaps["converted"]["wer_a"] < swaps["converted"]["wer_b"] - 30
    assert swaps["converted"]["sim_b"] > swaps["b_acoustic"]["sim_b"]


def test_the_seed_tts_protocol_has_its_own_metrics_and_counting(
    scored, tmp_path, monkeypatch, capsys
):
    small = {"encoder_layers": 2, "encoder_embed_dim": 64, "encoder_ffn_embed_dim": 32}
    monkeypatch.setattr(wavlm, "LARGE", wavlm.LARGE | small)
    weights = checkpoints.write_wavlm_ecapa(tmp_path / "wavlm.pth", wavlm.LARGE)
    paraformer = SimpleNamespace(generate=lambda input: [{"text": "你 好 嗎"}])
    monkeypatch.setitem(sys.modules, "funasr", SimpleNamespace(AutoModel=lambda **_: paraformer))
    folder = scored[0].parent
    (tmp_path / "list").write_text("good||good.wav|你好吗？\n<i>bad||good.wav|你\n")
    options = ["--root", str(folder), "--protocol", "seed-tts", "--wavlm", weights, "--no-dnsmos"]
    main(["score", str(tmp_path / "list"), f"ours={folder}", *options, *QUICK])
    found = json.loads(capsys.readouterr().out)["ours"]
    assert found["cer"] == (0 + 200) / 2
    assert found["sim"] == pytest.approx(1, abs=0.01)

"""The bundled model, with the real wav2vec 2.0."""

import copy
import os
import pickle
import re
import shlex
from dataclasses import replace

import numpy as np
import pytest
import soundfile
import tiny
import torch
from scipy.signal import butter, sosfiltfilt
from torchaudio.functional import edit_distance

from espnet_pgpt import InputError, ParallelGPT, Tokens
from espnet_pgpt.cli.main import main
from espnet_pgpt.constants import FRAME_RATE
from espnet_pgpt.data.audio import read_audio
from espnet_pgpt.frontend.campplus import CamPlusPlus
from espnet_pgpt.frontend.f0 import contour, track
from espnet_pgpt.recordings.recognizer import Whisper
from espnet_pgpt.scoring.words import characters
from espnet_pgpt.synthesis.loading import load
from espnet_pgpt.synthesis.speaking import generate_top, plan
from espnet_pgpt.text import espeak

TEXT = "Good morning, and welcome. We will walk down to the river."


def reference(pitch):
    return espeak.synthesize("This is how my voice sounds.", "en-us", 160, pitch), espeak.FS


def median_pitch(speech):
    return float(contour(tiny.narrow(speech)).median())


def test_it_fits_in_the_package():
    files = (tiny.ROOT / "espnet_pgpt").glob("starter*/**/*")
    assert 1e6 < sum(file.stat().st_size for file in files) < 50e6


def test_the_built_in_voice_is_understood_also_when_converted(starter):
    speech = starter.say(TEXT)
    converted = starter.convert((speech.samples, speech.fs))
    whisper = Whisper("openai/whisper-base", torch.device("cpu"))
    for heard in whisper.transcribe(
        [tiny.narrow(own).numpy() for own in (speech, converted)], "en"
    ):
        assert edit_distance(whisper.words(TEXT), whisper.words(heard)) <= 2, heard


def test_it_speaks_mandarin_in_an_english_voice(starter):
    text = "今天天气很好，我们一起去公园散步。"
    whisper = Whisper("openai/whisper-small", torch.device("cpu"))
    (heard,) = whisper.transcribe([tiny.narrow(starter.say(text)).numpy()], "zh")
    assert edit_distance(characters(text), characters(heard)) <= 1, heard


@pytest.mark.parametrize(("text", "has_tones"), [("我们一起去公园。", True), ("We all go.", False)])
def test_the_seed_moves_the_f0_less_where_it_holds_tones(starter, text, has_tones):
    def stray(**settings):
        contours = [starter.plan(text, seed=seed, **settings)[0].f0 for seed in range(4)]
        return np.log2(contours).std(0).mean()

    assert (stray() < 0.6 * stray(tone_spread=1.0)) == has_tones


def test_conversion_can_keep_the_sources_intonation(starter):
    (plan,) = starter.plan("We all know where we are, and all is well.")
    plan.f0 = 120 * 2 ** (np.sin(np.arange(len(plan.f0)) / 12) / 3)
    source, voice = starter.say(plan).samples, starter.voice(reference(80))
    for keeps in (False, True):
        converted = starter.convert((source, starter.fs), voice, keep_intonation=keeps)
        f0, voiced = track(tiny.narrow(converted))
        assert (np.corrcoef(f0[voiced], plan.f0[voiced])[0, 1] > 0.9) == keeps
        assert float(f0[voiced].median()) == pytest.approx(float(voice.register), rel=0.1)


def test_the_aligner_finds_the_words_of_a_recording_and_refuses_others(starter):
    speech = starter.say(TEXT)
    found = starter.align((speech.samples, speech.fs), TEXT)
    assert [word.text for word in found] == [word.text for word in speech.words]
    errors = np.subtract([word[1:] for word in found], [word[1:] for word in speech.words])
    assert np.abs(errors).mean() < 0.03
    with pytest.raises(InputError, match="does not match"):
        starter.align((speech.samples, speech.fs), "She sells fresh fish by the church each day.")


def test_a_ready_voice_needs_no_frozen_model(starter, tmp_path, monkeypatch):
    def offline(_):
        raise InputError("It cannot be downloaded.")

    starter.voice(reference(50)).save(saved := tmp_path / "me.voice")
    monkeypatch.setattr("espnet_pgpt.frontend.wav2vec2.find_folder", offline)
    state, model = torch.get_rng_state(), ParallelGPT.from_pretrained(device="cpu")
    for ref in (None, saved):
        np.testing.assert_array_equal(
            model.say("Hi.", ref).samples, starter.say("Hi.", ref).samples
        )
    with pytest.raises(InputError, match="cannot be downloaded"):
        model.voice(reference(50))
    monkeypatch.undo()
    assert model.voice(reference(50)).space == starter.voice(saved).space
    assert torch.equal(torch.get_rng_state(), state)


def test_loading_bounds_the_kernel_caches_unless_they_are_set(starter, monkeypatch):
    monkeypatch.setattr(os, "environ", {"LRU_CACHE_CAPACITY": "8"})
    ParallelGPT.from_pretrained(device="cpu")
    assert os.environ["ONEDNN_PRIMITIVE_CACHE_CAPACITY"] == "1024"
    assert os.environ["LRU_CACHE_CAPACITY"] == "8"


def test_a_voice_does_not_depend_on_the_packs_decoding(starter, reference, monkeypatch):
    parts, expected = starter.synthesizer, starter.voice(reference).equalizer
    monkeypatch.setattr(parts, "decoding", parts.settings(flow_steps=1, calibration=0))
    assert torch.equal(starter.voice(reference).equalizer, expected)


@pytest.mark.parametrize("relative", [True, False])
def test_only_a_relative_contour_stays_in_a_question(starter, relative):
    stream, voice = copy.copy(starter.synthesizer.f0_stream), starter.voice(None)
    stream.relative, high = relative, voice.tokens[:50, :, :1].clone()
    high[:, stream.stream] = stream.octaves.argmax()
    decoding, own = starter.synthesizer.settings(f0_span=None), stream.steady(high)
    statement, question = (stream.fit(own, voice, decoding, asks)(own) for asks in (False, True))
    assert (statement < own - 0.5).all() or not relative
    torch.testing.assert_close(question, own if relative else statement)


def test_the_pitch_follows_the_reference_and_not_the_speed(starter):
    low, high = (starter.voice(reference(pitch)) for pitch in (40, 99))
    usual, fast = (starter.say(TEXT, high, speed=speed) for speed in (1, 1.5))
    assert median_pitch(usual) > 1.4 * median_pitch(starter.say(TEXT, low))
    assert median_pitch(fast) == pytest.approx(median_pitch(usual), rel=0.05)
    assert usual.seconds / fast.seconds == pytest.approx(1.5, rel=0.07)


def test_adapting_brings_a_voice_closer_and_its_file_stays_small(starter, real_speech, tmp_path):
    paths = sorted(real_speech.glob("LibriSpeech/*/19/*/*.o*"))  # a speaker it has not heard
    unheard, *heard = (read_audio(path, 16000) for path in paths[1:8])
    long, short = (starter.voice((x, 16000)) for x in (np.concatenate(heard), heard[0][:80000]))
    embed = CamPlusPlus(str(real_speech.parent / "judges/xvector.onnx"))
    similarities = [
        torch.cosine_similarity(
            embed(tiny.narrow(starter.say(TEXT, voice, calibration=share))),
            embed(torch.from_numpy(unheard)),
        )
        for voice, share in ((short, 0.0), (short, 1.0), (long, 1.0))
    ]
    assert similarities == sorted(similarities)
    long.save(tmp_path / "long.voice")
    assert (tmp_path / "long.voice").stat().st_size < 2e6
    assert torch.equal(starter.voice(tmp_path / "long.voice").adapter, long.adapter)


def test_a_telephone_reference_keeps_its_pitch(starter, real_speech):
    band = butter(8, [300, 3400], "band", fs=16000, output="sos")
    for path in sorted((real_speech / "voices").glob("*.o*"))[:4]:
        speech = read_audio(path, 16000)[:80000]
        clean, call = (
            starter.say(TEXT, (own, 16000)) for own in (speech, sosfiltfilt(band, speech))
        )
        assert abs(12 * np.log2(median_pitch(call) / median_pitch(clean))) < 3
        voiced = [track(tiny.narrow(own))[1].sum() for own in (clean, call)]
        assert voiced[1] > 0.75 * voiced[0]


def test_another_models_tokens_are_refused_also_when_saved(starter, reference, tmp_path):
    other = ParallelGPT(load("starter"))
    for layer in other.synthesizer.tokenizer.streams["semantic"].quantizer.rvq.layers:
        layer._codebook.embed = layer._codebook.embed.flip(1)
    own, foreign = starter.encode(reference), other.encode(reference)
    for tokens in (foreign, foreign[2:9, :, :1].copy(), pickle.loads(pickle.dumps(foreign))):
        with pytest.raises(InputError, match="another tokenizer's"):
            starter.decode(tokens)
    np.savez(tmp_path / "tokens.npz", own=own, foreign=foreign)
    saved = np.load(tmp_path / "tokens.npz")
    with pytest.raises(InputError, match="likely another's"):
        starter.decode(saved["foreign"])
    np.testing.assert_array_equal(starter.decode(saved["own"]).samples, starter.decode(own).samples)
    assert starter.decode(Tokens(saved["foreign"], starter.fingerprint)).seconds > 0


def test_a_short_references_pace_is_followed_less(starter):
    parts, voice = starter.synthesizer, starter.voice(None)
    fast = replace(voice, rate=torch.tensor(1.3 * parts.corpus_rate))
    paces = [
        parts.pace(replace(fast, tokens=voice.tokens[:n]), parts.decoding) for n in (100, 200, 400)
    ]
    assert paces == pytest.approx([1.3**0.25, 1.3, 1.3])


def test_a_short_references_calibration_counts_for_less(starter, monkeypatch):
    voice = starter.voice(None)
    expected = starter.decode(voice.tokens[:20], voice, calibration=0.5).samples
    monkeypatch.setattr("espnet_pgpt.synthesis.voice.TRUSTED_FRAMES", 2 * len(voice.tokens))
    found = starter.decode(voice.tokens[:20], voice, calibration=1.0).samples
    np.testing.assert_array_equal(found, expected)


def test_the_manuals_examples_run(starter, tmp_path, monkeypatch):
    monkeypatch.setattr(ParallelGPT, "from_pretrained", lambda *_: starter)
    monkeypatch.chdir(tmp_path)
    soundfile.write("voice.wav", *reference(50))
    starter.say("This is how my voice sounds.").save("source.wav")
    (tmp_path / "chapter.txt").write_text(TEXT)
    (tmp_path / "meta.lst").write_text("a||voice.wav|Hello.")
    manual = (tiny.ROOT / "docs/synthesis.md").read_text()
    for command in re.findall(r"^pgpt (.*)", manual, re.MULTILINE):
        main(shlex.split(command))
    exec(re.findall(r"```python\n(.*?)```", manual, re.DOTALL)[0])
    for name in ("out.wav", "out.mp3", "converted.wav", "again.wav", "decoded/a.wav"):
        assert soundfile.info(name).duration > 0.5


def test_every_hard_sentence_ends_near_its_expected_length(starter):
    """The expected length is that of eSpeak NG's reading, which knows nothing of our front end."""
    texts = (tiny.ROOT / "test/hard_sentences.txt").read_text().splitlines()
    assert len(set(texts)) == 50
    model, voice = starter.synthesizer, starter.voice(None)
    for text in texts:
        said = generate_top(model, plan(starter.read(text), voice, 0), model.decoding)
        seconds = sum(int(passage.durations[1:-1].sum()) for passage in said) / FRAME_RATE
        expected = len(np.trim_zeros(espeak.synthesize(text, "en-us", 160, 50))) / espeak.FS
        assert all(passage.ended for passage in said)
        assert 0.5 < seconds / expected < 2, text


def final_f0(speech):
    """The last fifth of a second of the words, in semitones above their median."""
    start, end = (round(FRAME_RATE * t) for t in (speech.words[0].start, speech.words[-1].end))
    semitones = 12 * contour(tiny.narrow(speech))[start:end].log2()
    return float(semitones[-10:].median() - semitones.median())


def test_a_question_rises_and_a_statement_falls(starter):
    statement, question = (
        np.mean([final_f0(starter.say(f"They are coming home{mark}", seed=n)) for n in range(4)])
        for mark in ".?"
    )
    assert statement < -1
    assert question > statement + 2


def test_the_pace_follows_the_reference(starter):
    text = "The weather was fine, and we walked along the river until the evening came."
    slow, fast = (starter.say(text, speed=speed) for speed in (0.75, 1.3))
    lengths = [starter.say(TEXT, (ref.samples, ref.fs)).seconds for ref in (slow, fast)]
    assert lengths[0] > 1.25 * lengths[1]


def test_the_first_starters_voices_serve_this_one(starter):
    stored = tiny.ROOT / "test/pack/format1.voice"
    migrated, same_speaker = starter.voice(stored), starter.voice(None)
    assert migrated.space == same_speaker.space
    assert float(migrated.register) == pytest.approx(float(same_speaker.register), rel=0.08)
    stranger = starter.voice(reference(40))
    near, far = ((migrated.speaker - other.speaker).norm() for other in (same_speaker, stranger))
    assert near < 0.7 * far


def test_a_noisy_reference_is_heard_more_like_the_clean_one_than_it_is_encoded(
    starter, real_speech
):
    model, agreed = starter.synthesizer, np.zeros(2)
    for path in sorted(real_speech.glob("voices/*.opus"))[:3]:
        clean = torch.from_numpy(read_audio(path, starter.fs))[: 6 * starter.fs]
        noisy = clean + torch.randn(len(clean)) * clean.std() / 3
        true = model.analyse(clean).tokens[:, 0, 0]
        agreed += [
            (own(noisy).tokens[:, 0, 0] == true).sum() for own in (model.hear, model.analyse)
        ]
    assert agreed[0] > agreed[1]


def test_a_voices_prompt_is_read_once_for_all_its_sentences(starter):
    kept = starter.synthesizer.ar.exported.read_prompt
    kept.cache_clear()
    for text in ("Good morning.", "We will walk down to the river."):
        starter.say(text)
    assert kept.cache_info()[:2] == (1, 1)

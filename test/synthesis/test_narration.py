from dataclasses import replace

import numpy as np
import pytest
import torch

from espnet_pgpt import InputError
from espnet_pgpt.ar.model import StopCheck
from espnet_pgpt.data.audio import resample
from espnet_pgpt.frontend.f0 import track
from espnet_pgpt.synthesis.mastering import loudness_of
from espnet_pgpt.synthesis.prosody import Job
from espnet_pgpt.synthesis.speech import Speech

TEXT = "We all know the way."


def styled(model, attributes):
    return model.say(f"<speak><prosody {attributes}>{TEXT}</prosody></speak>")


def median_f0(speech):
    """By the autocorrelation of the louder frames."""
    frames = np.lib.stride_tricks.sliding_window_view(speech.samples, 640)[::160]
    frames = frames[frames.std(axis=1) > np.median(frames.std(axis=1))]
    correlation = np.fft.irfft(np.abs(np.fft.rfft(frames, 2048)) ** 2)
    shortest = speech.fs // 400
    return speech.fs / np.median(shortest + correlation[:, shortest : speech.fs // 70].argmax(1))


def during(speech, word):
    return speech.samples[round(word.start * speech.fs) : round(word.end * speech.fs)]


def semitones(samples, fs):
    f0, voiced = track(torch.from_numpy(resample(samples, fs, 16000)))
    return 12 * f0[voiced].log2().numpy()


def changes(speech, plain):
    """Each word's length over the plain one's, and its rise in semitones and in decibels."""
    pairs = [
        (during(speech, a), during(plain, b))
        for a, b in zip(speech.words, plain.words, strict=True)
    ]
    return np.transpose(
        [
            (
                len(a) / len(b),
                np.median(semitones(a, speech.fs)) - np.median(semitones(b, speech.fs)),
                20 * np.log10(a.std() / b.std()),
            )
            for a, b in pairs
        ]
    )


@pytest.fixture(scope="module")
def plain(starter):
    return starter.say(TEXT)


def test_a_pause_is_as_long_as_asked(starter):
    speech = starter.say('<speak><break time="1s"/>One <break time="2s"/> two</speak>')
    one, two = speech.words
    assert 1 <= one.start <= 1.2
    assert 2 <= two.start - one.end + 1e-3 <= 2.2


@pytest.mark.parametrize("chunked", [False, True])
def test_a_pause_has_the_rooms_tone(starter, chunked):
    text = '<speak><break time="1s"/><p>Part one</p><p>It was late.</p></speak>'
    speech = Speech.join(starter.stream(text, chunked=chunked))
    size = speech.fs // 20
    blocks = speech.samples[: len(speech.samples) // size * size].reshape(-1, size)
    levels = 20 * np.log10(blocks.std(1))
    end, start = (round(20 * time) for time in (speech.words[1].end, speech.words[2].start))
    assert np.ptp(levels[:20]) < 10
    assert -75 < levels.min() < levels[:20].max() < -40
    assert abs(levels[start - 6] - levels[end : end + 8].min()) < 6


@pytest.mark.parametrize("text", ['"Is it far?" he asked.', '"Stop there!" Tom cried.'])
def test_a_speakers_name_follows_the_quotation_closely(starter, text):
    *_, last, name, _ = starter.say(text).words
    assert 0.1 < name.start - last.end < 0.35


@pytest.mark.parametrize("chunked", [False, True])
def test_one_words_prosody_leaves_the_rest_of_its_sentence(starter, plain, chunked):
    def know(opening, closing="prosody"):
        text = f"<speak>We all <{opening}>know</{closing}> the way.</speak>"
        speech = Speech.join(starter.stream(text, chunked=chunked))
        assert [sentence.text for sentence in speech.sentences] == [TEXT]
        return changes(speech, plain)

    lengths, rises, _ = know('prosody pitch="+4st"')
    assert list(lengths) == [1] * 5
    assert rises[[0, 1, 2, 4]] == pytest.approx([0, 0, 4, 0], abs=0.7)
    assert know('prosody rate="50%"')[0] == pytest.approx([1, 1, 2, 1, 1])
    gains = know('prosody volume="-12dB"')[2]
    assert gains[[1, 2, 4]] - gains[0] == pytest.approx([0, -12, 0], abs=2.5)
    length, rise, gain = know('emphasis level="strong"', "emphasis")[:, 2]
    assert length > 1.15 and rise > 2 and gain > 1


def test_a_word_is_slowed_by_a_stop_check_too(model, reference):
    options = {"ref": model.voice(reference), "stop_threshold": 0.99}
    plain = model.say("Go on now", **options)
    slow = model.say('<speak>Go <prosody rate="50%">on</prosody> now</speak>', **options)
    ratios = [
        (a.end - a.start) / (b.end - b.start) for a, b in zip(slow.words, plain.words, strict=True)
    ]
    assert ratios == pytest.approx([1, 2, 1], rel=0.15)


def test_a_model_with_no_f0_cuts_at_a_pitch_and_not_at_an_emphasis(starter, monkeypatch):
    monkeypatch.setattr("espnet_pgpt.synthesis.narration.has_f0", lambda _: False)
    text = '<speak><emphasis>We</emphasis> all <prosody pitch="high">know</prosody> it.</speak>'
    assert [part.text for part in starter.say(text).sentences] == ["we all", "know", "it"]


def test_a_plain_ar_cuts_at_any_prosody_and_has_no_plan(model, reference, monkeypatch):
    monkeypatch.setitem(model.synthesizer.ar._modules, "pointer", None)
    monkeypatch.setitem(model.synthesizer.ar._modules, "stop_check", StopCheck(32))
    text = '<speak><emphasis>Go</emphasis> on <prosody volume="silent">now</prosody></speak>'
    heard, silent = model.stream(text, reference, chunked=False)
    assert [heard.sentences[0].text, silent.sentences[0].text] == ["go on", "now"]
    assert heard.samples.any() and not silent.samples.any()
    with pytest.raises(InputError, match="no pointer"):
        model.plan(text, reference)
    monkeypatch.setattr(model.synthesizer, "f0_stream", None)
    with pytest.raises(InputError, match="no F0"):
        model.convert(reference, reference, keep_intonation=True)


def test_an_exclamation_is_higher_and_no_quieter_than_its_statement(starter):
    told, cried = (starter.say(f"We won the match{mark}") for mark in ".!")
    higher, usual = (np.median(semitones(own.samples, own.fs)) for own in (cried, told))
    assert higher > usual + 1
    assert cried.samples.std() > told.samples.std()


def test_the_span_follows_the_references(starter):
    parts, voice = starter.synthesizer, starter.voice(None)
    own, spans = parts.f0_stream.contour(voice.tokens, None), []
    for power in (0.3, 0.9):
        tokens = voice.tokens.clone()
        tokens[..., :1] = parts.f0_stream.write(tokens[..., :1], 150 * (own / 150) ** power, None)
        said = starter.say(f"{TEXT} It lies along the river.", replace(voice, tokens=tokens))
        spans.append(np.ptp(np.quantile(semitones(said.samples, said.fs), [0.1, 0.9])))
    assert spans[1] > 1.8 * spans[0]


def test_rate_and_volume(starter, plain):
    assert styled(starter, 'rate="50%"').seconds == pytest.approx(2 * plain.seconds, rel=0.15)
    np.testing.assert_allclose(
        styled(starter, 'volume="soft"').samples, plain.samples / 2, atol=1e-6
    )


@pytest.mark.parametrize("has_f0", [True, False])
def test_pitch_moves_the_f0_and_not_the_length(has_f0, starter, plain, monkeypatch):
    if not has_f0:
        monkeypatch.setattr("espnet_pgpt.synthesis.narration.has_f0", lambda _: False)
        monkeypatch.setattr(Job, "by_symbol", lambda job, _: [1.0] * len(job.passage.ids))
        monkeypatch.setattr(Job, "rates", [])
    higher = styled(starter, 'pitch="+25%"')
    # Without F0 it is spoken slower and played faster, and another speed samples another contour.
    same_contour = plain if has_f0 else styled(starter, 'rate="80%"')
    assert median_f0(higher) / median_f0(same_contour) == pytest.approx(1.25, abs=0.1)
    assert higher.seconds == pytest.approx(plain.seconds, rel=0.15)
    assert higher.words[-1].end <= higher.seconds


def test_pitch_and_volume_are_a_prosody_around_the_text(starter):
    expected = styled(starter, 'pitch="+25%" volume="soft"').samples
    np.testing.assert_array_equal(starter.say(TEXT, pitch=1.25, volume=0.5).samples, expected)
    for wrong in ({"pitch": 3}, {"pitch": "high"}, {"volume": -1}, {"volume": np.nan}):
        with pytest.raises(InputError, match=f"{min(wrong)} must be a factor"):
            starter.say(TEXT, **wrong)


@pytest.mark.parametrize(("speed", "pointer_speed"), [(0.25, 0.5), (4, 2)])
def test_time_stretching_gives_the_speeds_that_the_pointer_cannot(starter, speed, pointer_speed):
    found, base = (starter.say(TEXT, speed=own) for own in (speed, pointer_speed))
    assert found.seconds * speed == pytest.approx(base.seconds * pointer_speed, abs=1e-3)
    assert found.words[-1].end * speed == pytest.approx(base.words[-1].end * pointer_speed)
    assert median_f0(found) == pytest.approx(median_f0(base), rel=0.05)


@pytest.mark.parametrize("chunked", [False, True])
def test_a_paragraphs_sentences_have_the_stated_loudness(starter, chunked):
    text = "Yes. Sit. Is it far? It was late, and we walked home along the river, past the mill."
    speech = Speech.join(starter.stream(text, chunked=chunked))
    for sentence in speech.sentences:
        found = loudness_of(torch.from_numpy(during(speech, sentence)), speech.fs)
        assert found == pytest.approx(-20, abs=2)
    assert np.abs(speech.samples).max() < 0.71


def test_a_voice_that_was_not_given_is_refused(starter):
    with pytest.raises(InputError, match="voice 'ann'"):
        starter.say('<speak>Hi. <voice name="ann">Hi.</voice></speak>')


def test_each_speaker_of_a_dialogue_has_a_voice(starter, plain):
    ann = plain.samples, plain.fs
    speech = starter.say('<speak><voice name="ann">Hi.</voice></speak>', voices={"ann": ann})
    np.testing.assert_array_equal(speech.samples, starter.say("Hi.", ann).samples)

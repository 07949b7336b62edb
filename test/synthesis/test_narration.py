import numpy as np
import pytest

from espnet_pgpt import InputError
from espnet_pgpt.synthesis.narration import amplify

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


@pytest.fixture(scope="module")
def plain(starter):
    return starter.say(TEXT)


def test_a_pause_is_as_long_as_asked(starter):
    speech = starter.say('<speak><break time="1s"/>One <break time="2s"/> two</speak>')
    one, two = speech.words
    assert 1 <= one.start <= 1.2
    assert 2 <= two.start - one.end + 1e-3 <= 2.2
    assert not speech.samples[: speech.fs].any()


def test_rate_and_volume(starter, plain):
    assert styled(starter, 'rate="50%"').seconds == pytest.approx(2 * plain.seconds, rel=0.15)
    np.testing.assert_allclose(styled(starter, 'volume="soft"').samples, plain.samples / 2)


@pytest.mark.parametrize("has_f0", [True, False])
def test_pitch_moves_the_f0_and_not_the_length(has_f0, starter, plain, monkeypatch):
    if not has_f0:
        monkeypatch.setattr("espnet_pgpt.synthesis.narration.has_f0", lambda _: False)
    higher = styled(starter, 'pitch="+25%"')
    # Without F0 it is spoken slower and played faster, and another speed samples another contour.
    same_contour = plain if has_f0 else styled(starter, 'rate="80%"')
    assert median_f0(higher) / median_f0(same_contour) == pytest.approx(1.25, abs=0.1)
    assert higher.seconds == pytest.approx(plain.seconds, rel=0.15)
    assert higher.words[-1].end <= higher.seconds


def test_a_raised_volume_never_clips():
    louder = amplify(np.array([0.1, -0.5, 0.99], np.float32), 2)
    assert louder[0] == pytest.approx(0.2)
    assert -1 < louder[1] < -0.9 < louder[2] < 1


def test_a_voice_that_was_not_given_is_refused(starter):
    with pytest.raises(InputError, match="voice 'ann'"):
        starter.say('<speak>Hi. <voice name="ann">Hi.</voice></speak>')


def test_each_speaker_of_a_dialogue_has_a_voice(starter, plain):
    ann = plain.samples, plain.fs
    speech = starter.say('<speak><voice name="ann">Hi.</voice></speak>', voices={"ann": ann})
    np.testing.assert_array_equal(speech.samples, starter.say("Hi.", ann).samples)

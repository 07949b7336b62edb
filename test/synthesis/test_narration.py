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

import numpy as np
import pytest
import tiny

from espnet_pgpt import InputError
from espnet_pgpt.frontend.f0 import track
from espnet_pgpt.synthesis.speech import Speech

TEXT = "We all know the way."


def f0_of(speech, word):
    f0, voiced = track(tiny.narrow(speech))
    own = slice(round(50 * word.start), round(50 * word.end))
    return float(f0[own][voiced[own]].median())


@pytest.mark.parametrize("name", ["model", "starter"])
def test_unedited_plans_have_the_times_of_their_text(name, reference, request):
    model = request.getfixturevalue(name)
    text, voice = (
        '<speak>Go <prosody rate="50%">on</prosody>. Is it far?</speak>',
        model.voice(reference),
    )
    plans = model.plan(text, voice)
    assert [plan.text for plan in plans] == ["Go on.", "Is it far?"]
    assert plans[0].symbols[plans[0].words[0].symbols] == ["G", "OW1"]
    found, expected = model.say(plans), model.say(text, voice)
    assert (found.words, found.seconds) == (expected.words, expected.seconds)


@pytest.mark.parametrize("chunked", [False, True])
def test_edits_are_spoken_and_the_f0_moves_with_its_word(starter, chunked):
    (plan,) = starter.plan(TEXT)
    _, every, know, _, way = plan.words
    plan.durations[every.symbols] *= 2.5
    plan.f0[:] = 130
    plan.f0[know.frames] = 190
    plan.volume[way.frames] = 0
    speech = Speech.join(starter.stream(plan, chunked=chunked))
    _, longer, higher, _, silent = speech.words
    assert 50 * (longer.end - longer.start) == pytest.approx(
        plan.durations[every.symbols].sum(), abs=1
    )
    assert [f0_of(speech, longer), f0_of(speech, higher)] == pytest.approx([130, 190], rel=0.03)
    assert not speech.samples[
        round(speech.fs * (silent.start + 0.04)) : round(speech.fs * (silent.end - 0.04))
    ].any()


def test_speed_and_pitch_apply_on_top_of_a_plan(starter):
    plans = starter.plan(TEXT)
    plain, other = starter.say(plans), starter.say(plans, speed=0.8, pitch=1.2)
    assert other.seconds == pytest.approx(plain.seconds / 0.8, abs=0.02)
    assert f0_of(other, other.words[2]) == pytest.approx(
        1.2 * f0_of(plain, plain.words[2]), rel=0.03
    )


@pytest.mark.parametrize(
    ("name", "edit", "cause"),
    [
        ("f0", lambda values: values[1:], "`f0` must be"),
        ("f0", lambda values: values * np.nan, "from 20 to 1500"),
        ("volume", lambda values: -values, "from 0 to 4"),
        ("durations", lambda values: values + 1, "last no frames"),
        ("durations", lambda values: values * 100, "at most 60 seconds"),
    ],
)
def test_a_wrong_edit_is_named_before_any_speech(starter, name, edit, cause):
    (plan,) = starter.plan(TEXT)
    setattr(plan, name, edit(getattr(plan, name)))
    with pytest.raises(InputError, match=cause):
        starter.stream(plan)


def test_another_models_plan_is_refused(starter, model):
    with pytest.raises(InputError, match="another model's"):
        model.say(starter.plan(TEXT))

from hypothesis import given
from hypothesis import strategies as st

from espnet_pgpt.data.prompts import chapter, fixed_prompts


@given(st.lists(st.integers(1, 3), min_size=1, max_size=12).map(sorted), st.sampled_from("-_"))
def test_a_fixed_prompt_is_as_far_from_its_target_as_the_speaker_allows(chapters, sign):
    keys = [sign.join(["19", str(own), f"{n:04d}"]) for n, own in enumerate(chapters)]
    assert [chapter(key) for key in keys] == [*map(str, chapters)]
    for own, prompt in enumerate(fixed_prompts(keys)):
        merits = [(c != chapters[own], abs(n - own) > 1, n != own) for n, c in enumerate(chapters)]
        assert merits[prompt] == max(merits)


def test_fixed_prompts_are_spread_over_the_speakers_utterances():
    assert len(set(fixed_prompts([f"voice-{n:03d}" for n in range(100)]))) > 50

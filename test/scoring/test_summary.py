import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from torchaudio.functional import edit_distance

from espnet_pgpt.scoring.probes import Example, probe
from espnet_pgpt.scoring.protocol import Protocol
from espnet_pgpt.scoring.report import error_rows, metrics_of, results_page, tabulate
from espnet_pgpt.scoring.results import Result
from espnet_pgpt.scoring.summary import summarize
from espnet_pgpt.scoring.words import align, characters, count_tones, plain_words
from espnet_pgpt.utils.markdown import table

WORDS = st.lists(st.sampled_from("abc"), max_size=8)


@given(WORDS, WORDS)
def test_edits_are_the_fewest_and_spell_both_texts(said, heard):
    edits = align(said, heard)
    assert sum(edit.kind != "correct" for edit in edits) == edit_distance(said, heard)
    assert [edit.said for edit in edits if edit.kind != "inserted"] == said
    assert [edit.heard for edit in edits if edit.kind != "deleted"] == heard


def test_mandarin_is_counted_by_character_whatever_its_script_and_figures():
    expected = [*"我买了三个", "iphone"]
    assert characters("我買了3個iPhone。") == characters("我买了三个 iphone") == expected


def test_a_wrong_tone_is_one_of_a_syllable_that_is_otherwise_right():
    assert count_tones("他想买马", "她想卖") == (1, 3)  # a homophone, mai4 for mai3, and a deletion
    assert count_tones([*"我有", "iphone"], []) == count_tones([], "我") == (0, 0)


def test_each_language_has_its_own_error_rate():
    systems = {"ours": [Result("a", 10, 1), Result("b", 4, 2, language="zh", tones=(1, 4))]}
    found = summarize(systems)["ours"]
    assert (found["wer"], found["cer"], found["wrong_tones"]) == (10, 50, 25)
    assert found["intervals"]["cer"] == [50, 50]
    mandarin = {"ours": systems["ours"][1:]}
    page = results_page(mandarin, summarize(mandarin), Protocol())
    assert "| system | cer | wrong_tones | sim |" in page
    assert "## CER" in page and "WER" not in page


def test_seed_tts_evens_out_only_case_and_signs():
    assert plain_words("It's well-known: 2  Colours!", "en") == [
        "it's",
        "wellknown",
        "2",
        "colours",
    ]
    assert plain_words("我買了 3個。", "zh") == [*"我买了3个"]


def test_errors_are_pooled_and_a_missing_file_counts_against():
    heard = Result("a", 8, 0, sim=0.8, sim_others=0.5, dnsmos=3.0, missing=False)
    systems = {"a|b": [heard, Result("b", 2, 2, dnsmos=1.0)]}
    assert tabulate(summarize(systems)).endswith(
        r"| a\|b | 20.0 (0.0, 100.0) | 0.400 (0.000, 0.800) | 0.500 | 2.00 (1.00, 3.00) | 1 |"
    )
    assert summarize(systems, pooled=False)["a|b"]["wer"] == 50


def test_an_interval_is_two_standard_errors_and_a_paired_one_is_narrower():
    values = np.random.default_rng(0).normal(0.7, 0.1, 400)
    shifted = {
        n: [Result("", 1, 0, sim=v + shift) for v in values] for n, shift in [("a", 0.01), ("b", 0)]
    }
    found = summarize(shifted)["a"]
    assert np.ptp(found["intervals"]["sim"]) == pytest.approx(
        2 * 1.96 * values.std() / 20, rel=0.08
    )
    assert found["minus"]["b"]["intervals"]["sim"] == pytest.approx([0.01, 0.01])


def test_sclites_table():
    results = [
        Result("", 4, 2, edits=align("abcd", "xbcde")),
        Result("", 1, 0, edits=align("a", "a")),
    ]
    assert list(error_rows({"x": results}))[1] == (
        "x",
        2,
        5,
        "80.0",
        "20.0",
        "0.0",
        "20.0",
        "40.0",
        "50.0",
    )


def test_a_report_holds_no_markup_and_no_path():
    assert (
        table([["sim_others"], ["_a_ <b>\n[c]"]]) == "| sim_others |\n|---|\n"
        r"| \_a\_ \<b> \[c\] |"
    )
    assert metrics_of(Protocol("/home/me/whisper/")) == "whisper, Resemblyzer, Distill-MOS, DNSMOS"


def test_a_probe_finds_what_a_part_holds_and_nothing_else():
    random, examples = np.random.default_rng(0), []
    for speaker in range(4):
        for number in range(9):
            sounds, noise = random.integers(5, size=40), random.normal(0, 0.1, (2, 40, 5))
            parts = {"words": np.eye(5)[sounds] + noise[0], "voice": np.eye(5)[speaker] + noise[1]}
            examples.append(Example(str(speaker), number % 3, sounds.astype(str), parts))
    found = probe(examples)
    assert found["words"]["phoneme"] == found["voice"]["speaker"] == 100
    assert found["voice"]["phoneme"] < 30
    assert found["words"]["speaker"] < 50
    assert found["chance"]["speaker"] == 25

import kaldiio
import numpy as np
import pytest
import soundfile
import tiny
import torch
from espnet2.torch_utils.set_all_random_seed import set_all_random_seed
from espnet2.train.distributed_utils import DistributedOption
from hypothesis import given
from hypothesis import strategies as st

from espnet_pgpt.constants import PAUSE
from espnet_pgpt.data.tables import read_table, write_table
from espnet_pgpt.recipe.splitting import split_tables
from espnet_pgpt.tasks.nar import NARTask
from espnet_pgpt.tasks.prompts import divide_tokens
from espnet_pgpt.tasks.tokenizer import TokenizerTask

SPEAKERS, FRAMES = "aaaabbbbc", 30
KEYS = [f"{speaker}-{n}" for n, speaker in enumerate(SPEAKERS)]
TABLES = {"tokens": "kaldiio", "utt2spk": "text"}


@pytest.fixture
def dump(tmp_path):
    """A token is 100 times its utterance's number, plus its frame's."""
    tokens = {key: 100 * n + np.arange(FRAMES, dtype=np.int16) for n, key in enumerate(KEYS)}
    kaldiio.save_ark(f"{tmp_path}/ark", tokens, f"{tmp_path}/tokens", write_function="numpy")
    write_table(tmp_path / "utt2spk", zip(KEYS, SPEAKERS, strict=True))
    write_table(tmp_path / "shape", dict.fromkeys(KEYS, FRAMES))
    return tmp_path


def arguments(task, folder, tables, *words):
    for side in ("train", "valid"):
        words += (f"--{side}_shape_file", f"{folder}/shape")
        for name, kind in tables.items():
            words += (f"--{side}_data_path_and_name_and_type", f"{folder}/{name},{name},{kind}")
    return task.get_parser().parse_args([*words, "--batch_type", "sorted", "--batch_size", "1"])


def draws(factory, epochs):
    found = []
    for epoch in epochs:
        set_all_random_seed(epoch)  # as the trainer does
        for (key,), batch in factory.build_iter(epoch):
            assert not set(batch["prompt"][0].tolist()) & set(batch["tokens"][0].tolist())
            found.append((key, KEYS[batch["prompt"][0, 0] // 100]))
    return found


ALL_PAIRS = {(a, b) for a in KEYS for b in KEYS if a[0] == b[0] and (a != b or a[0] == "c")}


def test_training_draws_every_other_utterance_of_the_speaker_also_in_splits(dump):
    split_tables([dump / name for name in ("shape", *TABLES)], dump / "splits", 2)
    args = arguments(NARTask, dump / "splits", TABLES, "--num_workers", "0")
    args.max_cache_size = 1e9
    factory = NARTask.build_multiple_iter_factory(args, DistributedOption(), "train")
    assert set(draws(factory, range(1, 25))) == ALL_PAIRS


@pytest.mark.filterwarnings("ignore:.*use of fork")
@pytest.mark.parametrize("workers", ["0", "1"])
def test_an_epoch_draws_anew_and_the_same_after_a_restart(dump, workers):
    args = arguments(NARTask, dump, TABLES, "--num_workers", workers)
    first, second = (NARTask.build_iter_factory(args, DistributedOption(), "train") for _ in "ab")
    before, after = draws(first, [1]), draws(first, [2])
    assert set(before) != set(after)
    assert draws(second, [2]) == after


def test_a_rank_draws_from_the_other_ranks_utterances_and_validation_keeps_its_own(dump):
    args = arguments(NARTask, dump, TABLES)
    for mode, expected in (("train", [{1, 2, 3}]), ("valid", [{2}, {3}])):
        options = NARTask.build_iter_options(args, DistributedOption(), mode)
        dataset = NARTask.build_dataset(args, options, {"a-0"})
        assert {dataset["a-0"][1]["prompt"][0] // 100 for _ in range(30)} in expected


def test_a_speaker_too_large_for_a_split_leaves_none_empty(dump):
    write_table(dump / "utt2spk", dict.fromkeys(KEYS, "a"))
    split_tables([dump / "utt2spk"], dump / "splits", 3)
    assert [len(read_table(dump / f"splits/utt2spk/split.{n}")) for n in range(3)] == [3, 3, 3]


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 30)), max_size=20), st.integers(1, 99))
def test_an_only_utterance_is_divided_with_its_alignment(symbols, most):
    text, durations = np.array([(PAUSE, 1), *symbols, (PAUSE, 1)]).T
    example = {"text": text, "durations": durations, "tokens": np.arange(durations.sum())}
    for _ in range(4):
        part = divide_tokens(example, True, most)
        assert sorted([*part["prompt"], *part["tokens"]]) == [*example["tokens"]]
        assert 0 < len(part["prompt"]) <= len(part["tokens"])
        said = text.repeat(durations)[part["tokens"]]
        assert [*part["text"].repeat(part["durations"])] == [*said]


def test_it_is_divided_at_a_pause_that_is_near():
    text, durations = np.array([[PAUSE, 5, PAUSE, 6, 7, PAUSE], [2, 22, 5, 1, 58, 2]])
    part = divide_tokens({"text": text, "durations": durations, "tokens": np.arange(90)}, False, 99)
    assert (len(part["prompt"]), [*part["text"]]) == (24, [PAUSE, 6, 7, PAUSE])


@pytest.mark.parametrize(("attention", "heard"), [("{layers: 1}", 0), ("null", 1)])
def test_the_teacher_hears_what_the_speaker_encoder_does(
    attention, heard, features, extractor, tmp_path
):
    sounds = [tiny.sound(8000, seed) for seed in (0, 1)]
    for number, sound in enumerate(sounds):
        soundfile.write(tmp_path / f"{number}.wav", sound, 16000, "FLOAT")
    write_table(tmp_path / "speech", {f"s-{n}": tmp_path / f"{n}.wav" for n in (0, 1)})
    write_table(tmp_path / "utt2spk", {"s-0": "s", "s-1": "s"})
    tables = {"speech": "audio_16000", "utt2spk": "text"}
    args = arguments(TokenizerTask, tmp_path, tables, "--model_conf", f"flow.attention={attention}")
    args.features = features
    options = TokenizerTask.build_iter_options(args, DistributedOption(), "train")
    _, data = TokenizerTask.build_dataset(args, options)["s-0"]
    assert set(data) == {"speech", "teacher", *["prompt_speech"] * heard}
    teachers = [extractor(torch.from_numpy(s), ["teacher"])["teacher"].numpy() for s in sounds]
    assert [np.allclose(data["teacher"], t) for t in teachers] == [not heard, heard]

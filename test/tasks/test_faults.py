"""Training that is killed, runs out of disk, meets a NaN, or is shared between processes."""

import errno
import gc
import io
import multiprocessing
import os
import pickle
import signal
from pathlib import Path
from types import SimpleNamespace

import pytest
import soundfile
import stages
import tiny
import torch
from espnet2.tasks.abs_task import AbsTask
from espnet2.train.trainer import Trainer
from simulated_cuda import SimulatedCuda
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from espnet_pgpt import InputError
from espnet_pgpt.data.tables import read_table, write_table
from espnet_pgpt.recipe.splitting import split_tables
from espnet_pgpt.tasks import trainer
from espnet_pgpt.tasks.tokenizer import TokenizerTask
from espnet_pgpt.tokenizer.training import TrainableTokenizer

MODELS = pytest.mark.parametrize("model", ["tokenizer", "ar", "nar"])
FORK = multiprocessing.get_context("fork")  # a new interpreter would spend seconds importing
pytestmark = pytest.mark.filterwarnings("ignore:.*use of fork")


@pytest.fixture
def train(pack):
    """Return a function that trains as `pack`'s model was, for three epochs, in a new folder."""

    def run(model, output, *arguments):
        config = pack.parent / model / "config.yaml"
        stored = tiny.read(config)
        options = ["--config", config.with_name("in.yaml"), "--speakers", 8][
            : 4 if model == "tokenizer" else 2
        ]
        for name in {"features", "tokens", "text"} & {k for k, v in stored.items() if v}:
            options += [
                f"--{name}",
                tiny.write(output.with_name(f"{os.getpid()}{name}"), stored[name]),
            ]
        for side in ("train", "valid"):
            if f"--{side}_shape_file" not in arguments:
                options += [f"--{side}_shape_file", stored[f"{side}_shape_file"][0]]
            if f"--{side}_data_path_and_name_and_type" not in arguments:
                for triple in stored[f"{side}_data_path_and_name_and_type"]:
                    options += [f"--{side}_data_path_and_name_and_type", ",".join(triple)]
        options += ["--output_dir", output, "--resume", "true", "--max_epoch", 3]
        stages.run("train", model, *options, *arguments)

    return run


def in_processes(*functions):
    gc.collect()  # a child that collected an ONNX session would wait for threads that it lacks
    processes = [FORK.Process(target=function) for function in functions]
    for process in processes:
        process.start()
    for process in processes:
        process.join(120)
        process.kill()
    return [process.exitcode for process in processes]


def weights(directory):
    return [torch.load(directory / name) for name in ("latest.pth", "valid.loss.best.pth")]


def die():
    os.kill(os.getpid(), signal.SIGKILL)


def die_in_save(number):
    """Each epoch saves its checkpoint, then its weights."""
    calls = iter(range(1, 99))

    def save(content, file):
        torch.serialization.save(content, file)
        if next(calls) == number:
            file.truncate(100)
            die()

    trainer.torch_save = save


@MODELS
def test_a_run_killed_three_times_ends_as_an_unbroken_one(train, model, tmp_path):
    def in_the_second_epoch():
        step, calls = torch.nn.utils.clip_grad_norm_, iter(range(99))
        torch.nn.utils.clip_grad_norm_ = lambda *a, **k: (
            die() if next(calls) == 3 else step(*a, **k)
        )

    train(model, tmp_path / "whole")
    for kill in (in_the_second_epoch, lambda: die_in_save(1), lambda: die_in_save(4)):
        assert in_processes(lambda kill=kill: kill() or train(model, tmp_path / "broken")) == [-9]
    assert not (tmp_path / "broken/3epoch.pth").exists()
    train(model, tmp_path / "broken")
    torch.testing.assert_close(
        weights(tmp_path / "broken"), weights(tmp_path / "whole"), rtol=0, atol=0
    )
    assert not list(tmp_path.glob("broken/*.part"))


def test_a_full_disk_keeps_the_last_checkpoint(train, tmp_path, monkeypatch):
    train("nar", tmp_path / "exp", "--max_epoch", 1)
    before = (tmp_path / "exp/checkpoint.pth").read_bytes()
    with open("/dev/full", "wb", buffering=0) as full, monkeypatch.context() as patch:  # noqa: PTH123
        patch.setattr(
            trainer, "torch_save", lambda content, _: torch.serialization.save(content, full)
        )
        with pytest.raises(OSError) as caught:
            train("nar", tmp_path / "exp")
    assert caught.value.errno == errno.ENOSPC
    assert (tmp_path / "exp/checkpoint.pth").read_bytes() == before


def test_a_tensor_can_be_pickled_during_training(monkeypatch):
    monkeypatch.setattr(torch, "save", trainer.save_whole)
    assert pickle.loads(pickle.dumps(torch.ones(1))) == 1


@pytest.mark.parametrize("bad_steps", [{0, 3}, {2, 3}])
def test_a_nan_reaches_no_weight_or_codebook(train, tmp_path, monkeypatch, bad_steps):
    extract, steps = TrainableTokenizer.extract, iter(range(99))

    def poisoned(self, batch, prefix, *rest):
        features = extract(self, batch, prefix, *rest)
        if self.training and next(steps) in bad_steps:
            features |= {k: v * torch.nan for k, v in features.items() if "lengths" not in k}
        return features

    monkeypatch.setattr(TrainableTokenizer, "extract", poisoned)
    if bad_steps == {2, 3}:  # the whole second epoch
        with pytest.raises(InputError, match="finite gradient"):
            train("tokenizer", tmp_path / "exp")
    else:
        train("tokenizer", tmp_path / "exp")
    assert all(tensor.isfinite().all() for tensor in weights(tmp_path / "exp")[0].values())


@MODELS
def test_two_ranks_with_uneven_shares_end_with_equal_weights_and_codebooks(
    train, model, pack, tmp_path
):
    shape = read_table(Path(tiny.read(pack.parent / model / "config.yaml")["train_shape_file"][0]))
    write_table(tmp_path / "shape", list(shape.items())[:7])

    def rank(number):
        run, noise = Trainer.run.__func__, []

        def run_and_save(cls, model, **rest):
            model.register_forward_pre_hook(lambda *_: noise.append(torch.initial_seed()))
            run(cls, model=model, **rest)
            torch.save(model.state_dict(), tmp_path / f"rank{number}")
            torch.save(noise, tmp_path / f"noise{number}")

        Trainer.run = classmethod(run_and_save)
        group = ["--dist_world_size", 2, "--dist_rank", number, "--dist_backend", "gloo"]
        group += ["--dist_init_method", f"file://{tmp_path}/meet", "--batch_size", 3]
        shapes = [
            "--train_shape_file",
            tmp_path / "shape",
            "--valid_shape_file",
            tmp_path / "shape",
        ]
        train(model, tmp_path / "exp", *group, *shapes, "--use_tensorboard", "true")

    assert in_processes(lambda: rank(0), lambda: rank(1)) == [0, 0]
    first, second = (torch.load(tmp_path / f"rank{number}") for number in (0, 1))
    seeds = [set(torch.load(tmp_path / f"noise{number}")) for number in (0, 1)]
    assert len(seeds[0] | seeds[1]) == 2 * 3  # each rank's noise is its own, in each epoch
    assert model != "tokenizer" or any("codebook" in name for name in first)
    assert model != "tokenizer" or len(list(tmp_path.glob("exp/tensorboard/audio/*"))) == 3
    torch.testing.assert_close(first, second, rtol=0, atol=0)


def test_several_gpus_get_a_process_each_without_being_asked(monkeypatch):
    started = []
    monkeypatch.setattr(AbsTask, "main", started.append)
    for gpus in ("1", "2"):
        TokenizerTask.main(cmd=["--ngpu", gpus])
    assert [args.multiprocessing_distributed for args in started] == [False, True]


def test_splits_are_each_seen_once_before_any_is_seen_again(train, pack, tmp_path, monkeypatch):
    from espnet_pgpt.nar.model import CoupledNAR

    stored, seen, forward = tiny.read(pack.parent / "nar/config.yaml"), [], CoupledNAR.forward
    data = stored["train_data_path_and_name_and_type"]
    tables = [stored["train_shape_file"][0], *(path for path, *_ in data)]
    split_tables([*map(Path, tables)], tmp_path, 2)
    options = ["--multiple_iterator", "true", "--train_shape_file", tmp_path / "utt2num_frames"]
    for path, *rest in data:
        options += [
            "--train_data_path_and_name_and_type",
            ",".join([f"{tmp_path}/{path.rpartition('/')[2]}", *rest]),
        ]

    def watched(self, **batch):
        seen.extend(batch["utt_id"] if self.training else [])
        return forward(self, **batch)

    monkeypatch.setattr(CoupledNAR, "forward", watched)
    train("nar", tmp_path / "exp", *options, "--batch_bins", 1, "--max_epoch", 8)
    for split in (read_table(tmp_path / f"utt2num_frames/split.{n}") for n in (0, 1)):
        own = [key for key in seen if key in split]
        assert len(own) == 8
        assert sorted(own[: len(split)]) == sorted(split)


def test_patience_ends_a_run_whose_best_epochs_are_averaged(train, tmp_path):
    exp, epochs = tmp_path / "exp", ["--max_epoch", 9, "--patience", 1]
    worsening = ["--early_stopping_criterion", "valid", "loss", "max"]  # as training improves it
    train("ar", exp, "--max_epoch", 2, "--keep_nbest_models", 1)
    train("ar", exp, *epochs, *worsening, "--keep_nbest_models", 10)
    kept = {path.name: torch.load(path)["start"] for path in exp.glob("*epoch.pth")}
    assert sorted(kept) == ["2epoch.pth", "3epoch.pth"]
    average = torch.load(exp / "valid.loss.ave.pth")["start"]
    torch.testing.assert_close(average, sum(kept.values()) / 2)


def test_edens_epoch_is_a_pass_over_the_corpus(train, tmp_path):
    train("ar", tmp_path / "exp", "--max_epoch", 1, "--batch_type", "sorted", "--batch_size", 2)
    (eden,) = torch.load(tmp_path / "exp/checkpoint.pth", weights_only=True)["schedulers"]
    assert eden["steps_per_epoch"] == 8 // 2


@pytest.mark.parametrize("model", ["tokenizer", "vocoder", "ar", "nar"])
def test_tensorboard_gets_audio_each_epoch_and_changes_no_weight(
    train, model, pack, corpus, tmp_path
):
    heard = ["--use_tensorboard", "true"]
    if model in ("ar", "nar"):
        heard += ["--tokenizer", pack.parent / "tokenizer/latest.pth"]
        heard += ["--recordings", corpus / "raw/train/wav.scp"]
    train(model, tmp_path / "plain", "--max_epoch", 2)
    train(model, tmp_path / "heard", "--max_epoch", 2, *heard)
    ends = (torch.load(tmp_path / run / "latest.pth") for run in ("plain", "heard"))
    torch.testing.assert_close(*ends, rtol=0, atol=0)
    events = EventAccumulator(str(tmp_path / "heard/tensorboard/audio")).Reload().Audio("speech")
    assert [event.step for event in events] == [1, 2]
    clips = [soundfile.read(io.BytesIO(event.encoded_audio_string))[0] for event in events]
    assert all(len(clip) > 8000 and clip.std() > 0 for clip in clips)


def test_ecapas_batch_norm_is_shared_between_gpus(pack, tmp_path, monkeypatch):
    """torch synchronizes only on GPUs, so this stops short of a step."""
    model = TokenizerTask.load(pack.parent / "tokenizer/latest.pth")
    parameters, names = list(model.parameters()), list(model.state_dict())
    monkeypatch.setattr(Trainer, "run", lambda **_: None)
    options = SimpleNamespace(output_dir=tmp_path, use_amp=False, ngpu=1)
    with SimulatedCuda().present():
        group = SimpleNamespace(distributed=True, dist_rank=1)
        trainer.Trainer.run(model, options, group, schedulers=[])
    norms = {type(m) for m in model.speaker_encoder.modules() if "BatchNorm" in type(m).__name__}
    assert norms == {torch.nn.SyncBatchNorm}
    assert all(a is b for a, b in zip(model.parameters(), parameters, strict=True))
    assert list(model.state_dict()) == names

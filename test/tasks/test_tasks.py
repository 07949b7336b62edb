import argparse

import numpy as np
import pytest
import stages
import tiny
import torch

from espnet_pgpt import InputError, ParallelGPT
from espnet_pgpt.data.tokens import describe_tokens
from espnet_pgpt.tasks.ar import ARTask
from espnet_pgpt.tasks.nar import NARTask
from espnet_pgpt.tasks.tokenizer import TokenizerTask
from espnet_pgpt.tasks.vocoder import VocoderTask

CONF = tiny.TEMPLATE / "conf"
VARIANTS = {
    "only wav2vec2": ({"tokenizer": "tuning/train_tokenizer_only_wav2vec2.yaml"}, 2, 1),
    "only BEATs": ({"tokenizer": "tuning/train_tokenizer_only_beats.yaml"}, 2, 1),
    "not parallel": ({"tokenizer": "tuning/train_tokenizer_not_parallel.yaml"}, 2, 1),
    "only AR": ({"ar": "tuning/train_ar_only.yaml", "nar": None}, 3, 3),
    "the paper's own, on pieces": (
        {
            "tokenizer": "tuning/train_tokenizer_plain.yaml",
            "ar": "tuning/train_ar_plain.yaml",
            "text": "bpe",
        },
        2,
        1,
    ),
}


@pytest.mark.parametrize("name", VARIANTS)
def test_ablation_trains_and_synthesizes(name, corpus, features, reference, tmp_path):
    configs, columns, layers = VARIANTS[name]
    model = ParallelGPT.from_pretrained(stages.train_all(corpus, features, tmp_path, **configs))
    assert model.synthesizer.ar.heads(torch.zeros(32)).shape == (columns, layers, 16)
    assert (model.synthesizer.nar is None) == (layers == 3)
    samples = model.say("Good morning.", reference).samples
    assert len(samples) % 320 == 0
    assert np.isfinite(samples).all()
    assert samples.std() > 0


def test_fine_tuning_gives_ungraded_clips_the_poorest_grade_and_warps_none(features):
    conf = tiny.shrink(CONF / "train_tokenizer.yaml", "tokenizer")["model_conf"]
    args = TokenizerTask.get_parser().parse_args(
        ["--config", str(CONF / "finetune/train_tokenizer.yaml")]
    )
    args.features = features
    args.model_conf = conf | {"phonetic": False, "augmentation": {"warp": 0.6, "noise": 0.4}}
    preprocess = TokenizerTask.build_preprocess_fn(args, True)
    assert preprocess("a", {})["grade"] == [2]
    assert preprocess("a", {"grade": np.array([0])})["grade"] == [0]
    augmentation = TokenizerTask.build_model(args).augmentation
    assert (augmentation.warp, augmentation.noise) == (0, 0.4)


def paper_batch(name):
    tokens = {"tokens": [tiny.random_tokens(6, 1024)], "prompt": [tiny.random_tokens(4, 1024)]}
    speech = [torch.from_numpy(tiny.sound(2400, seed)) for seed in (0, 1)]
    rows = {
        "tokenizer": {"speech": speech, "text": [torch.tensor([0, 5, 0])] * 2},
        "vocoder": {"speech": speech[:1], "mel": [torch.randn(10, 100)]},
        "ar": tokens | {"text": [torch.tensor([0, 5, 0])], "durations": [torch.tensor([1, 3, 2])]},
        "nar": tokens,
    }[name]
    batch = {k: v for key, value in rows.items() for k, v in tiny.padded(key, value).items()}
    return batch | ({"forward_generator": True} if name == "vocoder" else {})


@pytest.mark.parametrize(
    ("task", "name", "millions"),
    [
        (TokenizerTask, "tokenizer", 80),
        (VocoderTask, "vocoder", 80),
        (ARTask, "ar", 150),
        (NARTask, "nar", 75),
    ],
)
def test_paper_size_takes_a_training_step(task, name, millions, features, corpus):
    args = task.get_parser().parse_args(["--config", str(CONF / f"train_{name}.yaml")])
    args.features = features | {"mel": tiny.read(CONF / "features.yaml")["mel"]}
    args.tokens = describe_tokens(tiny.SHAPE | {"codebook_size": 1024}, "")
    args.text = tiny.read(corpus / "phn/text.yaml")
    args.model_conf.pop("stream_steps", None)  # so that all parts train
    model = task.build_model(args)
    assert sum(p.numel() for p in model.parameters()) > millions * 1e6
    optimizer = task.build_optimizers(args, model)[0]
    watched = optimizer.param_groups[0]["params"][-1]
    before, output = watched.detach().clone(), model(**paper_batch(name))
    (output["loss"] if name == "vocoder" else output[0]).backward()
    optimizer.step()
    assert watched.isfinite().all()
    assert not torch.equal(watched, before)


@pytest.mark.parametrize("setting", [{"widht": 8}, {"width": "8"}])
def test_a_wrong_setting_is_named(setting):
    args = argparse.Namespace(tokens=describe_tokens(tiny.SHAPE, ""), model_conf=setting)
    with pytest.raises(InputError, match=next(iter(setting))):
        NARTask.build_model(args)


def test_a_dump_from_a_later_release_is_refused():
    tokens = describe_tokens(tiny.SHAPE, "") | {"pgpt_format": 99}
    with pytest.raises(InputError, match="format 99"):
        NARTask.build_model(argparse.Namespace(tokens=tokens, model_conf={}))


def test_checkpoints_hold_no_frozen_weights(pack):
    stored = torch.load(pack.parent / "tokenizer/checkpoint.pth", weights_only=True)["model"]
    assert {name.split(".")[0] for name in stored} == {
        *("semantic_stream", "acoustic_stream", "speaker_encoder", "speaker_losses"),
        *("timbre", "flow", "denoiser", "postnet", "mel_standardizer", "phonetic_losses", "steps"),
    }

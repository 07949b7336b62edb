"""The recipe's stages, run in this process, which saves their imports."""

import importlib
import subprocess
import sys
from unittest import mock

import tiny

SETS = ["--sets", "train", "dev"]


def run(module, *arguments):
    with mock.patch.object(sys, "argv", [module, *map(str, arguments)]):
        importlib.import_module(f"espnet_pgpt.bin.{module}").main()


def prepare(directory):
    """Stages 1 to 3."""
    data, raw = ["--data", directory / "data", *SETS], ["--output", directory / "raw"]
    # eSpeak NG's audio depends on all that it said before, so it gets a process of its own.
    program = [sys.executable, "-m", "espnet_pgpt.bin.prepare_synthetic", "--sentences", "1"]
    subprocess.run([*program, directory / "audio", directory / "data"], check=True)
    run("check_audio", *data, *raw, "--min_seconds", 0.5, "--max_seconds", 20)
    run("select_utterances", *data, *raw)
    text = directory / "raw/train/text"
    run("build_token_list", text, directory / "phn", "--token_type", "phn", "--nbpe", 0)
    run("build_token_list", text, directory / "bpe", "--token_type", "bpe", "--nbpe", 320)
    return directory


def train(model, config, output, shape, data, *arguments):
    """Train and validate on the training set, and return the checkpoint."""
    arguments = [*arguments, "--config", tiny.write(output / "in.yaml", tiny.shrink(config, model))]
    for side in ("train", "valid"):
        arguments += [f"--{side}_shape_file", shape]
        for triple in data:
            arguments += [f"--{side}_data_path_and_name_and_type", triple]
    run("train", model, *arguments, "--output_dir", output)
    return output / "latest.pth"


def train_all(corpus, features, exp, text="phn", base=None, **configs):
    """Stages 5 to 11, with features computed on the fly. Return the pack's folder."""
    configs = {m: f"train_{m}.yaml" for m in ("tokenizer", "ar", "nar")} | configs
    raw, tokens, aligned = corpus / "raw/train", exp / "tokens", exp / "aligned/train"
    frames, data = raw / "utt2num_frames", ["--data", corpus / "raw", "--sets", "train"]
    features = ["--features", tiny.write(exp / "features.yaml", features)]
    text = ["--text", corpus / text / "text.yaml"]
    parts = []

    def step(model, *arguments):
        if base:
            start = ["--init_param", base / f"{model}.pth", "--seed", 1]
            arguments = [*arguments, *start, "--model_conf_file", base / f"{model}.yaml"]
        if configs.get(model):
            parts.extend([f"--{model}", train(model, configs[model], exp / model, *arguments)])

    speech = [f"{raw}/wav.scp,speech,audio_16000"]
    voice = [
        f"{raw}/utt2spk,utt2spk,text",
        f"{raw}/speaker_id,speaker_id,text_int",
        f"{raw}/text,text,text",
    ]
    step("tokenizer", frames, speech + voice, *features, *text, "--speakers", 8)
    step("vocoder", frames, speech, *features)
    run("dump_tokens", *data, "--checkpoint", parts[1], "--output", tokens)
    run("merge_shards", *data, "--output", tokens)
    for module in ("train_aligner", "align"):
        run(module, *data, "--tokens", tokens, *text, "--output", aligned.parent)
    run("merge_shards", *data, "--output", aligned.parent)
    pairs = [
        f"{tokens}/train/tokens.scp,tokens,kaldiio",
        f"{raw}/utt2spk,utt2spk,text",
    ]
    symbols = [f"{aligned}/{name},{name},text_int" for name in ("text", "durations")]
    step("ar", aligned / "shape", symbols + pairs, "--tokens", tokens / "tokens.yaml", *text)
    step("nar", frames, pairs, "--tokens", tokens / "tokens.yaml")
    decoding = ["--inference_config", tiny.TEMPLATE / "conf/decode.yaml"]
    run(
        "assemble",
        *parts,
        *decoding,
        "--aligner",
        aligned.parent / "aligner.npz",
        "--output",
        exp / "model",
    )
    return exp / "model"

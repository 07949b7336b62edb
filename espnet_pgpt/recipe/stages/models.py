"""Training the four models, and the token dump and the alignment between them."""

import shutil
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from espnet_pgpt.constants import VOCODER_UTTERANCES
from espnet_pgpt.recipe import digests, token_list
from espnet_pgpt.recipe.dumps import cached_tables
from espnet_pgpt.recipe.experiment import Experiment, Steps, describe_features
from espnet_pgpt.recipe.settings import is_pretrained, read_settings
from espnet_pgpt.recipe.stamps import Stamp, as_stored
from espnet_pgpt.recipe.steps import Step
from espnet_pgpt.recipe.training import Training
from espnet_pgpt.utils.files import count_lines, read_yaml

FROM_PACK = ("tokenizer", "ar", "nar")
"""The models whose `model_conf` every pack to fine-tune replaces."""

BINDING = ("mel", "features", "codebooks", "token list", "token_type", "pretrained")

type Tables = dict[str, tuple[Path, str]]
"""For each of ESPnet's data names, its table and its type."""

type Data = Callable[[str], tuple[Path, Tables]]
"""Gives a set's shape file and its tables."""


def data_options(x: Experiment, folder: Path, data: Data) -> list[object]:
    """Name both sets' tables to ESPnet. A large training set is dealt out to splits first."""
    options: list[object] = []
    for side, name in (("train", x.options.train_set), ("valid", x.options.valid_set)):
        shape, tables = data(name)
        splits = -(-count_lines(shape) // x.options.split_size) if side == "train" else 1
        if splits > 1:
            paths, dealt = [shape, *(path for path, _ in tables.values())], folder / ".splits"
            x.launch.single(folder, "split_tables", *paths, "--splits", splits, "--output", dealt)
            shape = dealt / shape.name
            tables = {key: (dealt / path.name, kind) for key, (path, kind) in tables.items()}
            options += ["--multiple_iterator", "true"]
        options += [f"--{side}_shape_file", shape]
        for key, (path, kind) in tables.items():
            options += [f"--{side}_data_path_and_name_and_type", f"{path},{key},{kind}"]
    return options


def evidence(inputs: Mapping[str, Any], folder: Path) -> Stamp:
    """Tell what a run with no stamp was trained from, as far as ESPnet's config.yaml does."""
    stored = read_yaml(path) if (path := folder / "config.yaml").exists() else {}
    known: dict[str, Any] = {"settings": {name: stored.get(name) for name in inputs["settings"]()}}
    known |= {"features": describe_features(stored.get("features") or {})}
    known |= {"mel": known["features"].get("mel")}
    known |= {"codebooks": digests.digest([(stored.get("tokens") or {}).get("fingerprint")])}
    known |= {"token list": digests.digest(stored["text"]["symbols"])} if stored.get("text") else {}
    told = as_stored({name: value for name, value in known.items() if name in inputs})
    return Stamp(told, (folder / ".done").exists(), epochs=stored.get("max_epoch", 0))


def training(
    x: Experiment,
    task: str,
    title: str,
    inputs: Mapping[str, Any],
    data: Data,
    files: Callable[[Path], Sequence[object]],
    **traits: Any,
) -> Training:
    """Return the step that trains by `--<task>_config`. `files` gives the task's own options."""
    options = x.options
    config, words = getattr(options, f"{task}_config"), getattr(options, f"{task}_args")
    # The config is read when its turn comes, which may be days into the run.
    read = partial(read_settings, config, words, bool(options.pretrained) and task in FROM_PACK)
    start = {"--pretrained": x.pack(), "pretrained": x.pretrained}
    inputs = {"settings": lambda: read()[0], **start, **inputs}

    def make(folder: Path) -> None:
        arguments = [task, "--config", config, *files(folder), *data_options(x, folder, data)]
        if options.pretrained and (weights := x["pretrained"] / f"{task}.pth").exists():
            arguments += ["--model_conf_file", weights.with_suffix(".yaml")]
            arguments += ["--init_param", weights]
        if options.ngpu:
            # ESPnet's mixed precision is bfloat16, but for its GAN trainer: float16 can overflow.
            arguments += ["--use_tf32" if task == "vocoder" else "--use_amp", "true"]
        arguments += ["--output_dir", folder, "--resume", "true"]
        x.launch.train(folder, *arguments, *words.split())
        shutil.rmtree(folder / ".splits", ignore_errors=True)

    return Training(
        title,
        inputs=inputs,
        make=make,
        max_epoch=lambda: read()[1],
        accept=options.accept_changes,
        binding=BINDING,
        evidence=partial(evidence, inputs),
        **x.place_run(task) | traits,
    )


def own_table(x: Experiment, folder: Path) -> Path:
    """Give a run its copy of the token list: the one that it began with, if it has begun."""
    table = token_list.trained_table(folder) or token_list.read_table(x["text"])
    return token_list.write_table(folder, table)


def audio_type(x: Experiment) -> str:
    """Return the data type that reads audio at the mel's sample rate."""
    return f"audio_{read_yaml(x.features_config())['mel']['fs']}"


def feature_steps(x: Experiment) -> list[Step]:
    return [step for name, step in x.steps.items() if name.startswith("features/")]


def train_tokenizer(x: Experiment) -> Steps:
    options = x.options
    settings, _ = read_settings(options.tokenizer_config, options.tokenizer_args, False)
    conf = settings.get("model_conf") or {}

    def grades(name: str) -> str | None:
        return digests.source(x.data() / name / "utt2grade")

    def data(name: str) -> tuple[Path, Tables]:
        raw = x.raw / name
        tables = {"speaker_id": (raw / "speaker_id", "text_int"), "text": (raw / "text", "text")}
        if all(map(grades, options.sets)):
            tables["grade"] = x.data() / name / "utt2grade", "text_int"
        if options.cache_features:
            cache = cached_tables(x[f"features/{name}"])
            tables |= {key: (path, "kaldiio") for key, path in cache.items()}
        else:
            tables["speech"] = raw / "wav.scp", audio_type(x)
        if options.pretrained or not (conf.get("flow") or {}).get("attention"):  # it takes a prompt
            tables["utt2spk"] = raw / "utt2spk", "text"
        return raw / "utt2num_frames", tables

    def files(folder: Path) -> list[object]:
        speakers = count_lines(x.raw / options.train_set / "spk2utt")
        table = own_table(x, folder)
        return ["--features", x.features_config(), "--text", table, "--speakers", speakers]

    inputs = {"features": x.features, **x.of_sets(audio=x.audio, grades=grades)}
    if options.pretrained or conf.get("phonetic"):
        inputs |= {"token_type": x.token_type(), **x.of_sets(transcripts=x.transcripts)}
    traits = {"reads": [x.steps["text"], *feature_steps(x)], "renews": not options.pretrained}
    step = training(x, "tokenizer", "Train the tokenizer", inputs, data, files, **traits)
    yield "tokenizer", step


def tokenizer_inputs(x: Experiment) -> list[object]:
    """Return the options that `dumps.add_inputs` reads."""
    cached = [step.place for step in feature_steps(x)]
    cache = ["--features", *cached] if cached else []
    return ["--checkpoint", x["tokenizer"] / "latest.pth", *cache]


def run_tokenizer(x: Experiment, program: str, folder: Path, *more: object) -> None:
    """Run a program that takes both sets through the trained tokenizer."""
    places = ["--data", x.raw, "--sets", *x.options.sets, "--output", folder]
    x.launch.parallel(folder, program, *places, *tokenizer_inputs(x), *more, gpu=True)
    x.launch.single(folder, "merge_shards", *places)


def train_vocoder(x: Experiment) -> Steps:
    """With a `predicted_share`, it trains on the utterances whose predicted mels are dumped."""
    options = x.options
    if not options.vocoder_config or is_pretrained(options.vocoder_config):
        return
    settings, _ = read_settings(options.vocoder_config, options.vocoder_args, False)
    most = settings.get("max_utterances", VOCODER_UTTERANCES)
    predicted = bool(settings.get("predicted_share"))

    def data(name: str) -> tuple[Path, Tables]:
        home = (x["mels"] if predicted else x.raw) / name
        tables = {"speech": (home / "wav.scp", audio_type(x))}
        if predicted:
            return home / "shape", tables | {"mel": (home / "mel.scp", "kaldiio")}
        return home / "utt2num_frames", tables

    def files(_: Path) -> list[object]:
        return ["--features", x.features_config()]

    def dump(folder: Path) -> None:
        run_tokenizer(x, "dump_mels", folder, "--max_utterances", most)

    sources: dict[str, Any] = x.of_sets(audio=x.audio)
    if predicted:
        sources["tokenizer"] = x.tokenizer
        paths = x.of_sets(paths=lambda name: digests.content(x[f"raw/{name}"] / "wav.scp"))
        inputs = sources | paths | {"sets": options.sets, "max_utterances": most}
        where = x.place_output("mels", tagged=True)
        yield (
            "mels",
            Step("Predict mels", inputs=inputs, make=dump, reads=feature_steps(x), **where),
        )
    inputs = {"mel": lambda: x.features()["mel"], **sources}
    reads = [x.steps["mels"]] if predicted else []
    yield "vocoder", training(x, "vocoder", "Train the vocoder", inputs, data, files, reads=reads)


def dump_tokens(x: Experiment) -> Steps:
    make = partial(run_tokenizer, x, "dump_tokens")
    inputs = {"tokenizer": x.tokenizer, "sets": x.options.sets, **x.of_sets(audio=x.audio)}
    where = x.place_output("tokens", tagged=True)
    yield "tokens", Step("Dump tokens", inputs=inputs, make=make, reads=feature_steps(x), **where)


def align(x: Experiment) -> Steps:
    def make(folder: Path) -> None:
        places = ["--data", x.raw, "--sets", *x.options.sets, "--output", folder]
        sources = ["--tokens", x["tokens"], "--text", x["text"] / token_list.TABLE]
        start = ["--pretrained", x["pretrained"] / "aligner.npz"] if x.options.pretrained else []
        x.launch.single(folder, "train_aligner", *places, *sources, *start)
        x.launch.parallel(folder, "align", *places, *sources)
        x.launch.single(folder, "merge_shards", *places)

    inputs: dict[str, Any] = {"codebooks": x.codebooks, "token list": x.symbols}
    inputs |= {"pretrained": x.pretrained, "sets": x.options.sets}
    inputs |= x.of_sets(audio=x.audio, transcripts=x.transcripts)
    where = x.place_output("aligned", tagged=True)
    yield "aligned", Step("Align text and tokens", inputs=inputs, make=make, **where)


def token_tables(x: Experiment, name: str) -> Tables:
    tokens, speakers = x["tokens"] / name / "tokens.scp", x.raw / name / "utt2spk"
    return {"tokens": (tokens, "kaldiio"), "utt2spk": (speakers, "text")}


def token_files(x: Experiment) -> list[object]:
    """Name the dump, and what makes its tokens audible in TensorBoard."""
    files = ["--tokens", x["tokens"] / "tokens.yaml", "--tokenizer", x["tokenizer"] / "latest.pth"]
    return [*files, "--recordings", x.raw / x.options.valid_set / "wav.scp"]


def train_ar(x: Experiment) -> Steps:
    def data(name: str) -> tuple[Path, Tables]:
        aligned = x["aligned"] / name
        text = {key: (aligned / key, "text_int") for key in ("text", "durations")}
        return aligned / "shape", text | token_tables(x, name)

    def files(folder: Path) -> list[object]:
        return [*token_files(x), "--text", own_table(x, folder)]

    inputs = {"codebooks": x.codebooks, "token_type": x.token_type(), "token list": x.symbols}
    inputs |= x.of_sets(audio=x.audio, transcripts=x.transcripts)
    yield "ar", training(x, "ar", "Train the AR", inputs, data, files, reads=[x.steps["aligned"]])


def train_nar(x: Experiment) -> Steps:
    def data(name: str) -> tuple[Path, Tables]:
        return x.raw / name / "utt2num_frames", token_tables(x, name)

    def files(_: Path) -> list[object]:
        return token_files(x)

    def wanted() -> bool:
        """A pack with no NAR has an AR that needs none."""
        return not x.options.pretrained or (x["pretrained"] / "nar.pth").exists()

    if x.options.nar_config:
        inputs = {"codebooks": x.codebooks, **x.of_sets(audio=x.audio)}
        yield "nar", training(x, "nar", "Train the NAR", inputs, data, files, wanted=wanted)

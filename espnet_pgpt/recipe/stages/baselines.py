"""Stock ESPnet models to compare with. One that fails does not keep a model from its scores."""

import re
from functools import partial
from pathlib import Path
from typing import Any

from espnet_pgpt.recipe import digests, token_list
from espnet_pgpt.recipe.experiment import Experiment, Steps
from espnet_pgpt.recipe.stages.models import Tables, training
from espnet_pgpt.recipe.stages.results import list_digest
from espnet_pgpt.recipe.steps import Step
from espnet_pgpt.utils.files import read_yaml

TABLES = {
    "text": ("text", "text"),
    "durations": ("durations", "text_int"),
    "spembs": ("pgpt_speaker.scp", "kaldiio"),
    **{name: (f"{name}.scp", "kaldiio") for name in ("speech", "pitch", "energy")},
}


def train_baseline(x: Experiment) -> Steps:
    """It learns from our phonemes, durations and speaker vectors, so it belongs to a tokenizer."""
    if not (x.options.whisper and x.options.baseline_config):
        return

    def takes_phonemes() -> bool:
        return not token_list.read_table(x["text"])["bpemodel"]

    def dump(folder: Path) -> None:
        places = ["--data", x.raw, "--sets", *x.options.sets, "--output", folder]
        sources = ["--aligned", x["aligned"], "--model", x["model"]]
        x.launch.parallel(folder, "dump_baseline", *places, *sources)
        x.launch.single(folder, "merge_shards", *places)

    def data(name: str) -> tuple[Path, Tables]:
        folder = x["baseline data"] / name
        return folder / "shape", {
            key: (folder / file, kind) for key, (file, kind) in TABLES.items()
        }

    def files(folder: Path) -> list[object]:
        return ["--text", x["text"] / token_list.TABLE, "--features", x.features_config()]

    inputs = {"tokenizer": x.tokenizer, "token list": x.symbols}
    inputs |= x.of_sets(audio=x.audio, transcripts=x.transcripts)
    traits: dict[str, Any] = {"wanted": takes_phonemes, "optional": True}
    dumped = Step(
        "Dump the baseline's data",
        inputs=inputs | {"sets": x.options.sets},
        make=dump,
        reads=[x.steps["aligned"], x.steps["model"]],
        **x.place_output("baseline", tagged=True) | traits,
    )
    yield "baseline data", dumped
    title = "Train the baseline"
    yield "baseline", training(x, "baseline", title, inputs, data, files, reads=[dumped], **traits)


def decode_baselines(x: Experiment) -> Steps:
    for name in x.options.tests if x.options.whisper else ():
        for model in x.options.baselines.split():
            path = Path(model.replace("=", "_"))
            label = "/".join(path.parts[-2:]) if Path(model).exists() else str(path)
            yield f"baselines/{name}/{model}", decode_with(x, name, model, label)
        if trained := x.steps.get("baseline"):
            model = str(trained.names[0] / "latest.pth")
            yield f"baselines/{name}", decode_with(x, name, model, f"baseline{x.suffix}", trained)


def decode_with(
    x: Experiment, name: str, model: str, label: str, trained: Step | None = None
) -> Step:
    """Return the step that speaks a set with a stock model. Its stamp's owner names its row."""
    config, root = x.options.baselines_config, x.options.expdir / "baselines" / name

    def weights() -> Path:
        return trained.place / "latest.pth" if trained else Path(model)

    def make(folder: Path) -> None:
        arguments = [x.raw / name / "meta.lst", "--model", weights() if trained else model]
        arguments += ["--config", config] if config else []
        arguments += ["--spembs", f"pgpt:{x['model']}"] if trained else []
        x.launch.pgpt(folder, "baseline", *arguments)

    inputs = {
        "list": partial(list_digest, x, name),
        "model": lambda: digests.source(weights()) or model,
        "options": read_yaml(Path(config)).get(model) if config else None,
    }
    return Step(
        f"Decode {name} with {label}",
        [root / re.sub(r"[^\w+-]", "_", model)],
        inputs,
        make,
        owner=label,
        siblings=partial(root.glob, "[!.]*"),
        wanted=trained.wanted if trained else lambda: True,
        optional=True,
    )

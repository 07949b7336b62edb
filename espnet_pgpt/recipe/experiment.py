"""One experiment of a recipe: its options, the names of its folders, and its steps so far."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from espnet_pgpt.pack.archive import STARTER, WEIGHTS
from espnet_pgpt.recipe import digests
from espnet_pgpt.recipe.launcher import Launcher
from espnet_pgpt.recipe.options import Options
from espnet_pgpt.recipe.steps import Step, family
from espnet_pgpt.recipe.token_list import read_table
from espnet_pgpt.utils.files import read_yaml

DATA = Path("data")

type Steps = Iterator[tuple[str, Step]]


class Experiment:
    """What the stages share. Each stage adds its steps, by name, for later ones to read."""

    def __init__(self, options: Options) -> None:
        self.options, self.launch = options, Launcher(options)
        self.steps: dict[str, Step] = {}
        self.raw = options.dumpdir / "raw"
        self.suffix = f"_{options.tag}" if options.tag else ""
        self.inference_suffix = self.suffix + (f"@{tag}" if (tag := options.inference_tag) else "")

    def __getitem__(self, name: str) -> Path:
        """Return the folder of a step that has run."""
        return self.steps[name].place

    def place_run(self, name: str) -> dict[str, Any]:
        """Place a training run at `exp/<name>_<tag>`, unless another tag has made the same."""
        expdir = self.options.expdir
        return {"names": [expdir / f"{name}{self.suffix}"], "siblings": family(expdir, name)}

    def place_output(
        self, name: str, below: str = "", tagged: bool = False, root: Path | None = None
    ) -> dict[str, Any]:
        """Place output at `dump/<name>`, with the tag if `tagged` or another holds that name."""
        dumpdir, expdir = root or self.options.dumpdir, self.options.expdir
        where = "" if self.suffix and expdir == Path("exp") else f"_{expdir.name}"
        names = [name + self.suffix * tagged, name + where + self.suffix]
        return {
            "names": [dumpdir / own / below for own in names],
            "siblings": family(dumpdir, name, below),
            "owner": f"{expdir}:{self.options.tag}",
            "linked": tagged,
        }

    def data(self) -> Path:
        """Without stage 1, `data` is taken as it is, whoever wrote it."""
        return self["data"] if "data" in self.steps else DATA

    def audio(self, name: str) -> str:
        """Digest a set's ids, speakers and recordings. Where these lie does not count."""
        return digests.content(*(self[f"raw/{name}"] / t for t in ("utt2spk", "utt2checksum")))

    def transcripts(self, name: str) -> str:
        return digests.content(self[f"raw/{name}"] / "text")

    def of_sets(self, **kinds: Callable[[str], object]) -> dict[str, Any]:
        """Return inputs for each kind of data, in the training set and the validation set."""
        sides = {"training": self.options.train_set, "validation": self.options.valid_set}
        return {
            f"{side} {kind}": partial(of, name)
            for kind, of in kinds.items()
            for side, name in sides.items()
        }

    def features_config(self) -> Path:
        if self.options.pretrained:
            return self["pretrained"] / "features.yaml"
        return Path(self.options.features_config)

    def features(self) -> dict[str, Any]:
        return describe_features(read_yaml(self.features_config()))

    def pack(self) -> str:
        """Stand for `--pretrained` before it is unpacked. The starter is the one first unpacked."""
        model = self.options.pretrained
        path = Path(model).expanduser()
        local = model not in ("", STARTER) and digests.source(
            path / WEIGHTS if path.is_dir() else path
        )
        return local or model

    def pretrained(self) -> str | None:
        if not self.options.pretrained:
            return None
        return digests.content(self["pretrained"] / "pack/model.pth")

    def token_type(self) -> str:
        options = self.options
        return options.token_type + f" {options.nbpe}" * (options.token_type == "bpe")

    def symbols(self) -> str:
        return digests.digest(read_table(self["text"])["symbols"])

    def tokenizer(self) -> str:
        return digests.content(self["tokenizer"] / "latest.pth")

    def codebooks(self) -> str:
        """Digest the streams' weights, which stay as they are when only the decoder trains on."""
        return digests.digest([read_yaml(self["tokens"] / "tokens.yaml")["fingerprint"]])


def describe_weights(conf: Any) -> Any:
    """Return a pretrained model's settings, with a digest if its `weights` are a local path."""
    weights = conf.get("weights") if isinstance(conf, dict) else None
    local = weights and digests.source(Path(weights))
    return conf | {"file": local} if local else conf


def describe_features(config: dict[str, Any]) -> dict[str, Any]:
    return {role: describe_weights(conf) for role, conf in config.items()}

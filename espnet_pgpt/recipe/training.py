"""Starting ESPnet's trainer on a recipe's tables, in whose paths the folder `SET` is each set."""

import argparse
import pkgutil
import shutil
from pathlib import Path
from typing import Any

from espnet_pgpt.errors import InputError
from espnet_pgpt.recipe.splitting import split_tables
from espnet_pgpt.tasks import TASKS
from espnet_pgpt.utils.files import count_lines, read_yaml, replacing, write_yaml

PIECES, SPLITS = "bpe.model", ".splits"


def beside(table: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Prefer the folder's own sentencepiece model to the one at the path that was stored."""
    own = table["bpemodel"] and (folder / PIECES).exists()
    return table | {"bpemodel": str(folder / PIECES)} if own else table


def copy_token_list(source: Path, folder: Path) -> Path:
    """Give a run its own copy, so that no new list changes its ids."""
    table = beside(read_yaml(source), source.parent)
    if table["bpemodel"]:
        with replacing(folder / PIECES) as temporary:
            shutil.copyfile(table["bpemodel"], temporary)
    write_yaml(folder / "text.yaml", beside(table, folder))
    return folder / "text.yaml"


def check_tokens(tokens: Path, folder: Path) -> None:
    """A resumed run writes its config anew, and would forget which tokens it has learnt."""
    if (folder / "checkpoint.pth").exists():
        learnt = read_yaml(folder / "config.yaml")["tokens"]["fingerprint"]
        if learnt != read_yaml(tokens)["fingerprint"]:
            raise InputError(f"{folder} has learnt other tokens than those of {tokens}.")


def tables_of(args: argparse.Namespace, name: str) -> dict[str, tuple[Path, str]]:
    """Return a set's tables and their types, by ESPnet's data names."""
    tables = {}
    for triple in args.table:
        path, key, kind = triple.replace("/SET/", f"/{name}/").rsplit(",", 2)
        rate = f"_{read_yaml(args.features)['mel']['fs']}" if kind == "audio" else ""
        tables[key] = Path(path), kind + rate
    cached = sorted(Path(args.cache, name).glob("*.scp")) if args.cache else []
    # Releases up to 0.3.0 also wrote `prompt_*`.
    return tables | {p.stem: (p, "kaldiio") for p in cached if not p.match("prompt_*")}


def data_options(args: argparse.Namespace) -> list[object]:
    """Name both sets' tables to ESPnet. A large training set is dealt out to splits first."""
    options: list[object] = []
    for side, name in zip(("train", "valid"), args.sets, strict=False):
        shape, tables = Path(args.shape.replace("/SET/", f"/{name}/")), tables_of(args, name)
        if side == "train" and (splits := -(-count_lines(shape) // args.split_size)) > 1:
            dealt = args.output_dir / SPLITS
            split_tables([shape, *(path for path, _ in tables.values())], dealt, splits)
            shape = dealt / shape.name
            tables = {key: (dealt / path.name, kind) for key, (path, kind) in tables.items()}
            options += ["--multiple_iterator", "true"]
        options += [f"--{side}_shape_file", shape]
        for key, (path, kind) in tables.items():
            options += [f"--{side}_data_path_and_name_and_type", f"{path},{key},{kind}"]
    return options


def train(args: argparse.Namespace, others: list[str]) -> None:
    if args.tokens:
        check_tokens(args.tokens, args.output_dir)
    if args.text:
        args.text = copy_token_list(args.text, args.output_dir)
    options = data_options(args)
    for name in ("output_dir", "features", "tokens", "text"):
        options += [f"--{name}", vars(args)[name]] * bool(vars(args)[name])
    pkgutil.resolve_name(TASKS[args.task]).main(cmd=[*map(str, options), *others])
    shutil.rmtree(args.output_dir / SPLITS, ignore_errors=True)

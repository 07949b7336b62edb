"""Copies of the token list. A training run keeps its own, so that no rebuild changes its ids."""

import shutil
from pathlib import Path
from typing import Any

from espnet_pgpt.recipe.outputs import published
from espnet_pgpt.recipe.training import has_weights
from espnet_pgpt.utils.files import read_yaml, replacing, write_yaml

TABLE, PIECES = "text.yaml", "bpe.model"

type Table = dict[str, Any]
"""The arguments of `TextEncoder`."""


def beside(table: Table, folder: Path) -> Table:
    """Prefer the folder's own sentencepiece model to the one at the path that was stored."""
    own = table["bpemodel"] and (folder / PIECES).exists()
    return table | {"bpemodel": str(folder / PIECES)} if own else table


def read_table(folder: Path) -> Table:
    return beside(read_yaml(folder / TABLE), folder)


def trained_table(folder: Path) -> Table | None:
    """Return the table that the weights in `folder` were trained with, if there are any."""
    if not has_weights(folder) or not (folder / "config.yaml").exists():
        return None
    table = read_yaml(folder / "config.yaml").get("text")
    return beside(table, folder) if table else None


def write_table(folder: Path, table: Table) -> Path:
    if table["bpemodel"]:
        with replacing(folder / PIECES) as temporary:
            shutil.copyfile(table["bpemodel"], temporary)
        table = table | {"bpemodel": str(published(folder / PIECES))}
    write_yaml(folder / TABLE, table)
    return folder / TABLE

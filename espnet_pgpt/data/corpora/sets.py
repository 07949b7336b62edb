"""Writing `data/<set>` from a corpus."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from espnet_pgpt.data.tables import Utterance, write_data_dir, write_segments, write_table
from espnet_pgpt.errors import InputError
from espnet_pgpt.utils.ownership import building

SETS = ("train", "dev", "test")


def portable(audio: Path, recipe: Path) -> Path:
    """Name a recording in the recipe's folder from there, so that the folder can move."""
    return audio.relative_to(recipe) if str(audio).startswith(f"{recipe}/") else audio


def write_sets(
    corpus: Path,
    output: Path,
    sets: Mapping[str, Iterable[Utterance]],
    tables: Mapping[str, Iterable[tuple[str, object]]] | None = None,
    segments: bool = False,
) -> None:
    """Write the sets and any further `tables`: all of them, or none if an edit is in the way.

    With `segments`, a set that holds parts of recordings gets a table of that name.
    """
    for name in sets:
        if corpus.resolve() == (output / name).resolve():
            raise InputError(
                f"{corpus} is the corpus, and also where the set {name} would be written. "
                f"Move it out of {output}, or pass --stage 2 to use the sets there as they are."
            )
    recipe = Path.cwd()
    with building(output, ", or pass --stage 2 to go on with the sets as they are") as built:
        for name, members in sets.items():
            placed = (replace(u, audio=portable(u.audio, recipe)) for u in members)
            write_data_dir(built / name, placed)
            if segments:
                write_segments(built / name)
        for name, rows in (tables or {}).items():
            write_table(built / name, rows)

"""Writing `data/<set>` from a corpus."""

import functools
import itertools
import multiprocessing
import shutil
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from espnet_pgpt.data.corpora import emilia, libritts
from espnet_pgpt.data.pipes import Pipes
from espnet_pgpt.data.tables import Utterance, write_data_dir, write_segments, write_table
from espnet_pgpt.errors import InputError
from espnet_pgpt.recipe import legacy
from espnet_pgpt.recipe.jobs import cores
from espnet_pgpt.recipe.outputs import building
from espnet_pgpt.utils.progress import announce, progress


def portable(audio: Path, recipe: Path) -> Path:
    """Name a recording in the recipe's folder from there, so that the folder can move."""
    return audio.relative_to(recipe) if str(audio).startswith(f"{recipe}/") else audio


def run_pipes(pipes: Pipes) -> None:
    if count := sum(1 for _ in pipes):
        with ThreadPoolExecutor(cores()) as pool, progress(count, "pipes") as bar:
            for batch in itertools.batched(pipes, 16 * cores()):
                bar.update(len([*pool.map(pipes.run, batch)]))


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
    # To release 0.2.0's pgpt.sh, another spelling of a path would be other data.
    recipe = None if (output / legacy.STARTED).exists() else Path.cwd()
    with building(output, ", or pass --stage 2 to go on with the sets as they are") as built:
        for name, members in sets.items():
            placed = (replace(u, audio=portable(u.audio, recipe)) if recipe else u for u in members)
            write_data_dir(built / name, placed)
            if segments:
                write_segments(built / name)
        for name, rows in (tables or {}).items():
            write_table(built / name, rows)


def prepare_libritts(root: Path, output: Path) -> None:
    sets = {}
    for name, subsets in libritts.SETS.items():
        if not (present := [subset for subset in subsets if (root / subset).is_dir()]):
            raise InputError(
                f"{root} has none of {', '.join(subsets)}. "
                "Pass --local_data_opts --download to fetch what it lacks."
            )
        for subset in sorted(set(subsets) - set(present)):
            announce(f"{name} goes without {subset}. --local_data_opts --download would fetch it.")
        sets[name] = itertools.chain(*(libritts.find_utterances(root / s) for s in present))
    write_sets(root, output, sets)


def prepare_emilia(corpus: Path, output: Path, languages: Collection[str], held_out: int) -> None:
    sources, cache = emilia.find_sources(corpus, languages), output / ".emilia"
    indexes = []
    fresh = multiprocessing.get_context("spawn")  # a fork can inherit another thread's lock
    with ProcessPoolExecutor(cores(), fresh) as pool, progress(len(sources), "read") as bar:
        for index in pool.map(functools.partial(emilia.Index.build, cache=cache), sources):
            indexes.append(index)
            bar.update()

    reasons = Counter(reason for index in indexes for _, reason in index.filtered())
    kept = sum(index.count() for index in indexes)
    counts = "; ".join(f"{reason}: {count}" for reason, count in reasons.most_common())
    if reasons.total() > kept:
        raise InputError(f"Most of the corpus is unusable, with {kept} clips left. {counts}")
    announce(f"{kept} clips kept, {reasons.total()} in {output / 'filtered'}. {counts}")

    held = emilia.hold_out(indexes, held_out)
    unheard = {utterance.speaker for members in held.values() for utterance in members}
    rest = (u for index in indexes for u in index.utterances() if u.speaker not in unheard)
    filtered = (row for index in indexes for row in index.filtered())
    write_sets(corpus, output, {**held, "train": rest}, {"filtered": filtered})
    shutil.rmtree(cache)

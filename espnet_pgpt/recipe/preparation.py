"""Writing `data/<set>` from a corpus."""

import functools
import itertools
import multiprocessing
import shutil
from collections import Counter
from collections.abc import Collection
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from espnet_pgpt.data.corpora import emilia, libritts
from espnet_pgpt.data.tables import write_data_dir
from espnet_pgpt.errors import InputError
from espnet_pgpt.recipe.jobs import cores
from espnet_pgpt.utils.files import writing
from espnet_pgpt.utils.progress import announce, progress


def prepare_libritts(root: Path, output: Path) -> None:
    for name, subsets in libritts.SETS.items():
        if not (present := [subset for subset in subsets if (root / subset).is_dir()]):
            raise InputError(
                f"{root} has none of {', '.join(subsets)}. "
                "Pass --local_data_opts --download to fetch what it lacks."
            )
        for subset in sorted(set(subsets) - set(present)):
            announce(f"{name} goes without {subset}. --local_data_opts --download would fetch it.")
        found = (libritts.find_utterances(root / subset) for subset in present)
        write_data_dir(output / name, itertools.chain(*found))


def prepare_emilia(corpus: Path, output: Path, languages: Collection[str], held_out: int) -> None:
    sources, cache = emilia.find_sources(corpus, languages), output / ".emilia"
    indexes = []
    fresh = multiprocessing.get_context("spawn")  # a fork can inherit another thread's lock
    with ProcessPoolExecutor(cores(), fresh) as pool, progress(len(sources), "read") as bar:
        for index in pool.map(functools.partial(emilia.Index.build, cache=cache), sources):
            indexes.append(index)
            bar.update()

    reasons: Counter[str] = Counter()
    with writing(output / "filtered") as file:
        for index in indexes:
            for key, reason in index.filtered():
                reasons[reason] += 1
                print(key, reason, file=file)
    kept = sum(index.count() for index in indexes)
    counts = "; ".join(f"{reason}: {count}" for reason, count in reasons.most_common())
    summary = f"{kept} clips kept, {reasons.total()} in {output / 'filtered'}. {counts}"
    if reasons.total() > kept:
        raise InputError(f"Most of the corpus is unusable: {summary}")
    announce(summary)

    held = emilia.hold_out(indexes, held_out)
    for name, members in held.items():
        write_data_dir(output / name, members)
    unheard = {utterance.speaker for members in held.values() for utterance in members}
    rest = (u for index in indexes for u in index.utterances() if u.speaker not in unheard)
    write_data_dir(output / "train", rest)
    shutil.rmtree(cache)

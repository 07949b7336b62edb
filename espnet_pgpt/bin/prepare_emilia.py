"""Write data/{train,dev,test} from Emilia, and data/filtered with what is left out."""

import argparse
import functools
import multiprocessing
import shutil
from collections import Counter
from collections.abc import Collection
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from espnet_pgpt.data.corpora import emilia
from espnet_pgpt.data.corpora.sets import write_sets
from espnet_pgpt.errors import InputError
from espnet_pgpt.recipe import program
from espnet_pgpt.recipe.jobs import cores
from espnet_pgpt.utils.progress import announce, progress


def prepare(corpus: Path, output: Path, languages: Collection[str], held_out: int) -> None:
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument(
        "--languages", nargs="+", type=str.lower, choices=["en", "zh"], default=["en", "zh"]
    )
    parser.add_argument(
        "--held_out", type=int, default=100, help="speakers a language, for dev and test"
    )
    prepare(**vars(parser.parse_args()))


if __name__ == "__main__":
    program.run(main)

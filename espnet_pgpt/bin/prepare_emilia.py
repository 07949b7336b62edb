"""Write data/{train,dev,test} from Emilia, and data/filtered with what is left out."""

import argparse
import functools
import multiprocessing
import shutil
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from espnet_pgpt.data.corpora import emilia
from espnet_pgpt.data.tables import write_data_dir
from espnet_pgpt.errors import InputError
from espnet_pgpt.recipe import stage
from espnet_pgpt.recipe.jobs import cores
from espnet_pgpt.utils.files import writing
from espnet_pgpt.utils.progress import announce, progress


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
    args = parser.parse_args()
    sources, cache = emilia.find_sources(args.corpus, args.languages), args.output / ".emilia"
    indexes = []
    fresh = multiprocessing.get_context("spawn")  # a fork can inherit another thread's lock
    with ProcessPoolExecutor(cores(), fresh) as pool, progress(len(sources), "read") as bar:
        for index in pool.map(functools.partial(emilia.Index.build, cache=cache), sources):
            indexes.append(index)
            bar.update()

    reasons: Counter[str] = Counter()
    with writing(args.output / "filtered") as file:
        for index in indexes:
            for key, reason in index.filtered():
                reasons[reason] += 1
                print(key, reason, file=file)
    kept = sum(index.count() for index in indexes)
    counts = "; ".join(f"{reason}: {count}" for reason, count in reasons.most_common())
    summary = f"{kept} clips kept, {reasons.total()} in {args.output / 'filtered'}. {counts}"
    if reasons.total() > kept:
        raise InputError(f"Most of the corpus is unusable: {summary}")
    announce(summary)

    held = emilia.hold_out(indexes, args.held_out)
    for name, members in held.items():
        write_data_dir(args.output / name, members)
    unheard = {utterance.speaker for members in held.values() for utterance in members}
    rest = (u for index in indexes for u in index.utterances() if u.speaker not in unheard)
    write_data_dir(args.output / "train", rest)
    shutil.rmtree(cache)


if __name__ == "__main__":
    stage.run(main)

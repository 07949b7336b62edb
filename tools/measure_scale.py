"""Measure data preparation and the loader's start on a made-up Emilia of so many utterances.

Usage: tools/venv/bin/python tools/measure_scale.py EMPTY_FOLDER 100000 1000000

No audio is decoded: that work goes a file at a time, so its results are made up too.
"""

import itertools
import json
import os
import random
import resource
import shutil
import subprocess
import sys
import time
from pathlib import Path

import kaldiio
import numpy as np

from espnet_pgpt.data.tables import iter_data_dir, iter_table, write_table
from espnet_pgpt.recipe import shards
from espnet_pgpt.recipe.splitting import split_tables
from espnet_pgpt.utils.files import count_lines, writing

WORDS = "we they saw found a the old new river house near behind and then slowly again".split()
SETS = ["--sets", "train", "dev"]
TABLES = {"text": "text_int", "durations": "text_int", "tokens": "kaldiio", "utt2spk": "text"}


def write_corpus(utterances: int) -> None:
    generator = random.Random(0)
    for batch, numbers in enumerate(itertools.batched(range(utterances), 20000)):
        with writing(Path(f"corpus/EN/EN_B{batch:05d}.jsonl")) as file:
            for number in numbers:
                speaker = f"EN_B{batch:05d}_S{number % 20000 // 20:05d}"
                key, text = f"{speaker}_W{number % 20:06d}", generator.choices(WORDS, k=25)
                row = {"id": key, "speaker": speaker, "text": " ".join(text), "language": "en"}
                row |= {"duration": 9, "wav": f"EN_B{batch:05d}/{speaker}/mp3/{key}.mp3"}
                print(json.dumps(row), file=file)


def write_checked() -> None:
    for name in SETS[1:]:
        data, output = Path("sorted", name), Path("raw", name)
        count = count_lines(data / "text")
        shards.run_job(lambda _: {"utt2num_frames": 450}, iter_data_dir(data), count, output, 1, 1)


def write_aligned() -> None:
    tokens = {"one": np.zeros((450, 2, 3), np.int16)}
    kaldiio.save_ark("tokens.ark", tokens, "one.scp", write_function="numpy")
    values = {"text": "25 " * 150, "durations": "3 " * 150, "shape": 600}
    values["tokens"] = next(iter_table(Path("one.scp")))[1]
    shutil.copy("raw/train/utt2spk", "utt2spk")
    for name, value in values.items():
        write_table(Path(name), ((key, value) for key, _ in iter_table(Path("raw/train/utt2spk"))))


def load() -> None:
    """Draw 100 of the AR's batches, and print the time to the first and the memory."""
    from espnet2.train.distributed_utils import DistributedOption

    from espnet_pgpt.tasks.ar import ARTask

    options = ["--train_shape_file", "splits/shape", "--num_iters_per_epoch", "400"]
    options += ["--batch_type", "length", "--batch_bins", "24000", "--num_workers", "1"]
    for name, kind in TABLES.items():
        options += ["--train_data_path_and_name_and_type", f"splits/{name},{name},{kind}"]
    args, start = ARTask.get_parser().parse_args(options), time.process_time()
    batches = ARTask.build_multiple_iter_factory(args, DistributedOption(), "train").build_iter(1)
    next(batches)
    seconds = time.process_time() - start
    for _ in itertools.islice(batches, 99):
        pass
    batches.close()
    worker = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    print(f"  loader: {seconds:.1f} s to its first batch, {worker / 1000:.0f} MB in its worker")


def measure(module: str, *arguments: object) -> None:
    command = [sys.executable, "-m", f"espnet_pgpt.bin.{module}", *map(str, arguments)]
    _, status, usage = os.wait4(subprocess.Popen(command, stderr=subprocess.DEVNULL).pid, 0)
    if status:
        sys.exit(f"{module} failed.")
    seconds = usage.ru_utime + usage.ru_stime
    print(f"  {module}: {seconds:.1f} s of CPU, {usage.ru_maxrss / 1000:.0f} MB", flush=True)


def main(folder: Path, sizes: list[int]) -> None:
    script = Path(__file__).resolve()
    for size in sizes:
        print(f"{size:,} utterances", flush=True)
        (folder / str(size)).mkdir(parents=True)
        os.chdir(folder / str(size))
        write_corpus(size)
        measure("prepare_emilia", "corpus", "data")
        measure("sort_data", "--data", "data", *SETS, "--output", "sorted")
        write_checked()
        measure("select_utterances", "--data", "sorted", *SETS, "--output", "raw")
        write_aligned()
        splits = -(-size // 200000)
        start = time.process_time()
        split_tables([*map(Path, ("shape", *TABLES))], Path("splits"), splits)
        print(f"  split_tables: {time.process_time() - start:.1f} s of CPU", flush=True)
        subprocess.run([sys.executable, script, "load"], check=True, stderr=subprocess.DEVNULL)


if __name__ == "__main__":
    if sys.argv[1:] == ["load"]:
        load()
    elif len(sys.argv) > 2:
        main(Path(sys.argv[1]).resolve(), [int(size) for size in sys.argv[2:]])
    else:
        sys.exit(__doc__)

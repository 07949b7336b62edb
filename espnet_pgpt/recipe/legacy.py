"""Release 0.2.0's stamps, `.started` and `.done`.

`pgpt new-recipe` gave each recipe a copy of that release's pgpt.sh, which asks `must_run` before
each stage. `migration` reads the same stamps when such a recipe comes under today's stages.
"""

import hashlib
import itertools
import re
import stat
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import yaml

from espnet_pgpt.data.tables import TABLES, iter_table
from espnet_pgpt.errors import InputError
from espnet_pgpt.recipe import digests, outputs
from espnet_pgpt.recipe.dumps import cached_tables
from espnet_pgpt.recipe.stamps import STAMP
from espnet_pgpt.recipe.training import CHECKPOINT, has_weights, keep_finished, last_epoch
from espnet_pgpt.utils.files import file_state, read_text, read_yaml, write_text

DONE, STARTED = ".done", ".started"
MAX_EPOCH, MAX_FILES = re.compile(r"(--)?max_epoch[:= ]+\d+"), 400_000

WRITTEN = re.compile(
    r"(.*/)?(log|shards|pack|pgpt_files|listen_files)/.*|.*\.(scp|wav|pth|npz|model)|model\.zip"
    r"|(config|meta|text|tokens|features|decode|tokenizer|vocoder|ar|nar)\.yaml|tokens\.txt"
    r"|(.*/)?(text|utt2\w+|spk2utt|speaker_id|meta\.lst|skipped|durations|shape)"
    r"|RESULTS\.md|rows\.json|listen\.html|.*\.(jsonl|sha256)"
)
"""The names of the files that its stages wrote. It kept no list of them."""

UPGRADE = (
    "This recipe has the stages of release 0.2.0, which would train again from nothing. "
    "Take the change back, or run `pgpt new-recipe --upgrade {}`. Then run.sh says what changed, "
    "and can keep the trained models or train beside them."
)


def located(path: Path) -> Path:
    """Find a recording that has moved with the recipe."""
    if path.is_absolute() and not path.exists():
        tails = (Path(*path.parts[start:]) for start in range(1, len(path.parts) - 1))
        return next(filter(Path.exists, tails), path)
    return path


def sizes(paths: Iterable[Path]) -> Iterator[str]:
    for path in itertools.islice(paths, MAX_FILES):
        with suppress(OSError):
            status = path.stat()
            yield f"{path.name} {0 if stat.S_ISDIR(status.st_mode) else status.st_size}"


def describe(path: Path, moved: bool) -> Iterator[str]:
    if path.is_dir():
        yield from sizes(digests.walk(path, hidden=True))
    elif not path.exists():
        hint = " Run the earlier stages first." if path.name == DONE else ""
        raise InputError(f"{path} does not exist.{hint}")
    elif path.suffix == ".yaml":
        yield yaml.safe_dump(read_yaml(path))
    else:
        with path.open("rb") as stream:
            yield hashlib.file_digest(stream, "sha256").hexdigest()
        if path.name == "wav.scp":
            recordings = (Path(audio) for _, audio in iter_table(path))
            yield from sizes(map(located, recordings) if moved else recordings)


def stamp_for(settings: str, inputs: Iterable[Path], moved: bool = False) -> list[str]:
    """Return a digest of everything, and one of everything but the length of training."""
    exact, lineage = hashlib.sha256(), hashlib.sha256()
    for text in itertools.chain([settings], *(describe(path, moved) for path in inputs)):
        exact.update(ascii(text).encode())
        lineage.update(ascii(MAX_EPOCH.sub("", text).split()).encode())
    return [exact.hexdigest(), lineage.hexdigest()]


def stamp_in(folder: Path) -> list[str]:
    paths = (folder / DONE, folder / STARTED)
    return next((read_text(path).split() for path in paths if path.exists()), [])


def written(folder: Path) -> list[str]:
    return list(filter(WRITTEN.fullmatch, outputs.files_in(folder)))


def is_rebuilt(folder: Path) -> bool:
    """Tell whether this release has swapped files of its own in."""
    return any(kinds != [outputs.PRESUMED] for kinds in outputs.read_manifest(folder).values())


def presume(folder: Path, names: Iterable[str]) -> None:
    """List files as ours, to be set aside when they are replaced."""
    if not is_rebuilt(folder):
        outputs.write_manifest(folder, {name: [outputs.PRESUMED] for name in names})


def unedited_tables(data: Path) -> Iterator[str]:
    """A set's tables were closed within a moment, `spk2utt` first and `utt2spk` last."""
    yield from ["filtered"] * (data / "filtered").exists()
    for name in ("train", "dev", "test"):
        with suppress(FileNotFoundError):
            times = {t: (data / name / t).stat().st_mtime for t in (*TABLES, "spk2utt")}
            last = min(times["utt2spk"], times["spk2utt"] + 1)
            yield from (f"{name}/{table}" for table, time in times.items() if time <= last)


def adopt_data(data: Path) -> None:
    if (data / DONE).exists():
        presume(data, unedited_tables(data))


def edited_since(corpus: Path, stamp: Path) -> bool:
    """Tell whether a transcript is newer than a stamp, which knew it only by its size."""
    texts = (file_state(path) for path, text in digests.corpus_files(corpus) if text)
    return any(state and state[1] > stamp.stat().st_mtime_ns for state in texts)


def must_run(directory: Path, inputs: list[Path], settings: str, stale: str) -> bool:
    """Prepare `directory` for a stage of the old pgpt.sh, unless it is up to date.

    That script calls output `stale` in one of three ways. Whichever it is, nothing is deleted.
    """
    wanted, done = stamp_for(settings, inputs), directory / DONE
    found, preparing = stamp_in(directory) or wanted, directory == Path("data")
    corpora = (path for path in inputs if preparing and path.is_dir())
    if found == wanted and done.exists() and not any(edited_since(c, done) for c in corpora):
        return False
    if preparing:
        adopt_data(directory)
    elif found[1:] != wanted[1:]:
        # Once the checked data is replaced, nothing shows what the models learnt from.
        checking = any(path.name == "wav.scp" for path in inputs)
        trained = [path.parent for path in Path("exp").glob(f"*/{CHECKPOINT}") if checking]
        trained += [directory] * (stale == "set_aside" and has_weights(directory))
        if trained:
            raise InputError(f"The inputs of {min(trained)} changed. {UPGRADE.format(Path.cwd())}")
        if stale == "delete":
            outputs.set_aside(directory, written(directory))
            for marker in directory.glob(f"*/shards/*/{DONE}"):
                marker.unlink()
    elif stale == "set_aside" and done.exists():
        keep_finished(directory, last_epoch(directory))
    write_text(directory / STARTED, "\n".join(wanted) + "\n")
    done.unlink(missing_ok=True)
    return True


def is_running(folder: Path) -> bool:
    """Tell whether the old pgpt.sh is at work in a folder."""
    return (folder / STARTED).exists() and not (folder / STAMP).exists()


def refuse_splits(folder: Path) -> None:
    if is_running(folder):
        raise InputError(
            "This recipe has the stages of release 0.2.0, which cannot split a training set by "
            f"speaker. Run `pgpt new-recipe --upgrade {Path.cwd()}`, and training goes on."
        )


def with_todays_data(task: str, *arguments: str) -> list[str]:
    """Replace the old pgpt.sh's lists of prompts and of cached features with today's tables."""
    following = dict(itertools.pairwise(arguments))
    if task in ("vocoder", "baseline") or not is_running(Path(following.get("--output_dir", ""))):
        return list(arguments)
    words = list(arguments)
    for option in (f"--{side}_data_path_and_name_and_type" for side in ("train", "valid")):
        tables: dict[str, tuple[Path, str]] = {}
        while option in words:
            place = words.index(option)
            path, name, kind = words[place + 1].split(",")
            tables |= {} if name.startswith("prompt") else {name: (Path(path), kind)}
            del words[place : place + 2]
        folder = next(iter(tables.values()))[0].parent  # <dumpdir>/<stage>/<set>
        tables["utt2spk"] = folder.parents[1] / "raw" / folder.name / "utt2spk", "text"
        if "mel" in tables:
            cache = cached_tables(tables["mel"][0].parent)
            tables |= {name: (path, "kaldiio") for name, path in cache.items()}
        for name, (table, kind) in tables.items():
            words += [option, f"{table},{name},{kind}"]
    return words

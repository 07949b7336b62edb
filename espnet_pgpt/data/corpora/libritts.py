"""LibriTTS and LibriTTS-R: `<subset>/<speaker>/<chapter>/`, with a text beside each wav."""

import re
import tarfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from espnet_pgpt.data.tables import Utterance, iter_table
from espnet_pgpt.errors import InputError
from espnet_pgpt.utils.downloads import download, extract_folder
from espnet_pgpt.utils.files import read_text, require_space
from espnet_pgpt.utils.progress import announce

MIRROR = "https://www.openslr.org/resources"
EDITIONS = {"LibriTTS": 60, "LibriTTS_R": 141}
"""Each one's folder, and its number at OpenSLR."""

SETS = {
    "train": {"train-clean-100": 54, "train-clean-360": 191, "train-other-500": 310},
    "dev": {"dev-clean": 9, "dev-other": 6},
    "test": {"test-clean": 9, "test-other": 7},
}
"""The paper's splits, with each subset's hours."""
HOURS = {subset: hours for subsets in SETS.values() for subset, hours in subsets.items()}
BYTES_AN_HOUR = 3600 * 24000 * 2

FAILURES = "libritts_r_failed_speech_restoration_examples"
"""LibriTTS-R's lists of the clips whose words its restoration may have changed."""


def has_subsets(folder: Path) -> bool:
    return any((folder / subset).is_dir() for subset in HOURS)


def find_root(corpus: Path, edition: str | None) -> Path:
    """Return the folder that holds the subsets, or will."""
    if has_subsets(corpus) or corpus.name in EDITIONS:
        return corpus.resolve()
    present = [name for name in EDITIONS if has_subsets(corpus / name)]
    if len(present) > 1 and not edition:
        raise InputError(f"{corpus} holds both editions. Set LIBRITTS to the folder of one.")
    return corpus.resolve() / (edition or [*present, "LibriTTS"][0])


def edition_of(root: Path, edition: str | None) -> str | None:
    """Go by the folder's name, in any spelling, unless told."""
    name = re.sub(r"[^a-z]", "", root.name.lower())
    return edition or {"libritts": "LibriTTS", "librittsr": "LibriTTS_R"}.get(name)


def failure_lists(root: Path) -> list[str]:
    """Return the texts of `FAILURES`: packed or not, in the corpus or beside it."""
    texts: list[str] = []
    for folder in root, root.parent:
        texts += map(read_text, folder.glob(f"{FAILURES}/[!.]*_bad_sample_list.txt"))
        if (packed := folder / f"{FAILURES}.tar.gz").exists():
            try:
                with tarfile.open(packed) as tar:
                    files = (tar.extractfile(m) for m in tar if m.name.endswith("_list.txt"))
                    texts += (file.read().decode(errors="ignore") for file in files if file)
            except (tarfile.TarError, EOFError) as error:
                raise InputError(f"{packed} is damaged. Delete it, and run again.") from error
    return texts


def fetch(root: Path, edition: str | None, mirror: str, complete: bool) -> None:
    """Download the missing subsets. Somebody's own copy is left alone, unless `complete`."""
    archives, edition = root / ".downloads", edition_of(root, edition)
    missing = sorted((s for s in HOURS if not (root / s).is_dir()), key=HOURS.__getitem__)
    unlisted = edition == "LibriTTS_R" and not failure_lists(root)
    if not (missing or unlisted) or (has_subsets(root) and not complete and not archives.exists()):
        return
    if edition is None:
        raise InputError(
            f"Which edition is {root}? Add --edition LibriTTS or --edition LibriTTS_R."
        )
    hours = sum(map(HOURS.__getitem__, missing)) + max(map(HOURS.__getitem__, missing), default=0)
    held = sum(path.stat().st_size for path in archives.glob("*.tar.gz"))
    require_space(root, hours * BYTES_AN_HOUR - held, f"Downloading {edition}")
    url = f"{mirror}/{EDITIONS[edition]}"
    (archives / "md5sum.txt").unlink(missing_ok=True)
    download(f"{url}/md5sum.txt", archives / "md5sum.txt")
    digests = {
        Path(name.lstrip("*")).name: md5 for md5, name in iter_table(archives / "md5sum.txt")
    }

    def archive(stem: str) -> Path:
        if (name := f"{stem}.tar.gz") not in digests:
            raise InputError(f"{url}/md5sum.txt has no checksum for {name}.")
        download(f"{url}/{name}", archives / name, digests[name])
        return archives / name

    if unlisted:
        archive(FAILURES).rename(root / f"{FAILURES}.tar.gz")
    for subset in missing:
        path = archive(subset if edition == "LibriTTS" else subset.replace("-", "_"))
        extract_folder(path, f"{edition}/{subset}", root / subset)
        path.unlink()
    (archives / "md5sum.txt").unlink()
    with suppress(OSError):  # somebody has put a file there
        archives.rmdir()


def find_sets(root: Path, edition: str | None) -> dict[str, Iterator[Utterance]]:
    """Return the paper's splits, less LibriTTS-R's failed restorations."""
    edition, sets = edition_of(root, edition), dict[str, Iterator[Utterance]]()
    # Lists beside LibriTTS are those of the other edition.
    lists = [] if edition == "LibriTTS" else failure_lists(root)
    if edition == "LibriTTS_R" and not lists:
        raise InputError(
            f"{root} lacks {FAILURES}.tar.gz, OpenSLR 141's lists of the clips not to train on. "
            "Put it there, or pass --local_data_opts --download."
        )
    if failed := {*re.findall(r"(\w+)\.wav", "\n".join(lists))}:
        announce(f"{len(failed)} clips are listed as failed restorations, and left out.")
    for name, subsets in SETS.items():
        if not (present := [subset for subset in subsets if (root / subset).is_dir()]):
            raise InputError(
                f"{root} has none of {', '.join(subsets)}. "
                "Pass --local_data_opts --download to fetch what it lacks."
            )
        for subset in sorted(set(subsets) - set(present)):
            announce(f"{name} goes without {subset}. --local_data_opts --download would fetch it.")
        sets[name] = (u for s in present for u in find_utterances(root / s) if u.id not in failed)
    return sets


def find_utterances(subset: Path) -> Iterator[Utterance]:
    """Yield each wav with its normalized text: from the chapter's table, or else from beside it."""
    for chapter in subset.glob("[!.]*/[!.]*/"):
        texts: dict[str, str] = {}
        for table in chapter.glob("[!.]*.trans.tsv"):
            rows = (line.split("\t") for line in read_text(table).split("\n"))
            texts |= {row[0]: row[2] for row in rows if len(row) == 3}
        for audio in chapter.glob("[!.]*.wav"):
            beside = audio.with_suffix(".normalized.txt")
            text = texts.get(audio.stem) or (read_text(beside) if beside.exists() else "")
            # With its underscore, speaker 19 sorts after 1919, as their utterances do.
            yield Utterance(audio.stem, f"{chapter.parent.name}_", text, audio)

"""LibriTTS and LibriTTS-R: `<subset>/<speaker>/<chapter>/`, with a text beside each wav."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from espnet_pgpt.data.tables import Utterance, iter_table
from espnet_pgpt.errors import InputError
from espnet_pgpt.utils.downloads import download, extract_folder
from espnet_pgpt.utils.files import read_text, require_space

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


def fetch(root: Path, edition: str | None, mirror: str, complete: bool) -> None:
    """Download the missing subsets. Somebody's own copy is left alone, unless `complete`."""
    archives = root / ".downloads"
    missing = sorted((s for s in HOURS if not (root / s).is_dir()), key=HOURS.__getitem__)
    if not missing or (has_subsets(root) and not complete and not archives.exists()):
        return
    edition = edition or (root.name if root.name in EDITIONS else None)
    if edition is None:
        raise InputError(
            f"Which edition is {root}? Add --edition LibriTTS or --edition LibriTTS_R."
        )
    hours = sum(map(HOURS.__getitem__, missing)) + HOURS[missing[-1]]  # and the largest archive
    held = sum(path.stat().st_size for path in archives.glob("*.tar.gz"))
    require_space(root, hours * BYTES_AN_HOUR - held, f"Downloading {edition}")
    url = f"{mirror}/{EDITIONS[edition]}"
    (archives / "md5sum.txt").unlink(missing_ok=True)
    download(f"{url}/md5sum.txt", archives / "md5sum.txt")
    digests = {
        Path(name.lstrip("*")).name: md5 for md5, name in iter_table(archives / "md5sum.txt")
    }
    for subset in missing:
        name = f"{subset if edition == 'LibriTTS' else subset.replace('-', '_')}.tar.gz"
        if name not in digests:
            raise InputError(f"{url}/md5sum.txt has no checksum for {name}.")
        download(f"{url}/{name}", archives / name, digests[name])
        extract_folder(archives / name, f"{edition}/{subset}", root / subset)
        (archives / name).unlink()
    (archives / "md5sum.txt").unlink()
    with suppress(OSError):  # somebody has put a file there
        archives.rmdir()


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

"""Kaldi's two-column tables, and the data directories made of them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from espnet_pgpt.data.files import read_text, write_text
from espnet_pgpt.errors import InputError


@dataclass(frozen=True)
class Utterance:
    id: str
    speaker: str
    text: str
    audio: Path


def read_table(path: Path) -> dict[str, str]:
    """Return the `id value` lines of a file, in order."""
    table: dict[str, str] = {}
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if fields := line.strip().split(maxsplit=1):
            if fields[0] in table:
                raise InputError(f"{path}, line {number}: the id {fields[0]} is used twice.")
            table[fields[0]] = "".join(fields[1:])
    return table


def write_table(path: Path, table: Mapping[str, object]) -> None:
    write_text(path, "".join(f"{key} {value}\n" for key, value in table.items()))


def read_data_dir(directory: Path) -> list[Utterance]:
    """Return the utterances of `text`, `wav.scp` and `utt2spk`, sorted by id."""
    if (directory / "segments").exists():
        raise InputError(f"{directory}/segments is not supported: give each utterance a file.")
    tables = {name: read_table(directory / name) for name in ("utt2spk", "text", "wav.scp")}
    ids = set().union(*tables.values())
    for name, table in tables.items():
        if missing := ids - table.keys():
            raise InputError(
                f"{directory / name} has no line for {min(missing)} "
                f"({len(missing)} of {len(ids)} utterances are missing from it)."
            )
    speakers, texts, paths = tables.values()
    return [Utterance(key, speakers[key], texts[key], Path(paths[key])) for key in sorted(ids)]


def write_data_dir(directory: Path, utterances: Iterable[Utterance]) -> None:
    ordered = sorted(utterances, key=lambda utterance: utterance.id)
    write_table(directory / "text", {u.id: " ".join(u.text.split()) for u in ordered})
    write_table(directory / "wav.scp", {u.id: u.audio for u in ordered})
    write_table(directory / "utt2spk", {u.id: u.speaker for u in ordered})
    groups = by_speaker(ordered).items()
    write_table(directory / "spk2utt", {s: " ".join(u.id for u in us) for s, us in groups})


def by_speaker(utterances: Iterable[Utterance]) -> dict[str, list[Utterance]]:
    groups = defaultdict(list)
    for utterance in utterances:
        groups[utterance.speaker].append(utterance)
    return dict(sorted(groups.items()))


def choose_prompts(utterances: Iterable[Utterance]) -> dict[str, Utterance]:
    """Give each id the speaker's next utterance, most likely from the same sitting.

    The last takes the one before it, and a speaker's only utterance takes itself.
    """
    prompts = {}
    for group in by_speaker(utterances).values():
        for index, utterance in enumerate(group):
            prompts[utterance.id] = group[index + 1 if index + 1 < len(group) else index - 1]
    return prompts

"""LibriSpeech: `<subset>/<speaker>/<chapter>/`, with audio beside a `.trans.txt`."""

import random
from collections.abc import Collection
from pathlib import Path

import soundfile

from espnet_pgpt.data.tables import Utterance, by_speaker, read_table
from espnet_pgpt.errors import InputError

AUDIO_ENDINGS = {".flac", ".opus", ".ogg", ".wav"}
BENCHMARK = "test-clean"
"""Published zero-shot lists draw on this subset, so no set of ours does."""


def find_utterances(root: Path) -> list[Utterance]:
    """Return every transcribed recording under `root`, or under `root/LibriSpeech`."""
    if (root / "LibriSpeech").is_dir():
        root /= "LibriSpeech"
    utterances = []
    for transcript in sorted(root.resolve().glob("*/*/*/[!.]*.trans.txt")):
        chapter = transcript.parent
        if chapter.parents[1].name != BENCHMARK:
            audio = {p.stem: p for p in chapter.iterdir() if p.suffix.lower() in AUDIO_ENDINGS}
            for key, text in read_table(transcript).items():
                if key in audio:
                    utterances.append(Utterance(key, chapter.parent.name, text, audio[key]))
    if not utterances:
        raise InputError(
            f"{root} holds no <subset>/<speaker>/<chapter>/*.trans.txt with audio beside it, "
            f"{BENCHMARK} aside. Set LIBRISPEECH to the folder that holds train-clean-100."
        )
    return utterances


def split(
    utterances: list[Utterance],
    held_out: int,
    minutes_per_speaker: float | None,
    excluded: Collection[str] = (),
) -> dict[str, list[Utterance]]:
    """Make `train`, and `dev` and `test` from `held_out` speakers that it does not have."""
    groups = {s: group for s, group in by_speaker(utterances).items() if s not in excluded}
    if len(groups) <= held_out:
        raise InputError(f"{len(groups)} speakers are too few to hold out {held_out} of them.")
    speakers = list(groups)
    random.Random(0).shuffle(speakers)
    speakers.sort(key=lambda speaker: "clean" not in groups[speaker][0].audio.parents[2].name)
    sets: dict[str, list[Utterance]] = {"train": [], "dev": [], "test": []}
    for speaker in speakers[:held_out]:
        # Sentences of 4 to 10 seconds first, as in the published lists.
        group = sorted(groups[speaker], key=lambda u: not 4 <= seconds(u) <= 10)[:10]
        sets["test"] += group[: len(group) // 2]
        sets["dev"] += group[len(group) // 2 :]
    for speaker in speakers[held_out:]:
        sets["train"] += take_minutes(groups[speaker], minutes_per_speaker)
    return sets


def take_minutes(group: list[Utterance], minutes: float | None) -> list[Utterance]:
    """Draw utterances until they last `minutes`, or return all."""
    if minutes is None:
        return group
    taken, total = [], 0.0
    for utterance in random.Random(0).sample(group, len(group)):
        if total >= 60 * minutes:
            break
        taken.append(utterance)
        total += seconds(utterance)
    return taken


def seconds(utterance: Utterance) -> float:
    try:
        return soundfile.info(utterance.audio).duration
    except soundfile.LibsndfileError:
        return 0.0  # the audio check lists the file with its reason

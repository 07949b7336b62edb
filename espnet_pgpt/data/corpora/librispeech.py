"""LibriSpeech: `<subset>/<speaker>/<chapter>/`, with audio beside a `.trans.txt`."""

import random
import re
from collections.abc import Collection
from pathlib import Path

import soundfile

from espnet_pgpt.data.tables import Utterance, by_speaker, read_table
from espnet_pgpt.errors import InputError

AUDIO_ENDINGS = {".flac", ".opus", ".ogg", ".wav"}
BENCHMARK = "test-clean"
"""Published zero-shot lists draw on this subset, so no set of ours does."""

QUESTION = re.compile(
    r"(?i)\b(?:(?:do|did|are|were|will|would|can|could|shall|should|have|don't|didn't|won't|can't)"
    r" (?:you|we)|(?:am|may|shall|can) I|(?:is|isn't|does) (?:it|he|she|that|there))\b"
)
"""A verb before its subject, by which a transcript with no punctuation likely holds a question."""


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


def find_voices(folder: Path) -> list[Utterance]:
    """Return the untranscribed `<speaker>-*` recordings in a folder, with empty texts."""
    paths = sorted(p for p in folder.resolve().glob("[!.]*") if p.suffix.lower() in AUDIO_ENDINGS)
    if not paths:
        raise InputError(f"{folder} holds no recordings. Name a folder of <speaker>-*.flac.")
    ids = ("_".join(path.stem.split()) for path in paths)
    return [Utterance(key, key.split("-")[0], "", p) for key, p in zip(ids, paths, strict=True)]


def is_clean(group: list[Utterance]) -> bool:
    return "clean" in group[0].audio.parents[2].name


def grade(utterance: Utterance, voices: Collection[str]) -> int:
    """The ids in `voices` and lossless `clean` subsets come first, and the `other` ones last."""
    clean = utterance.id in voices or is_clean([utterance])
    is_best = utterance.id in voices or (clean and utterance.audio.suffix == ".flac")
    return 0 if is_best else bool(voices) + (not clean)


def split(
    utterances: list[Utterance],
    held_out: int,
    minutes_per_speaker: float | None,
    excluded: Collection[str] = (),
    other_minutes: float | None = None,
) -> dict[str, list[Utterance]]:
    """Make `train`, and `dev` and `test` from `held_out` speakers that it does not have.

    `other_minutes` replaces `minutes_per_speaker` in the noisier `other` subsets.
    """
    groups = {s: group for s, group in by_speaker(utterances).items() if s not in excluded}
    if len(groups) <= held_out:
        raise InputError(f"{len(groups)} speakers are too few to hold out {held_out} of them.")
    speakers = list(groups)
    random.Random(0).shuffle(speakers)
    speakers.sort(key=lambda speaker: not is_clean(groups[speaker]))
    sets: dict[str, list[Utterance]] = {"train": [], "dev": [], "test": []}
    for speaker in speakers[:held_out]:
        # Sentences of 4 to 10 seconds first, as in the published lists.
        group = sorted(groups[speaker], key=lambda u: not 4 <= seconds(u) <= 10)[:10]
        sets["test"] += group[: len(group) // 2]
        sets["dev"] += group[len(group) // 2 :]
    for speaker in speakers[held_out:]:
        usual = other_minutes is None or is_clean(groups[speaker])
        minutes = minutes_per_speaker if usual else other_minutes
        sets["train"] += take_minutes(groups[speaker], minutes)
    return sets


def take_minutes(group: list[Utterance], minutes: float | None) -> list[Utterance]:
    """Draw utterances until they last `minutes`, or return all. Questions, being rare, go first."""
    if minutes is None:
        return group
    taken, total = [], 0.0
    shuffled = random.Random(0).sample(group, len(group))
    for utterance in sorted(shuffled, key=lambda u: not QUESTION.search(u.text)):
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

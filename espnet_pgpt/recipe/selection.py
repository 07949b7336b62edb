"""Checking the audio, and selecting the usable utterances."""

import argparse
import hashlib
import itertools
import os
from collections.abc import Iterator
from pathlib import Path

from humanfriendly import format_timespan

from espnet_pgpt.constants import FRAME_RATE, FRONTEND_FS, count_frames
from espnet_pgpt.data.audio import check_speech, open_audio, read_audio
from espnet_pgpt.data.lists import Row, write_list
from espnet_pgpt.data.locations import Segment, file_of
from espnet_pgpt.data.pipes import failure
from espnet_pgpt.data.prompts import fixed_prompts
from espnet_pgpt.data.tables import (
    Utterance,
    iter_data_dir,
    iter_table,
    write_data_dir,
    write_table,
)
from espnet_pgpt.errors import InputError
from espnet_pgpt.recipe import program
from espnet_pgpt.recipe.inputs import PREFIX, content, digest
from espnet_pgpt.recipe.shards import Results
from espnet_pgpt.utils.files import count_lines
from espnet_pgpt.utils.ownership import DIGITS
from espnet_pgpt.utils.progress import announce


def checksum(audio: Path) -> str:
    """A segment goes by its recording and its times: a lossy decoder's samples may vary."""
    if segment := Segment.named(audio):
        return digest([content(segment.recording), *segment[1:]]).removeprefix(PREFIX)
    with open_audio(audio) as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:DIGITS]


def check_audio(args: argparse.Namespace) -> None:
    def check(utterance: Utterance) -> Results:
        if not utterance.text:
            return {"skipped": f"{utterance.audio} has no transcript."}
        if reason := failure(Path(file_of(utterance.audio))):
            return {"skipped": reason}
        try:
            samples = read_audio(utterance.audio, FRONTEND_FS, args.max_seconds + 1)
            check_speech(samples, utterance.audio)
        except InputError as error:
            return {"skipped": error.args[0]}
        if not args.min_seconds <= len(samples) / FRONTEND_FS <= args.max_seconds:
            limits = f"{args.min_seconds:g} to {args.max_seconds:g} seconds"
            return {"skipped": f"{utterance.audio} does not last {limits}."}
        frames = count_frames(len(samples), FRONTEND_FS)
        return {"utt2num_frames": frames, "utt2checksum": checksum(utterance.audio)}

    program.run_job(args, check)


def usable(source: Path, output: Path) -> Iterator[Utterance]:
    utterances = iter_data_dir(source)
    for key, _ in iter_table(output / "utt2num_frames"):
        yield next(utterance for utterance in utterances if utterance.id == key)


def pairs(directory: Path) -> Iterator[tuple[Utterance, Utterance]]:
    """Yield utterances with their prompts. A speaker's only utterance has none, and is left out.

    If every speaker has but one, each is spoken in the voice of another.
    """
    alone = count_lines(directory / "spk2utt") == count_lines(directory / "utt2spk")
    for _, run in itertools.groupby(iter_data_dir(directory), lambda u: alone or u.speaker):
        group = list(run)
        if alone or len(group) > 1:
            places = fixed_prompts([utterance.id for utterance in group])
            yield from zip(group, (group[place] for place in places), strict=True)


def speaker_ids(utt2spk: Path) -> dict[str, int]:
    speakers = itertools.groupby(speaker for _, speaker in iter_table(utt2spk))
    return {speaker: number for number, (speaker, _) in enumerate(speakers)}


def list_rows(directory: Path) -> Iterator[Row]:
    """A path that starts at the recipe starts at the list instead, so that both can move."""
    recipe = Path(os.path.relpath(".", directory.resolve()))
    for own, prompt in pairs(directory):
        yield Row(own.id, prompt.text, recipe / prompt.audio, own.text, recipe / own.audio)


def select_utterances(args: argparse.Namespace) -> None:
    """Only the training set's speakers get ids: those of `--speakers`, or of the first set."""
    ids = speaker_ids(args.speakers) if args.speakers else {}
    for name in args.sets:
        output = args.output / name
        program.merge_kept(output, program.set_size(args, name))
        write_data_dir(output, usable(args.data / name, output))
        ids = ids or speaker_ids(output / "utt2spk")
        labels = ((key, ids.get(speaker, -1)) for key, speaker in iter_table(output / "utt2spk"))
        write_table(output / "speaker_id", labels)
        write_list(output / "meta.lst", list_rows(output))
        frames = sum(int(frames) for _, frames in iter_table(output / "utt2num_frames"))
        length = format_timespan(frames // FRAME_RATE, max_units=2)
        announce(f"{name}: {count_lines(output / 'utt2spk')} utterances, {length}")

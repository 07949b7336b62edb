"""Checking the audio, and selecting the usable utterances."""

import argparse
from collections.abc import Iterator
from pathlib import Path

from humanfriendly import format_timespan

from espnet_pgpt.constants import FRAME_RATE, FRONTEND_FS, count_frames
from espnet_pgpt.data.audio import check_speech, read_audio
from espnet_pgpt.data.lists import Row, write_list
from espnet_pgpt.data.tables import (
    Utterance,
    iter_data_dir,
    iter_table,
    with_prompts,
    write_data_dir,
    write_table,
)
from espnet_pgpt.errors import InputError
from espnet_pgpt.recipe import stage
from espnet_pgpt.recipe.shards import Results
from espnet_pgpt.utils.files import count_lines
from espnet_pgpt.utils.progress import announce


def check_audio(args: argparse.Namespace) -> None:
    def check(utterance: Utterance) -> Results:
        if not utterance.text:
            return {"skipped": f"{utterance.audio} has no transcript."}
        try:
            samples = read_audio(utterance.audio, FRONTEND_FS, args.max_seconds + 1)
            check_speech(samples, utterance.audio)
        except InputError as error:
            return {"skipped": error.args[0]}
        if not args.min_seconds <= len(samples) / FRONTEND_FS <= args.max_seconds:
            limits = f"{args.min_seconds:g} to {args.max_seconds:g} seconds"
            return {"skipped": f"{utterance.audio} does not last {limits}."}
        return {"utt2num_frames": count_frames(len(samples), FRONTEND_FS)}

    stage.run_job(args, check)


def usable(source: Path, output: Path) -> Iterator[Utterance]:
    utterances = iter_data_dir(source)
    for key, _ in iter_table(output / "utt2num_frames"):
        yield next(utterance for utterance in utterances if utterance.id == key)


def pairs(directory: Path) -> Iterator[tuple[Utterance, Utterance]]:
    return with_prompts((u.speaker, u) for u in iter_data_dir(directory))


def select_utterances(args: argparse.Namespace) -> None:
    """The first set is the training set. Only its speakers get ids; the others get -1."""
    ids: dict[str, int] = {}
    for name in args.sets:
        output = args.output / name
        stage.merge_kept(output, stage.set_size(args, name))
        write_data_dir(output, usable(args.data / name, output))
        ids = ids or {speaker: n for n, (speaker, _) in enumerate(iter_table(output / "spk2utt"))}
        labels = ((key, ids.get(speaker, -1)) for key, speaker in iter_table(output / "utt2spk"))
        write_table(output / "speaker_id", labels)
        write_table(output / "prompt_wav.scp", ((u.id, p.audio) for u, p in pairs(output)))
        rows = (
            Row(u.id, p.text, p.audio.absolute(), u.text, u.audio.absolute())
            for u, p in pairs(output)
        )
        write_list(output / "meta.lst", rows)
        frames = sum(int(frames) for _, frames in iter_table(output / "utt2num_frames"))
        length = format_timespan(frames // FRAME_RATE, max_units=2)
        announce(f"{name}: {count_lines(output / 'utt2spk')} utterances, {length}")

"""A token dump of anybody's recordings, by any pack."""

import sys
from collections.abc import Callable
from pathlib import Path

import torch

from espnet_pgpt.data.audio import check_speech, read_audio
from espnet_pgpt.data.corpora.own import recordings_in
from espnet_pgpt.data.locations import file_of
from espnet_pgpt.data.tables import SEGMENTS, Utterance, file_only, read_table, segment_of
from espnet_pgpt.errors import InputError
from espnet_pgpt.recipe import shards
from espnet_pgpt.recipe.dumps import token_writer
from espnet_pgpt.recipe.inputs import digest, walk
from espnet_pgpt.synthesis.api import ParallelGPT
from espnet_pgpt.utils.files import file_state
from espnet_pgpt.utils.ownership import alone, building

MAX_SECONDS = 120
"""The frozen models attend over a whole utterance."""


def find_audio(data: Path) -> dict[str, Path]:
    """In a folder of recordings, an id is the file's path, with `_` for a slash or a space."""
    if (table := data / "wav.scp").is_file():
        files = {key: file_only(entry) for key, entry in read_table(table).items()}
        if not (cuts := data / SEGMENTS).exists():
            return files
        return {k: segment_of(v, files, f"{cuts}: `{k} {v}`") for k, v in read_table(cuts).items()}
    found: dict[str, Path] = {}
    for path in recordings_in([*map(Path, walk(data))]):
        key = "_".join(" ".join(path.relative_to(data).with_suffix("").parts).split())
        if found.setdefault(key, path) != path:
            raise InputError(f"{found[key]} and {path} would both have the id {key}. Rename one.")
    return found


def encode(data: Path, output: Path, load: Callable[[], ParallelGPT]) -> None:
    """Write `tokens.scp`, `tokens.yaml` and `skipped`. A stopped run goes on."""
    if not (audio := find_audio(data)):
        raise InputError(f"{data} is no folder with a wav.scp or with recordings.")
    utterances = [Utterance(key, "", "", path) for key, path in sorted(audio.items())]
    tokenizer, output = load().synthesizer.tokenizer, output.absolute()

    def read(utterance: Utterance) -> dict[str, torch.Tensor]:
        samples = read_audio(utterance.audio, fs := tokenizer.extractor.fs, MAX_SECONDS + 1)
        check_speech(samples, utterance.audio)
        if len(samples) > MAX_SECONDS * fs:
            raise InputError(f"{utterance.audio} lasts over {MAX_SECONDS} s. Cut it by `segments`.")
        speech = torch.from_numpy(samples).to(tokenizer.codes.device)
        return tokenizer.extractor(speech, tokenizer.inputs)

    states = ((u.id, u.audio, file_state(file_of(u.audio))) for u in utterances)
    inputs = [tokenizer.fingerprint, str(output), digest(states)]
    with alone(output / ".encode.lock", output), building(output, inputs=inputs) as built:
        tokenize = token_writer(tokenizer, read, built)

        def work(utterance: Utterance) -> shards.Results:
            try:
                return tokenize(utterance)
            except InputError as error:
                return {"skipped": str(error)}

        shards.run_job(work, utterances, len(utterances), built, 1, 1)
        if (skipped := shards.merge(built, len(utterances))["skipped"]) == len(utterances):
            reason = next(iter(read_table(built / "skipped").values()))
            raise InputError(f"Nothing could be encoded. {reason}")
    if skipped:
        print(f"{skipped} of {len(audio)} were skipped, see {output / 'skipped'}", file=sys.stderr)

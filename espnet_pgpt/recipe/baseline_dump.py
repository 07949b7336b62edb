"""What ESPnet's FastSpeech 2 learns from: our phonemes, durations and speaker vectors."""

import argparse
import itertools

import numpy as np

from espnet_pgpt.constants import FRAME_RATE, FRONTEND_FS, FRONTEND_HOP, SPACE
from espnet_pgpt.data.audio import Samples, read_audio, resample
from espnet_pgpt.data.tables import Follower, Utterance, iter_table
from espnet_pgpt.recipe import program
from espnet_pgpt.recipe.shards import Results
from espnet_pgpt.utils.files import require_space


def symbol_means(values: Samples, durations: list[int]) -> Samples:
    """Average frames over each symbol, as `(symbols, 1)`. One with no frames gets 0."""
    ends = itertools.accumulate(durations, initial=0)
    means = [values[a:b].mean() if b > a else 0 for a, b in itertools.pairwise(ends)]
    return np.array(means, np.float32)[:, None]


def dump_baseline(args: argparse.Namespace) -> None:
    import torch

    from espnet_pgpt.frontend.extractor import normalize_level
    from espnet_pgpt.frontend.f0 import contour
    from espnet_pgpt.synthesis.loading import load

    model = load(args.model)
    frames = sum(int(n) for _, n in iter_table(args.data / args.sets[0] / "utt2num_frames"))
    held = sum(path.stat().st_size for path in args.output.glob("*/shards/*/speech.ark"))
    require_space(args.output, 2 * frames * model.fs / FRAME_RATE - held, "The baseline's audio")
    symbols, frameless = list(model.text_encoder.ids), {SPACE, *model.text_encoder.marks}
    tables = [
        Follower(args.aligned / name / table for name in args.sets)
        for table in ("text", "durations")
    ]
    skipped = {key for path in args.aligned.glob("*/skipped") for key, _ in iter_table(path)}

    def features(utterance: Utterance) -> Results:
        if utterance.id in skipped:
            return {"skipped": "It could not be aligned."}
        pairs = zip(*(map(int, table[utterance.id].split()) for table in tables), strict=True)
        ids, durations = map(
            list, zip(*(pair for pair in pairs if pair[0] not in frameless), strict=True)
        )
        durations.append(0)  # for the end mark that ESPnet adds
        speech = normalize_level(torch.from_numpy(read_audio(utterance.audio, model.fs)))
        missing = sum(durations) * model.fs // FRAME_RATE - len(speech)
        speech = torch.nn.functional.pad(speech, (0, missing))
        narrow = torch.from_numpy(resample(speech.numpy(), model.fs, FRONTEND_FS))
        octaves = (contour(narrow) / 150).log2()
        level = narrow.view(-1, FRONTEND_HOP).std(1).clamp(min=1e-4).log() + 4
        return {
            "text": " ".join(symbols[index] for index in ids),
            "durations": " ".join(map(str, durations)),
            "shape": sum(durations),
            "speech": speech.half().numpy(),
            "pitch": symbol_means(2 * octaves.numpy(), durations),
            "energy": symbol_means(level.numpy(), durations),
            "pgpt_speaker": model.embed_speaker(speech).numpy(),
        }

    program.run_job(args, features)

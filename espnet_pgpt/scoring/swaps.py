"""Speech made from parts of two utterances, A and B: whose words and whose voice come out?"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from espnet_pgpt.data.lists import Row
from espnet_pgpt.data.tables import Utterance, by_speaker
from espnet_pgpt.scoring.cache import ScoreCache
from espnet_pgpt.scoring.results import Scorer
from espnet_pgpt.scoring.summary import summarize
from espnet_pgpt.synthesis.api import ParallelGPT

type Pair = tuple[Utterance, Utterance]


def pair_speakers(utterances: Sequence[Utterance]) -> list[Pair]:
    """Pair each speaker's first utterance with the next speaker's last."""
    groups = list(by_speaker(utterances).values())
    return [
        (own[0], other[-1]) for own, other in zip(groups, [*groups[1:], groups[0]], strict=True)
    ]


def write_swaps(model: ParallelGPT, pairs: Sequence[Pair], directory: Path, seed: int) -> list[str]:
    """Write a folder for each swap, and return their names. A's semantic tokens are in all."""
    for number, (a, b) in enumerate(pairs):
        tokens, other = model.encode(a.audio), model.encode(b.audio)
        mixed = np.resize(other, tokens.shape)  # B's frames, cut or repeated
        mixed[:, 0] = tokens[:, 0]
        own, voice = model.voice(a.audio), model.voice(b.audio)
        swaps = {
            "b_acoustic": model.decode(mixed, own, seed),
            "b_speaker": model.decode(tokens, voice, seed),
            "b_both": model.decode(mixed, voice, seed),
            "converted": model.convert(a.audio, voice, seed),
        }
        for name, speech in swaps.items():
            speech.save(directory / name / f"{number}.wav")
    return list(swaps)


def swap_test(
    model: ParallelGPT, pairs: Sequence[Pair], cache: ScoreCache, directory: Path, seed: int
) -> dict[str, dict[str, float]]:
    """Score each swap against A's text and voice, and against B's."""
    found: dict[str, dict[str, float]] = {n: {} for n in write_swaps(model, pairs, directory, seed)}
    for side, utterances in zip("ab", zip(*pairs, strict=True), strict=True):
        rows = [Row(str(n), "", own.audio, own.text) for n, own in enumerate(utterances)]
        scorer = Scorer(rows, cache)
        results = {name: scorer(name, [r.output(directory / name) for r in rows]) for name in found}
        for name, summary in summarize(results, not cache.metrics.protocol.seed_tts).items():
            found[name] |= {
                f"{f}_{side}": summary[f] for f in ("wer", "cer", "sim") if f in summary
            }
    return found

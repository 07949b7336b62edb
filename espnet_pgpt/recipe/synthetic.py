"""A small corpus of made-up sentences in eSpeak NG's voices, for trying things out."""

import random
from pathlib import Path

import numpy as np

from espnet_pgpt.data.audio import resample, write_audio
from espnet_pgpt.data.tables import Utterance
from espnet_pgpt.text import espeak
from espnet_pgpt.utils.ownership import building, published

FS = 16000
MARGIN = FS // 5
VOICES = {"m1": 35, "m2": 50, "m3": 42, "m7": 60, "f1": 45, "f2": 55, "f3": 50, "f4": 65}
"""eSpeak NG's variants, each with a pitch."""

PHRASES = [
    """The old farmer|My younger sister|A careful student|The village doctor|Our new neighbour
    |The tired captain|A young musician|Her best friend|The hungry children|His father""",
    """found|carried|painted|borrowed|showed us|was looking for|bought|forgot|noticed|wanted""",
    """a yellow boat|the heavy basket|three small boxes|a bottle of water|the morning paper
    |an orange jacket|some fresh bread|the broken chair|a picture of the moon|five good books""",
    """near the river|before breakfast|on the way home|in the garden|after the long journey
    |behind the church|last summer|at the station|with great pleasure|during the night""",
]
ENDINGS = [".", ".", ", and then went away.", ", but nobody knew why.", ", just as you said."]


def sentence(generator: random.Random) -> str:
    chosen = [generator.choice(phrases.split("|")).strip() for phrases in PHRASES]
    return " ".join(chosen) + generator.choice(ENDINGS)


def make_corpus(directory: Path, sentences: dict[str, int]) -> dict[str, list[Utterance]]:
    """Write so many new sentences a voice for each named set, and return the sets."""
    with building(directory) as built:
        return speak_sets(built.resolve(), sentences)


def speak_sets(directory: Path, sentences: dict[str, int]) -> dict[str, list[Utterance]]:
    generator, noise = random.Random(0), np.random.default_rng(0)
    sets: dict[str, list[Utterance]] = {name: [] for name in sentences}
    for voice, pitch in VOICES.items():
        for name, count in sentences.items():
            for index in range(count):
                key, text = f"{voice}-{name}-{index:03d}", sentence(generator)
                speech = espeak.synthesize(text, f"en-us+{voice}", 165, pitch)
                speech = np.pad(resample(speech, espeak.FS, FS), MARGIN)
                # Real recordings are never digitally silent.
                speech = 0.7 * speech + 2e-4 * noise.standard_normal(len(speech), np.float32)
                path = directory / voice / f"{key}.flac"
                write_audio(path, speech, FS)
                sets[name].append(Utterance(key, voice, text, published(path)))
    return sets

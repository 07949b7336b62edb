"""Time the starter model against Piper's en_US-ljspeech-medium. It needs `pip install piper-tts`.

They take turns at the same sentences, each said once and in the built-in voice, after a warm-up.
"""

import time
from collections.abc import Callable
from statistics import median

from huggingface_hub import hf_hub_download
from piper import PiperVoice

from espnet_pgpt import ParallelGPT
from espnet_pgpt.bench.task import OPENING, TEXT

VOICE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
SETTLING_SECONDS = 0.2
"""Each library's idle threads spin for a while, and would slow the other."""

SENTENCES = [
    TEXT,
    "Please close the gate behind you.",
    "By the time the rain had stopped, the road to the village was under a foot of water.",
    "Did anyone see where she left the keys?",
    "He wrote to his brother every winter, and kept each answer in a tin box under the stairs.",
    "The train to the coast leaves at a quarter past nine.",
    "Nobody in the orchestra had played the piece before, so the first rehearsal went on until the "
    "caretaker came to turn out the lights.",
    "We planted beans along the fence and potatoes by the shed.",
    "If the wind holds, we should reach the harbour well before dark.",
    "The museum is closed on Mondays, but the garden around it stays open all week.",
]


def timed(work: Callable[[str], float], text: str) -> tuple[float, float]:
    time.sleep(SETTLING_SECONDS)
    start = time.perf_counter()
    result = work(text)
    return time.perf_counter() - start, result


def main() -> None:
    files = [hf_hub_download("rhasspy/piper-voices", VOICE + end) for end in ("", ".json")]
    piper, model = PiperVoice.load(*files), ParallelGPT.from_pretrained(device="cpu")
    systems: dict[str, Callable[[str], float]] = {
        "piper": lambda text: sum(
            len(chunk.audio_float_array) / chunk.sample_rate for chunk in piper.synthesize(text)
        ),
        "say": lambda text: model.say(text).seconds,
        "first": lambda text: next(model.stream(text)).seconds,
    }
    for read in (piper.phonemize, model.read):  # which loads their dictionaries
        read(" ".join(SENTENCES))
    for work in systems.values():
        work(OPENING)
    runs = [{name: timed(work, text) for name, work in systems.items()} for text in SENTENCES]
    for name in ("piper", "say"):
        spent, spoken = map(sum, zip(*(run[name] for run in runs), strict=True))
        print(f"{name}: {spoken:.1f} s of speech in {spent:.2f} s, an RTF of {spent / spoken:.4f}")
    firsts = [1000 * run["first"][0] for run in runs]
    print(f"first audio of stream: median {median(firsts):.0f} ms, most {max(firsts):.0f} ms")


if __name__ == "__main__":
    main()

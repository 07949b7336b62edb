"""Model-labelled text: a recognizer's punctuation for bare words, and its words for bare audio."""

import difflib
import hashlib
import itertools
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from espnet_pgpt.constants import FRONTEND_FS
from espnet_pgpt.data.audio import Samples, read_audio
from espnet_pgpt.data.corpora.librispeech import seconds
from espnet_pgpt.data.tables import Utterance, fill_table
from espnet_pgpt.errors import InputError

if TYPE_CHECKING:
    from espnet_pgpt.recordings.recognizer import Whisper

WINDOW_SECONDS, GAP_SECONDS = 30, 0.3
BATCH = 8
MAX_TOKENS = 160
"""Enough for 30 seconds. A repetition loop would keep its whole batch waiting."""

WORD = re.compile(r"((?:Mrs?|Dr|St)\.|\w+(?:['’]\w+)*)([^\w\s]*)")

type Recognizer = Callable[[Sequence[Samples]], list[str]]


def load_whisper(name: str) -> "Whisper":
    import torch

    from espnet_pgpt.recordings.recognizer import Whisper
    from espnet_pgpt.utils.hardware import find_device, has_bfloat16

    device = find_device(None)
    return Whisper(name, device, torch.bfloat16 if has_bfloat16(device) else torch.float32)


def whisper(name: str) -> Recognizer:
    model = load_whisper(name)
    return lambda clips: model.transcribe(clips, "en", max_new_tokens=MAX_TOKENS)


def transcribe[T](
    clips: Mapping[str, T], read: Callable[[T], Samples], recognize: Recognizer, store: Path
) -> dict[str, str]:
    """Return a line of text for each key. `store` keeps them, so that a rerun resumes."""

    def work(keys: Sequence[str]) -> list[str]:
        return recognize([read(clips[key]) for key in keys])

    return fill_table(store, clips, work, "transcribe", BATCH)


def punctuate(texts: Sequence[str], heard: str) -> list[str]:
    """Give the words of `texts` the marks that follow them in `heard`. No word changes."""
    own, found = [word for text in texts for word in text.split()], WORD.findall(heard)
    matcher = difflib.SequenceMatcher(
        a=[word.lower() for word in own], b=[word.lower() for word, _ in found], autojunk=False
    )
    for kind, start, end, first, last in matcher.get_opcodes():
        # Of misheard words only the last is sure to end where the true ones do.
        count = {"equal": end - start, "replace": int(abs(end - start - last + first) <= 2)}
        for back in range(1, count.get(kind, 0) + 1):
            if mark := re.search("[,.?!;:]", found[last - back][1]):
                own[end - back] += mark[0]
    words = iter(own)
    return [" ".join(itertools.islice(words, len(text.split()))) for text in texts]


def windows(utterances: Iterable[Utterance]) -> Iterator[list[Utterance]]:
    """Fill Whisper's windows, as a short clip costs as much as a full one.

    A clip with no text goes alone: nothing would tell where its words end.
    """
    for (_, has_text), group in itertools.groupby(utterances, lambda u: (u.speaker, bool(u.text))):
        filled: list[tuple[float, list[Utterance]]] = []
        for length, _, utterance in sorted(((seconds(u), u.id, u) for u in group), reverse=True):
            fitting = (n for n, (used, _) in enumerate(filled) if used + length <= WINDOW_SECONDS)
            if not has_text or (place := next(fitting, None)) is None:
                filled.append((length + GAP_SECONDS, [utterance]))
            else:
                used, members = filled[place]
                filled[place] = used + length + GAP_SECONDS, [*members, utterance]
        yield from (sorted(members, key=lambda u: u.id) for _, members in filled)


def samples_of(window: Sequence[Utterance]) -> Samples:
    parts = []
    for utterance in window:
        try:
            parts.append(read_audio(utterance.audio, FRONTEND_FS))
        except InputError:  # the audio check lists the file with its reason
            continue
        parts.append(np.zeros(round(GAP_SECONDS * FRONTEND_FS), np.float32))
    return np.concatenate(parts or [np.zeros(1, np.float32)])[: WINDOW_SECONDS * FRONTEND_FS]


def label(utterances: Iterable[Utterance], recognize: Recognizer, store: Path) -> list[Utterance]:
    """Punctuate the texts, and transcribe the clips that have none. `store` lets a rerun resume."""

    def key(window: Sequence[Utterance]) -> str:
        files = [(u.id, u.audio.stat().st_size) for u in window]
        return hashlib.sha256(ascii(files).encode()).hexdigest()[:24]

    groups = {key(window): window for window in windows(utterances)}
    heard = transcribe(groups, samples_of, recognize, store)
    labelled = []
    for name, window in groups.items():
        texts = [u.text for u in window]
        texts = punctuate(texts, heard[name]) if texts[0] else [heard[name]]
        labelled += [replace(u, text=text) for u, text in zip(window, texts, strict=True)]
    return labelled

"""A recording's clips: their texts, how doubtful those are, and why any is left out."""

import functools
import json
import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from espnet_pgpt.data.audio import read_audio
from espnet_pgpt.data.corpora.own import Recording
from espnet_pgpt.data.corpora.transcripts import Heard, fault_in
from espnet_pgpt.data.locations import Segment
from espnet_pgpt.data.pauses import FRAME, MARGIN, Span
from espnet_pgpt.data.vad import FS
from espnet_pgpt.recordings import labelling, speakers
from espnet_pgpt.recordings.cuts import Cuts
from espnet_pgpt.recordings.matching import Script, words_of
from espnet_pgpt.recordings.store import Stretch

if TYPE_CHECKING:
    from espnet_pgpt.recordings.recognizer import Whisper

SILENCE, MUSIC, BACKGROUND = "silence", "music or noise", "music or noise behind the speech"
OTHER_SPEAKER, OTHER_LANGUAGE = "another speaker", "another language"
INVENTED, NOT_WRITTEN = "Whisper may have invented the words", "not in the text"
OVERLAPS, SLACK = "part of it is a clip that you corrected", (MARGIN + 0.5) * FRAME

SILENT, NOISY, NOISIER = 25, 22, 10
"""In dB below the speech. Past the first lies silence. A background is within the second, and by
the third louder than in the recording's usual clip."""

LEAST_CONFIDENCE, NO_SPEECH, LEAST_LANGUAGE = 0.4, 0.6, 0.02
MOST_RATE = 2.5
"""By this factor a clip's letters a second may differ from the recording's."""

SOUNDS = re.compile(r"\[[^][]*\]|\([^()]*\)|\*[^*]*\*|♪[^♪]*♪?")
"""How Whisper describes music or laughter."""


@dataclass
class Clip:
    id: str
    speaker: str
    segment: Segment
    key: str  # stands for its samples
    reason: str = ""  # why it is left out
    heard: str = ""
    text: str = ""
    doubt: float = 0.0  # from 0 to 1
    corrected: bool = False


@dataclass
class CutRecording:
    source: Recording
    digest: str
    cuts: Cuts
    script: Script | None
    clips: list[Clip] = field(init=False)

    def __post_init__(self) -> None:
        self.clips = [self.clip(*span) for span in self.cuts.spans.tolist()]

    def clip(self, first: int, last: int, reason: str = "") -> Clip:
        """An id ends in its times in milliseconds, so ids sort in time order."""
        segment = Segment(self.source.audio, first * FRAME, last * FRAME)
        name, key = (str(Stretch(own, Span(first, last))) for own in (self.source.id, self.digest))
        return Clip(name, self.source.speaker, segment, key, reason)

    def leave_out(self, place: Span, reason: str) -> None:
        """Give the reason to each clip in use that reaches further than a margin into `place`."""
        for clip in self.clips:
            start, end = FRAME * place.start, FRAME * place.end
            if min(end, clip.segment.end) - max(start, clip.segment.start) > SLACK:
                clip.reason = clip.reason or reason

    def correct(self, place: Span, text: str) -> None:
        """A copy of a recording may be cut elsewhere, and then `place` becomes a clip."""
        self.leave_out(place, OVERLAPS)
        new = self.clip(max(0, place.start), place.end)
        near = (c for c in self.clips if math.dist(c.segment[1:], new.segment[1:]) <= SLACK)
        if (clip := next(near, new)) is new:
            self.clips.append(new)
        clip.text, clip.corrected, clip.reason = text, True, ""

    def gaps(self) -> Iterator[Clip]:
        speech = np.median(self.cuts.levels[:, 0]) if self.clips else -25
        for (first, last), level in zip(self.cuts.gaps.tolist(), self.cuts.gap_levels, strict=True):
            yield self.clip(first, last, SILENCE if level < speech - SILENT else MUSIC)

    def mark_backgrounds(self) -> None:
        margins = self.cuts.levels[:, 0] - self.cuts.levels[:, 1]
        least = min(NOISY, np.quantile(margins, 0.75) - NOISIER)
        for clip, margin in zip(self.clips, margins, strict=True):
            clip.reason = clip.reason or (BACKGROUND if margin < least else "")

    def take_words(self, heard: Sequence[Heard], language: str) -> None:
        texts = [" ".join(SOUNDS.sub(" ", own.text).split()) for own in heard]
        seconds = self.cuts.seconds.tolist()
        rates = np.array([len("".join(words_of(text))) + 1 for text in texts]) / seconds
        paces = np.abs(np.log(rates / np.median(rates))) / np.log(MOST_RATE)
        written = list(self.script.match(texts, seconds)) if self.script else []
        for n, clip in enumerate(self.clips):
            clip.heard = texts[n]
            if self.script:
                clip.text, trust = written[n]
                fault = "" if clip.text else NOT_WRITTEN
                if not self.script.is_punctuated:
                    clip.text = labelling.punctuate([clip.text], clip.heard)[0]
            else:
                clip.text, trust = clip.heard, heard[n].confidence
                fault = distrust(heard[n], clip.text, language, seconds[n], paces[n])
            clip.doubt = min(1, max(1 - trust, float(paces[n]) ** 2))
            clip.reason = clip.reason or (fault if words_of(clip.heard) else MUSIC)


def distrust(heard: Heard, text: str, language: str, seconds: float, pace: float) -> str:
    """Return any reason to leave out Whisper's `text`. A `pace` above 1 is past `MOST_RATE`."""
    if heard.language < LEAST_LANGUAGE:
        return OTHER_LANGUAGE
    if fault := fault_in(text, language, seconds):
        return f"{INVENTED}: {fault}"
    if heard.confidence < LEAST_CONFIDENCE or heard.no_speech > max(NO_SPEECH, heard.confidence):
        return f"{INVENTED}: it is unsure of them"
    return f"{INVENTED}: they do not fit the clip's length" if pace > 1 and seconds > 1 else ""


def mark_other_speakers(recordings: Sequence[CutRecording]) -> None:
    """Take the recordings of one folder, which is one speaker's."""
    voices = np.concatenate([recording.cuts.voices for recording in recordings])
    seconds = np.concatenate([recording.cuts.seconds for recording in recordings])
    found = speakers.evidence(voices, seconds, speakers.main_speaker(voices, seconds))
    clips = (clip for recording in recordings for clip in recording.clips)
    near = np.convolve(found < -speakers.CLEAR, np.ones(3))[1:-1] > 0  # it may hold part of a turn
    for clip, other in zip(clips, found < 2 * speakers.CLEAR * near, strict=True):
        clip.reason = clip.reason or (OTHER_SPEAKER if other else "")


def hear(clips: Sequence[Clip], whisper: str, language: str, store: Path) -> dict[str, Heard]:
    """Return what Whisper hears in each clip, by its key. It loads only if a clip is new."""
    model: Callable[[], Whisper] = functools.cache(lambda: labelling.load_whisper(whisper))

    def recognize(batch: Sequence[np.ndarray]) -> list[str]:
        return [*map(json.dumps, model().hear(batch, language, labelling.MAX_TOKENS))]

    paths = {clip.key: clip.segment.path for clip in clips}
    lines = labelling.transcribe(paths, lambda path: read_audio(path, FS), recognize, store)
    return {key: Heard(*json.loads(lines[key])) for key in paths}

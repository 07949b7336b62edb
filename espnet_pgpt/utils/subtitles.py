"""The spoken words of SRT and WebVTT subtitles."""

import html
import itertools
import re

ENDINGS = (".srt", ".vtt")
TIMING = re.compile(r"(?m)^[^\S\n]*\d+(?:[:.,]\d+)+[^\S\n]*[-–—]+>.*$")
NEXT_NUMBER = re.compile(r"\n[^\S\n]*\d+\s*\Z")
NEXT_NAME = re.compile(r"\n\s*\n(?:(?:NOTE|STYLE|REGION)\b(?s:.*)|.*\n\Z)")
"""What follows a cue's text in SRT, and in WebVTT."""

MARKUP = re.compile(r"</?[a-zA-Z\d][^<>]{0,200}>|\{\\[^{}]{0,200}\}")
SOUNDS = re.compile(r"\[[^][]*\]|\([^()]*\)|♪[^♪]*♪?")
LABEL = re.compile(r"^(?:>>|[-–](?!\d))?\s*(?:[A-Z][A-Z\d .]{1,20}:(?=\s|$))?")
"""The sign of a new speaker, and a name in capitals."""


def spoken_lines(cue: str) -> list[str]:
    lines = SOUNDS.sub(" ", html.unescape(MARKUP.sub("", cue))).split("\n")
    return [*filter(None, (" ".join(LABEL.sub("", line.strip()).split()) for line in lines))]


def spoken_words(text: str) -> str:
    """Return the cues' words as one text, without their times."""
    header, *cues = TIMING.split(text)
    is_vtt = "WEBVTT" in header.upper()
    if cues and (is_vtt or NEXT_NUMBER.search(f"\n{header}")):
        cues[-1] += "\n\nNOTE" if is_vtt else "\n0"  # as if another cue came
        cues = [(NEXT_NAME if is_vtt else NEXT_NUMBER).sub("", cue, count=1) for cue in cues]
    pairs = list(itertools.pairwise([[""], *filter(None, map(spoken_lines, cues))]))
    # Live captions show each line again above the next. In any others, it is said again.
    repeats = [own[0] == before[-1] for before, own in pairs if len(own) > 1]
    rolling = 2 * sum(repeats) >= len(repeats) > 0
    return " ".join(
        line for before, own in pairs for line in own[rolling and own[0] == before[-1] :]
    )

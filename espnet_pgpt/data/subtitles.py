"""The spoken words of SRT and WebVTT subtitles."""

import html
import re
from pathlib import Path

from espnet_pgpt.errors import InputError
from espnet_pgpt.utils.files import read_text

ENDINGS = (".srt", ".vtt")
TIMING = re.compile(r"(?m)^[^\S\n]*\d+(?:[:.,]\d+)+[^\S\n]*[-–—]+>.*$")
NEXT_NUMBER = re.compile(r"\n[^\S\n]*\d+\s*\Z")
NEXT_NAME = re.compile(r"\n\s*\n(?:(?:NOTE|STYLE|REGION)\b(?s:.*)|.*\n\Z)")
"""What follows a cue's text in SRT, and in WebVTT."""

MARKUP = re.compile(r"</?[a-zA-Z\d][^<>]{0,200}>|\{\\[^{}]{0,200}\}")
SOUNDS = re.compile(r"\[[^][]*\]|\([^()]*\)|♪[^♪]*♪?")
LABEL = re.compile(r"^(?:>>|[-–](?!\d))?\s*(?:[A-Z][A-Z\d .]{1,20}:(?=\s|$))?")
"""The sign of a new speaker, and a name in capitals."""


def read_subtitles(path: Path) -> str:
    """Return the cues' words as one text. Their times are too rough to cut by."""
    header, *cues = TIMING.split(read_text(path))
    if not cues:
        raise InputError(
            f"{path} has no cue, such as `00:00:01,000 --> 00:00:04,000` above its words. "
            "Give a plain text the ending .txt."
        )
    is_vtt = "WEBVTT" in header.upper()
    following = NEXT_NAME if is_vtt else NEXT_NUMBER if NEXT_NUMBER.search(f"\n{header}") else None
    cues[-1] += "\n\nNOTE" if is_vtt else "\n0" * bool(following)  # as if another cue came
    lines: list[str] = []
    for cue in cues:
        text = MARKUP.sub("", following.sub("", cue, count=1) if following else cue)
        spoken = SOUNDS.sub(" ", html.unescape(text)).split("\n")
        own = [
            line for line in (" ".join(LABEL.sub("", s.strip()).split()) for s in spoken) if line
        ]
        rolls = own[:1] == lines[-1:] and (is_vtt or len(own) > 1)
        lines += own[rolls:]  # live captions show each line again above the next
    return " ".join(lines)

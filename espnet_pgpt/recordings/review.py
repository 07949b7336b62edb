"""The page on which to hear each clip beside its text, the doubtful ones first."""

import shutil
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

import jinja2
import numpy as np
import soundfile

from espnet_pgpt.data.audio import read_audio
from espnet_pgpt.recordings.clips import SILENCE, Clip
from espnet_pgpt.recordings.corrections import TRANSCRIPTS
from espnet_pgpt.utils.files import write_text
from espnet_pgpt.utils.ownership import building
from espnet_pgpt.utils.progress import progress

FOLDER, PAGE = Path("review"), "index.html"
FS, PREVIEW_SECONDS = 16000, 16
MP3 = {"bitrate_mode": "CONSTANT", "compression_level": 0.9}
"""24 kbit/s."""


def preview_of(key: str) -> str:
    return f"clips/{key}.mp3"


def write_preview(clip: Clip, name: str, built: Path) -> None:
    """A browser cannot play every format, and misses a place in a long mp3 by seconds."""
    with suppress(FileNotFoundError):
        shutil.copyfile(FOLDER / name, built / name)
        return
    end = min(clip.segment.end, clip.segment.start + PREVIEW_SECONDS)
    samples = read_audio(clip.segment._replace(end=end).path, FS)
    soundfile.write(built / name, np.nan_to_num(samples), FS, **MP3)


def write_page(clips: Sequence[Clip], unread: Mapping[str, str]) -> Path:
    """`unread` has the stretches of the user's texts that no clip says."""
    kept = sorted((c for c in clips if not c.reason), key=lambda c: (c.corrected, -c.doubt))
    left_out = [clip for clip in clips if clip.reason]
    previews = {clip.id: preview_of(clip.key) for clip in clips if clip.reason != SILENCE}
    pages = jinja2.Environment(loader=jinja2.PackageLoader(__package__, "."), autoescape=True)
    pages.filters["clock"] = lambda seconds: timedelta(seconds=int(seconds))
    content = {"kept": kept, "left_out": left_out, "unread": unread, "previews": previews}
    with building(FOLDER) as built, progress(len(previews), "previews") as bar:
        (built / "clips").mkdir()
        for clip in sorted(clips, key=lambda clip: clip.id):
            if clip.id in previews:
                write_preview(clip, previews[clip.id], built)
                bar.update()
        write_text(
            built / PAGE,
            pages.get_template("review.html").render(content, file=TRANSCRIPTS.absolute()),
        )
    return FOLDER / PAGE

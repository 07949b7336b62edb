"""The page to listen on: every system side by side, the worst sentences first."""

import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

import jinja2
from PIL import Image

from espnet_pgpt.data.audio import read_audio, write_audio
from espnet_pgpt.data.lists import Row
from espnet_pgpt.frontend.spectrogram import picture
from espnet_pgpt.scoring.protocol import MOS_NAMES
from espnet_pgpt.scoring.report import score_rows
from espnet_pgpt.scoring.results import Files, Result
from espnet_pgpt.scoring.summary import Summary
from espnet_pgpt.utils.files import write_text

MAX_ROWS = 100
MAX_SECONDS = 60
FS = 24000
MEDIA = "listen_files"


def write_media(source: Path, stem: Path) -> str:
    """Copy a clip in a form that every browser plays, with its spectrogram. Return their name."""
    samples = read_audio(source, FS, MAX_SECONDS).clip(-1, 1)
    write_audio(stem.with_suffix(".flac"), samples, FS)
    Image.fromarray(picture(samples, FS)).save(stem.with_suffix(".jpg"), quality=85)
    return f"{MEDIA}/{stem.name}"


def write_page(
    directory: Path,
    rows: Sequence[Row],
    files: Mapping[str, Files],
    systems: Mapping[str, Sequence[Result]],
    summaries: Mapping[str, Summary],
) -> None:
    """Write `listen.html`, and its media beside it. The first system's errors set the order."""

    def badness(place: int) -> tuple[list[float], float]:
        results = [own[place] for own in systems.values()]
        return [-result.errors / max(1, result.words) for result in results], results[0].sim

    shutil.rmtree(directory / MEDIA, ignore_errors=True)
    sentences = []
    for rank, place in enumerate(sorted(range(len(rows)), key=badness)[:MAX_ROWS]):
        clips = []
        for column, (name, results) in enumerate(systems.items(), 1):
            source, stem = files[name][place], directory / MEDIA / f"{rank}-{column}"
            media = write_media(source, stem) if source and not results[place].missing else None
            clips.append({"name": name, "result": results[place], "media": media})
        prompt = write_media(rows[place].prompt, directory / MEDIA / f"{rank}-0")
        sentences.append({"row": rows[place], "prompt": prompt, "clips": clips})
    pages = jinja2.Environment(loader=jinja2.PackageLoader(__package__, "."), autoescape=True)
    content = {"sentences": sentences, "total": len(rows), "scores": score_rows(summaries)}
    page = pages.get_template("listen.html").render(content, mos_names=MOS_NAMES)
    write_text(directory / "listen.html", page)

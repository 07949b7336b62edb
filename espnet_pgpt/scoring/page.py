"""The page to listen on: every system side by side, the worst sentences first."""

import io
from collections.abc import Mapping, Sequence
from pathlib import Path

import jinja2
import soundfile
from PIL import Image

from espnet_pgpt.data.audio import read_audio
from espnet_pgpt.data.lists import Files, Row
from espnet_pgpt.frontend.spectrogram import picture
from espnet_pgpt.scoring.protocol import MOS_NAMES
from espnet_pgpt.scoring.report import score_rows
from espnet_pgpt.scoring.results import Result
from espnet_pgpt.scoring.summary import Summary
from espnet_pgpt.utils.ownership import content_name, has_content_name, making, save_text

MAX_ROWS = 100
MAX_SECONDS = 60
FS = 24000
PAGE, MEDIA = "listen.html", "listen_files"

MEANINGS = {
    "wer": "Word error rate, in percent, as a speech recognizer hears it. Lower is better.",
    "cer": "Character error rate in Mandarin, in percent. Lower is better.",
    "wrong_tones": "The percent of otherwise right Mandarin syllables that have a wrong tone.",
    "sim": "Speaker similarity to the prompt, up to 1. Higher is better.",
    "sim_target": "The same to the target's own recording, which the system has not heard.",
    "sim_others": "The same to the prompts of other speakers: what a wrong voice would score.",
    "mos": ", a model's prediction of listeners' ratings from 1 to 5. Higher is better.",
    "missing": "Files that are absent, unreadable or silent. Each gets the worst scores.",
}
"""Of the table's columns. `mos` follows the name of each MOS predictor."""


def write_media(source: Path, directory: Path, synthetic: bool) -> list[str]:
    """Write a clip as FLAC, which browsers play, and its spectrogram. Return their names.

    Each is named by its bytes, so that no browser plays an older one from its cache.
    """
    samples = read_audio(source, FS, MAX_SECONDS).clip(-1, 1)
    with soundfile.SoundFile(audio := io.BytesIO(), "w", FS, 1, format="FLAC") as file:
        if synthetic:
            file.comment = "Synthetic speech, from a system's folder."
        file.write(samples)
    Image.fromarray(picture(samples, FS)).save(image := io.BytesIO(), "JPEG", quality=85)
    names = []
    for content, ending in (audio.getvalue(), ".flac"), (image.getvalue(), ".jpg"):
        names.append(f"{MEDIA}/{content_name(content, ending)}")
        with making(directory / names[-1]) as temporary:
            temporary.write_bytes(content)
    return names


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

    sentences, written = [], set[str]()
    for place in sorted(range(len(rows)), key=badness)[:MAX_ROWS]:
        clips = []
        for name, results in systems.items():
            source = None if results[place].missing else files[name][place]
            synthetic = source != rows[place].recording
            media = write_media(source, directory, synthetic) if source else []
            clips.append({"name": name, "result": results[place], "media": media})
            written.update(media)
        written.update(prompt := write_media(rows[place].prompt, directory, synthetic=False))
        sentences.append({"row": rows[place], "prompt": prompt, "clips": clips})
    pages = jinja2.Environment(loader=jinja2.PackageLoader(__package__, "."), autoescape=True)
    content = {"sentences": sentences, "total": len(rows), "scores": score_rows(summaries)}
    content |= {"mos_names": MOS_NAMES, "meanings": MEANINGS, "max_seconds": MAX_SECONDS}
    save_text(directory / PAGE, pages.get_template(PAGE).render(content))
    for path in list((directory / MEDIA).iterdir()):
        if f"{MEDIA}/{path.name}" not in written and has_content_name(path):
            path.unlink()

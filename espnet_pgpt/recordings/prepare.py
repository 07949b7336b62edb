"""Stage 1 of a recipe for one's own voice: cut, transcribe, take corrections, write the sets."""

import itertools
import re
import textwrap
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from humanfriendly import format_timespan

from espnet_pgpt.data.containers import open_track
from espnet_pgpt.data.corpora import commonvoice, own
from espnet_pgpt.data.corpora.sets import write_sets
from espnet_pgpt.data.tables import Utterance
from espnet_pgpt.errors import InputError
from espnet_pgpt.recordings import review
from espnet_pgpt.recordings.clips import Clip, CutRecording, hear, mark_other_speakers
from espnet_pgpt.recordings.corrections import TRANSCRIPTS, Transcripts
from espnet_pgpt.recordings.cuts import Cuts
from espnet_pgpt.recordings.edits import DELETED, apply_edits
from espnet_pgpt.recordings.matching import Script, read_script
from espnet_pgpt.recordings.store import STORE, digest_of
from espnet_pgpt.utils.progress import announce, progress


def cut(recordings: Sequence[own.Recording], digests: Mapping[str, str]) -> Iterator[CutRecording]:
    scripts = [Script(read_script(r.script)) if r.script else None for r in recordings]
    with progress(round(sum(recording.seconds for recording in recordings)), "cut") as bar:
        done = 0.0

        def advance(seconds: float) -> None:
            nonlocal done
            done += seconds
            bar.update(min(int(done), bar.total) - bar.n)

        for recording, script in zip(recordings, scripts, strict=True):
            digest = digests[recording.id]
            cuts = Cuts.of(digest, open_track(recording.audio), advance)
            yield CutRecording(recording, digest, cuts, script)


def transcribe(recordings: Sequence[CutRecording], whisper: str, language: str) -> None:
    spoken = sorted((r for r in recordings if r.clips), key=lambda r: r.source.speaker)
    for _, group in itertools.groupby(spoken, lambda recording: recording.source.speaker):
        mark_other_speakers(list(group))
    store = STORE / re.sub(r"[^\w.-]", "_", f"heard-{language}-{whisper[-100:]}")
    heard = hear([clip for r in spoken for clip in r.clips], whisper, language, store)
    for recording in spoken:
        recording.mark_backgrounds()
        recording.take_words([heard[clip.key] for clip in recording.clips], language)


def correct(recordings: Sequence[CutRecording], transcripts: Transcripts) -> list[Clip]:
    """Return all clips and gaps as they were edited, and write their texts to the file."""
    for recording in recordings:
        recording.clips += [*recording.gaps()]
    unheard = apply_edits(transcripts.edits, recordings)
    clips = sorted((clip for r in recordings for clip in r.clips), key=lambda clip: clip.id)
    texts = {c.id: "" if c.reason else c.text for c in clips if c.reason in ("", DELETED)}
    transcripts.write(texts, {clip.id: clip.key for clip in clips})
    if unknown := [*transcripts.unknown]:
        announce(f"{len(unknown)} lines of {TRANSCRIPTS} name no clip, as {unknown[0]} does.")
    if unheard:
        last = f"`{text}`" if (text := transcripts.edits[unheard[-1]]) else "a deletion"
        announce(
            f"{len(unheard)} of your edits, such as {last}, are of speech that has since changed "
            "or gone. They apply again if it returns."
        )
    return clips


def unread_text(recordings: Sequence[CutRecording]) -> Iterator[tuple[str, str]]:
    for recording in recordings:
        for place, text in recording.script.unread() if recording.script else ():
            shown = textwrap.shorten(text, 200, placeholder=f" ... ({len(text.split())} words)")
            yield f"{recording.source.id}-word{place + 1:07d}", f"not read: {shown}"


def make_clips(
    sources: Sequence[own.Recording], whisper: str, language: str
) -> tuple[list[Utterance], dict[str, str]]:
    """Return the usable clips, and why each other stretch of audio or text is left out."""
    digests = {source.id: digest_of(source.audio) for source in sources}
    Transcripts(digests)  # a mistake in the file shows before hours of work
    recordings = list(cut(sources, digests))
    transcribe(recordings, whisper, language)
    clips = correct(recordings, Transcripts(digests))
    page = review.write_page(clips, unread := dict(unread_text(recordings)))

    seconds = Counter[str]()
    for clip in clips:
        seconds[clip.reason.partition(":")[0]] += round(clip.segment.end - clip.segment.start)
    kept = [Utterance(c.id, c.speaker, c.text, c.segment.path) for c in clips if not c.reason]
    announce(f"{len(kept)} clips, {format_timespan(seconds.pop('', 0), max_units=2)}")
    for reason, length in seconds.most_common():
        announce(f"left out: {reason}, {format_timespan(length, max_units=2)}")
    announce(f"Hear them in {page.absolute()}, and correct them in {TRANSCRIPTS.absolute()}.")
    return kept, {clip.id: clip.reason for clip in clips if clip.reason} | unread


def check_corpus(source: Path, allow_commands: bool, option: str) -> own.Corpus:
    """Find a corpus, and any mistake that shows without work. `option` would allow commands."""
    corpus = own.find_corpus(source)
    if corpus.pipes and not allow_commands and (command := next(iter(corpus.pipes), None)):
        raise InputError(
            f"{corpus.pipes.table} holds commands, such as {command[:200]!r}. They can do whatever "
            f"you can. If you have read and trust them all, pass {option}."
        )
    for script in filter(None, (recording.script for recording in corpus.recordings)):
        read_script(script)
    for path in corpus.unused[:3]:
        announce(
            f"{path} is not used, and Whisper transcribes. If it is a table of the recordings' "
            "texts, name it as the corpus. A text of one recording belongs beside it."
        )
    return corpus


def prepare_own(
    source: Path, output: Path, whisper: str, language: str, allow_commands: bool = False
) -> None:
    corpus = check_corpus(source, allow_commands, "--local_data_opts --allow_commands")
    utterances, tables = corpus.utterances, {}
    if corpus.untrimmed:
        utterances = commonvoice.trim(utterances, output / commonvoice.TRIMS)
    if corpus.pipes:
        corpus.pipes.run_all()
    if corpus.recordings:
        clips, reasons = make_clips(corpus.recordings, whisper, language)
        utterances, tables = utterances + clips, {"filtered": reasons.items()}
        if (usable := sum(bool(u.text.strip()) for u in utterances)) < own.FEWEST:
            raise InputError(
                f"{source} gave {usable} usable clips, and {own.FEWEST} are needed. "
                f"{(review.FOLDER / review.PAGE).absolute()} says why the rest was left out. Give "
                "a few minutes of speech, and rename any text beside it that is not what is said."
            )
    write_sets(source, output, own.split(utterances), tables, segments=True)

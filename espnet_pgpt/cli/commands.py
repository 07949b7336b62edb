"""The `pgpt` commands that convert and publish. Late imports let a mistake show at once."""

import argparse
import os
import shlex
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, Any

from humanfriendly import format_timespan

from espnet_pgpt.data.lists import Row, read_list
from espnet_pgpt.errors import InputError
from espnet_pgpt.utils.memory import uncollected
from espnet_pgpt.utils.ownership import check_replaceable

if TYPE_CHECKING:
    from espnet_pgpt.synthesis.api import ParallelGPT


@uncollected()
def load(args: argparse.Namespace) -> "ParallelGPT":
    from espnet_pgpt.synthesis.api import ParallelGPT

    return ParallelGPT.from_pretrained(args.model, args.device, args.precision)


def decoding(args: argparse.Namespace) -> dict[str, Any]:
    return {} if args.speed is None else {"speed": args.speed}


def check_paths(inputs: dict[str, Path | None], *outputs: Path | None) -> None:
    """Refuse a missing input, and an output that would replace an input or another output."""
    for path in filter(None, inputs.values()):
        if not path.exists():
            raise InputError(f"{path}: No such file or directory.")
    taken = {path.resolve(): role for role, path in inputs.items() if path}
    for path in filter(None, outputs):
        if role := taken.get(path.resolve()):
            raise InputError(f"{path} is {role}. Choose another name for the output.")
        taken[path.resolve()] = "the audio"


def report_audio(path: Path, seconds: float) -> None:
    length = format_timespan(round(seconds, 1 if seconds < 60 else None))
    print(f"Wrote {path}: {length}.", file=sys.stderr)


def convert(args: argparse.Namespace) -> None:
    """Say what a recording says, in another voice."""
    from espnet_pgpt.synthesis.outputs import audio_format, writing_speech

    check_paths({"the reference": args.ref, "the source": args.source}, args.output)
    audio_format(args.output)
    check_replaceable([args.output])
    model, seconds = load(args), 0.0
    with writing_speech(args.output, model.fs) as write:
        for piece in model.convert_stream(args.source, args.ref, args.seed, args.keep_intonation):
            write(piece.samples)
            seconds += piece.seconds
    report_audio(args.output, seconds)


def voice(args: argparse.Namespace) -> None:
    """Save a recording's voice, to give as --ref."""
    from espnet_pgpt.synthesis.voice import Voice

    check_paths({"the reference": args.ref}, args.output)
    try:
        Voice.read(args.output)  # only we write what opens as a voice
    except InputError:
        check_replaceable([args.output])
    load(args).voice(args.ref).save(args.output)


def own_rows(args: argparse.Namespace) -> list[Row]:
    job, jobs = args.shard or (1, 1)
    if not 1 <= job <= jobs:
        raise InputError("--shard K N takes a K from 1 to N.")
    return read_list(args.list, args.root)[job - 1 :: jobs]


def decode(args: argparse.Namespace) -> None:
    """Speak every row of a Seed-TTS list, to DIR/<id>.wav."""
    if not (rows := own_rows(args)):
        return
    from espnet_pgpt.synthesis import decode

    failures, cut_off = decode.decode(load(args), rows, args.output, args.seed, **decoding(args))
    if cut_off:
        print(f"{len(cut_off)} did not end, and were cut off: {' '.join(cut_off)}", file=sys.stderr)
    report_failures(failures, len(rows))


def encode(args: argparse.Namespace) -> None:
    """Write the tokens of a corpus's recordings to Kaldi archives."""
    from espnet_pgpt.recipe import encoding

    encoding.encode(args.data, args.output, lambda: load(args))


def report_failures(failures: dict[str, str], rows: int) -> None:
    if failures:
        reasons = "".join(f"\n  {key}: {reason}" for key, reason in failures.items())
        raise InputError(f"{len(failures)} of {rows} rows were not spoken:{reasons}")


def new_recipe(args: argparse.Namespace) -> None:
    """Write a recipe that trains on your own recordings."""
    from espnet_pgpt.recipe.scaffold import write_recipe
    from espnet_pgpt.recordings.prepare import check_corpus

    corpus = args.data and check_corpus(args.data, args.allow_commands, "--allow-commands")
    long, data_opts = corpus.recordings if corpus else [], "--allow_commands" * args.allow_commands
    write_recipe(args.directory, args.data, "" if args.anew else args.model, args.anew, data_opts)
    for recording in long[:10]:
        words = f"No {recording.audio.stem}.txt, .srt or .vtt is beside it, so Whisper transcribes."
        words = f"Its words come from {recording.script.name}." if recording.script else words
        print(f"{recording.audio.name} will be cut into sentences. {words}")
    if long[10:]:
        print(f"So will {len(long) - 10} more.")
    first = "" if args.data else f"Put the recordings in {args.directory / 'recordings'}. "
    print(f"{first}To train, run {shlex.quote(str(args.directory.absolute() / 'run.sh'))}")


def upload(args: argparse.Namespace) -> None:
    """Publish a pack on the Hugging Face Hub, for ESPnet's model zoo."""
    from espnet_pgpt.pack.upload import upload
    from espnet_pgpt.synthesis.loading import load_folder

    page, notes = upload(args.pack, args.repository, args.public, load_folder, args.with_voice)
    for note in notes:
        print(note, file=sys.stderr)
    print(
        page if args.public else f"{page}\nA new repository is private, unless --public is given."
    )


def serve(args: argparse.Namespace) -> None:
    """Serve speech to other programs, by OpenAI's /v1/audio/speech."""
    # OpenMP's waiting threads spin for milliseconds. Where other programs share the cores, they
    # starve the very thread that they wait for. It reads this when torch is imported.
    if "OMP_WAIT_POLICY" not in os.environ:
        os.environ.setdefault("GOMP_SPINCOUNT", "1000")
    try:
        from espnet_pgpt.web.pages import listen
        from espnet_pgpt.web.speech.access import check_address
    except ImportError as error:
        raise InputError(f"{error}. Install espnet_pgpt with its `serve` extra.") from error
    key = (args.api_key or os.environ.get("PGPT_API_KEY", "")).strip()
    check_address(args.host, key)
    if args.voices and not args.voices.is_dir():
        raise InputError(f"{args.voices} is not a folder. --voices takes a folder of recordings.")
    if args.queue < 1:
        raise InputError("--queue must be at least 1.")
    listener = listen(args.host, [args.port])
    from espnet_pgpt.web.speech.app import Service
    from espnet_pgpt.web.speech.running import run

    # OpenMP's workers last as long as the thread that made them, and a second set slows the first.
    with ThreadPoolExecutor(1) as loader:
        model = loader.submit(load, args).result()
    run(Service(model, args.voices, args.seed, args.queue), listener, key, args.open_voice_list)


def demo(args: argparse.Namespace) -> None:
    """Serve a web page on which to try a model."""
    try:
        from espnet_pgpt.web import pages
        from espnet_pgpt.web.demo import build_app
    except ImportError as error:
        raise InputError(f"{error}. Install espnet_pgpt with its `demo` extra.") from error
    listener = pages.listen(args.host, range(7860, 7960) if args.port is None else [args.port])
    app = build_app(load(args), args.seed)
    print(f"Open {pages.url_of(listener)}", flush=True)
    pages.server_of(app).run([listener])

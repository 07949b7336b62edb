"""Parallel GPT: speak any text in the voice of a short recording."""

import argparse
import atexit
import gc
import os
import sys
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

from espnet_pgpt.bench import PARTS
from espnet_pgpt.cli import commands, measuring, mos, reading
from espnet_pgpt.constants import FORMATS, PRECISIONS, VERSION
from espnet_pgpt.data.lists import LAYOUT
from espnet_pgpt.errors import InputError
from espnet_pgpt.scoring.protocol import PRESETS, UTMOS, WAVLM

type Parser = argparse.ArgumentParser

OPTIONS: dict[str, dict[str, Any]] = {
    "--model": {"default": "starter", "help": "a folder, zip or Hub name; default: the starter"},
    "--device": {"help": "cpu, cuda, cuda:1...; default: a GPU if there is one"},
    "--precision": {"choices": PRECISIONS, "default": "auto", "help": "default: auto"},
    "--seed": {"type": int, "default": 0, "help": "default: 0"},
    "--speed": {"type": float, "help": "from 0.25 to 4; default: 1"},
    "--pitch": {"type": float, "default": 1.0, "help": "times the F0, from 0.5 to 2"},
    "--volume": {"type": float, "default": 1.0, "help": "times the amplitude, from 0 to 4"},
    "--ref": {"type": Path, "help": "the voice, as audio or a .voice; default: the built-in one"},
    "--lexicon": {"type": Path, "metavar": "FILE", "help": "lines of `word = reading`"},
    "--skip-unspeakable": {"action": "store_true", "help": "leave out words in other scripts"},
    "--protocol": {"choices": PRESETS, "default": "default", "help": "a preset of metrics"},
    "--whisper": {"help": "another ASR model: a Hub name or a folder"},
    "--wavlm": {"nargs": "?", "const": WAVLM, "help": "compare voices by this WavLM-ECAPA"},
    "--speaker-model": {"metavar": "FILE", "help": "compare voices by this WeSpeaker ONNX model"},
    "--utmos": {"nargs": "?", "const": UTMOS, "help": "also score by UTMOS, with these weights"},
    "--fetch_only": {"action": "store_true", "help": "only download the models that it runs"},
    "--json": {"action": "store_true", "help": "print JSON"},
    "--root": {"type": Path, "help": "the folder of the list's audio; default: the list's own"},
    "--shard": {
        "type": int,
        "nargs": 2,
        "metavar": ("K", "N"),
        "help": "only every Nth row, from K",
    },
    "list": {"type": Path, "metavar": "LIST", "help": f"rows of {LAYOUT}"},
}
METRICS = ("--protocol", "--whisper", "--wavlm", "--speaker-model", "--utmos", "--json")
LIST = ("list", "--root")
MODEL = ("--model", "--device", "--precision", "--seed")


def build_parser() -> Parser:
    parser = argparse.ArgumentParser(prog="pgpt", description=__doc__)
    parser.add_argument("--version", action="version", version=VERSION)
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(run: Callable[..., None], *options: str, output: str = "") -> Parser:
        name = run.__name__.replace("_", "-")
        sub = subparsers.add_parser(name, help=run.__doc__, description=run.__doc__)
        sub.set_defaults(run=run)
        for option in options:
            sub.add_argument(option, **OPTIONS[option])
        if output:
            sub.add_argument("-o", "--output", type=Path, required=True, metavar=output)
        return sub

    def reader(run: Callable[..., None], *options: str, output: str = "") -> Parser:
        sub = command(run, "--lexicon", "--skip-unspeakable", *options, output=output)
        source = sub.add_mutually_exclusive_group()
        source.add_argument("text", nargs="?", metavar="TEXT", help="default, or -: standard input")
        source.add_argument("-f", "--file", type=Path, help="text, Markdown, HTML, EPUB or SSML")
        return sub

    sub = reader(reading.text, "--json")
    sub.add_argument("--model", help="as this pack reads; default: English and Mandarin phonemes")

    sub = reader(reading.say, "--ref", "--speed", "--pitch", "--volume", *MODEL, output="OUT")
    sub.epilog = (
        f"OUT is a file (.{', .'.join(FORMATS)}); - for standard output; an .m4b; "
        "or a folder for a file a chapter."
    )
    sub.add_argument(
        "--format",
        choices=[*FORMATS, "aac", "pcm"],
        help="of a folder's files (default: mp3), or of standard output (default: wav)",
    )
    sub.add_argument(
        "--voices", type=Path, metavar="DIR", help="where SSML's voices are; default: by the text"
    )
    sub.add_argument(
        "--subtitles", type=Path, metavar="SRT", help="also write each sentence's times"
    )

    sub = command(commands.convert, "--ref", *MODEL, output="OUT")
    sub.add_argument(
        "source", type=Path, metavar="SOURCE", help="the recording whose words are kept"
    )
    sub.add_argument(
        "--keep-intonation", action="store_true", help="keep its F0 contour, at the voice's height"
    )

    sub = command(commands.voice, "--model", "--device", output="NAME.voice")
    sub.set_defaults(precision="float32")
    sub.add_argument("ref", type=Path, metavar="WAV")

    command(commands.decode, *LIST, "--shard", "--speed", *MODEL, output="DIR")
    sub = command(commands.encode, "--model", "--device", output="DIR")
    sub.set_defaults(precision="float32")
    sub.add_argument(
        "data", type=Path, metavar="DATA", help="a Kaldi data directory, or recordings"
    )

    command(measuring.ladder, *LIST, *MODEL, output="DIR")

    sub = command(measuring.score, *LIST, *METRICS, "--device", "--fetch_only")
    sub.add_argument("folders", nargs="+", metavar="[NAME=]DIR")
    sub.add_argument("--no-distill-mos", dest="distill_mos", action="store_false", help="skip it")
    sub.add_argument("--no-dnsmos", dest="dnsmos", action="store_false", help="skip it")
    sub.add_argument(
        "--published", type=Path, metavar="YAML", help="others' figures, for RESULTS.md"
    )
    sub.add_argument("-o", "--output", type=Path, help="write RESULTS.md and listen.html there")

    mos.add_commands(subparsers.add_parser("mos", help=mos.HELP, description=mos.HELP), OPTIONS)

    sub = command(
        measuring.baseline, *LIST, "--shard", "--device", "--seed", "--fetch_only", output="DIR"
    )
    sub.add_argument("--model", required=True, help="a zoo tag, a pack, or a checkpoint")
    sub.add_argument("--spembs", help="kaldi:DIR, espnet:MODEL or pgpt:MODEL; default: as trained")
    sub.add_argument("--config", type=Path, help="YAML: Text2Speech's options, by --model")

    sub = command(measuring.disentangle, *MODEL, *METRICS, output="DIR")
    sub.set_defaults(distill_mos=False, dnsmos=False)
    sub.add_argument("data", type=Path, metavar="DATA", help="a Kaldi data directory")

    sub = command(measuring.bench, "--device", "--precision", "--json")
    model = sub.add_mutually_exclusive_group()
    model.add_argument("--model", **OPTIONS["--model"])
    model.add_argument("--size", choices=["paper"], help="random weights of this size instead")
    model.add_argument("--recipe", type=Path, metavar="DIR", help="how fast its models trained")
    sub.add_argument("--only", nargs="+", choices=PARTS, default=PARTS, help="default: all")

    sub = command(commands.upload)
    sub.add_argument("pack", metavar="PACK", help="a recipe's exp/pack/model.zip, or a folder")
    sub.add_argument("repository", metavar="OWNER/NAME")
    sub.add_argument("--public", action="store_true", help="let anyone see a new repository")
    sub.add_argument(
        "--with-voice", action="store_true", help="also the built-in voice, which is a recording"
    )

    sub = command(commands.serve, *MODEL)
    sub.add_argument("--voices", type=Path, metavar="DIR", help="recordings and .voice files")
    sub.add_argument("--host", default="127.0.0.1", help="default: only this machine")
    sub.add_argument("--port", type=int, default=8000, help="default: 8000")
    sub.add_argument("--api-key", metavar="KEY", help="default: $PGPT_API_KEY; --host needs one")
    sub.add_argument(
        "--open-voice-list", action="store_true", help="list voices with no key, for Open WebUI"
    )
    sub.add_argument("--queue", type=int, default=64, help="the most requests at once; default: 64")

    sub = command(commands.demo, *MODEL)
    sub.add_argument("--host", default="127.0.0.1", help="default: only this machine")
    sub.add_argument("--port", type=int, help="default: 7860, or the next that is free")

    sub = command(commands.new_recipe)
    sub.add_argument("directory", type=Path, metavar="DIR")
    sub.add_argument(
        "--data", type=Path, help="a recording or a folder of them; default: DIR/recordings"
    )
    sub.add_argument("--allow-commands", action="store_true", help="run those in --data's wav.scp")
    start = sub.add_mutually_exclusive_group()
    start.add_argument(
        "--model", default="starter", help="the pack to fine-tune; default: the starter"
    )
    start.add_argument(
        "--anew", choices=["small", "paper"], help="train a model of this size instead"
    )
    return parser


def main(arguments: list[str] | None = None) -> None:
    """Run a command. With no `arguments` the process is ours, and is tuned for a short life."""
    if arguments is not None:
        return run(arguments)
    gc.set_threshold(50_000, 20, 20)  # collecting takes a quarter of a short command
    atexit.register(os._exit, 0)  # after later handlers, and in place of torch's slow teardown
    try:
        run(sys.argv[1:])
        sys.stderr.flush()
    except BaseException:
        atexit.unregister(os._exit)
        raise


def run(arguments: list[str]) -> None:
    args = build_parser().parse_args(arguments)
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    try:
        with warnings.catch_warnings(action=None if sys.warnoptions else "ignore"):
            args.run(args)
        sys.stdout.flush()
    except BrokenPipeError:  # as under `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
    except (InputError, OSError) as error:
        sys.exit(f"Error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)

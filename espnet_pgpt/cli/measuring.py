"""The `pgpt` commands that measure. Late imports let a mistake show at once."""

import argparse
import io
import itertools
import json
from contextlib import redirect_stderr
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from espnet_pgpt.cli.commands import load, own_rows, report_failures
from espnet_pgpt.data.lists import read_list
from espnet_pgpt.data.tables import by_speaker, read_data_dir
from espnet_pgpt.errors import InputError
from espnet_pgpt.scoring.protocol import PRESETS, Protocol
from espnet_pgpt.scoring.published import read_published
from espnet_pgpt.utils.files import read_yaml
from espnet_pgpt.utils.markdown import table

if TYPE_CHECKING:
    from espnet_pgpt.scoring.metrics import Metrics

MAX_UTTERANCES = 2000
"""The probes hold every frame in memory."""


def protocol_of(args: argparse.Namespace) -> Protocol:
    models = ("whisper", "wavlm", "speaker_model", "utmos")
    chosen = {name: value for name, value in vars(args).items() if name in models and value}
    if "speaker_model" in chosen and chosen.setdefault("wavlm", None):
        raise InputError("--wavlm and --speaker-model both name the model of `sim`. Give one.")
    chosen |= {"distill_mos": args.distill_mos, "dnsmos": args.dnsmos}
    return replace(PRESETS[args.protocol], **chosen)


def load_metrics(args: argparse.Namespace) -> "Metrics":
    from espnet_pgpt.scoring.metrics import Metrics
    from espnet_pgpt.utils.hardware import find_device

    return Metrics(protocol_of(args), find_device(args.device))


def named_folder(argument: str) -> tuple[str, Path]:
    name, _, folder = argument.partition("=")
    if Path(argument).is_dir():
        return Path(argument).resolve().name, Path(argument)
    if not folder or not Path(folder).is_dir():
        raise InputError(f"{folder or argument}: no such folder.")
    return name, Path(folder)


def named_folders(arguments: list[str]) -> dict[str, Path]:
    folders = dict(map(named_folder, arguments))
    if len(folders) < len(arguments):
        raise InputError("Two folders have the same name. Give each its own, as NAME=DIR.")
    return folders


def score(args: argparse.Namespace) -> None:
    """Score folders of <id>.wav: error rate, speaker similarity and quality."""
    published = args.published and read_published(args.published)
    if args.fetch_only:
        return protocol_of(args).fetch()
    rows = read_list(args.list, args.root)
    folders = named_folders(args.folders)
    from espnet_pgpt.scoring.report import tabulate
    from espnet_pgpt.scoring.score import score

    summaries = score(rows, folders, load_metrics(args), args.output, published)
    print(json.dumps(summaries, indent=2) if args.json else tabulate(summaries))


def ladder(args: argparse.Namespace) -> None:
    """Oracle resynthesis: write five folders to score, adding each model in turn."""
    rows = read_list(args.list, args.root)
    from espnet_pgpt.scoring.ladder import write_ladder

    write_ladder(load(args), rows, args.output, args.seed)


def baseline(args: argparse.Namespace) -> None:
    """Speak a list through a stock ESPnet model, to DIR/<id>.wav."""
    rows = [] if args.fetch_only else own_rows(args)
    if not (rows or args.fetch_only):
        return
    options = (read_yaml(args.config).get(args.model) or {}) if args.config else {}
    if args.spembs:
        options["spembs"] = args.spembs
    with redirect_stderr(io.StringIO()):  # ESPnet reports that flash_attn, unused here, is missing
        from espnet_pgpt.scoring.baselines.speaking import decode_baseline, load_baseline
    from espnet_pgpt.utils.hardware import find_device

    device = find_device(args.device)
    if args.fetch_only:
        load_baseline(args.model, device, args.seed, **options)
        return
    failures = decode_baseline(args.model, rows, args.output, device, args.seed, **options)
    report_failures(failures, len(rows))


def disentangle(args: argparse.Namespace) -> None:
    """Probe each stream for phonemes and speakers, and swap them between utterances."""
    utterances = list(itertools.islice(read_data_dir(args.data), MAX_UTTERANCES + 1))
    groups = by_speaker(utterances).values()
    if len(utterances) > MAX_UTTERANCES or len(groups) < 2 or min(map(len, groups)) < 2:
        raise InputError(
            f"{args.data} must hold two or more utterances of each of two or more speakers, "
            f"and at most {MAX_UTTERANCES} in all."
        )
    from espnet_pgpt.scoring.cache import ScoreCache
    from espnet_pgpt.scoring.probes import probe, read_examples
    from espnet_pgpt.scoring.report import RESULTS
    from espnet_pgpt.scoring.swaps import pair_speakers, swap_test
    from espnet_pgpt.utils.ownership import check_replaceable, save_text

    check_replaceable([args.output / RESULTS])
    model, cache = load(args), ScoreCache(load_metrics(args), args.output)
    figures = {
        "probe": probe(read_examples(model.synthesizer, utterances)),
        "swap": swap_test(model, pair_speakers(utterances), cache, args.output, args.seed),
    }
    tables = "\n\n".join(figure_table(name, rows) for name, rows in figures.items())
    save_text(args.output / RESULTS, tables + "\n")
    print(json.dumps(figures, indent=2) if args.json else tables)


def figure_table(title: str, rows: dict[str, dict[str, float]]) -> str:
    body = (
        [name, *(format(value, ".3f" if "sim" in key else ".1f") for key, value in row.items())]
        for name, row in rows.items()
    )
    return table([[title, *next(iter(rows.values()))], *body])


def bench(args: argparse.Namespace) -> None:
    """Time each interface, beside Piper if it is installed, or the paper's size beside F5-TTS."""
    from espnet_pgpt.bench.run import benchmark, call, report

    if args.recipe:
        figures = call("training:measure", args.recipe)
    else:
        model = None if args.size else args.model
        figures = benchmark(model, args.device, args.precision, args.only)
    print(json.dumps(figures, indent=2) if args.json else report(figures))

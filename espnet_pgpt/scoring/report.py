"""Scores as Markdown."""

import itertools
import platform
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from importlib.metadata import version

from espnet_pgpt.constants import VERSION
from espnet_pgpt.scoring.protocol import ERROR_RATES, MOS_NAMES, Protocol
from espnet_pgpt.scoring.published import Published
from espnet_pgpt.scoring.results import Result
from espnet_pgpt.scoring.summary import Summary
from espnet_pgpt.utils.markdown import literal, table

RESULTS = "RESULTS.md"

FORMATS = {
    **dict.fromkeys(["wer", "cer", "wrong_tones"], ".1f"),
    **dict.fromkeys(["sim", "sim_target", "sim_others"], ".3f"),
    **dict.fromkeys(MOS_NAMES, ".2f"),
}


def cell(summary: Summary, figure: str, sign: str = "") -> str:
    if summary.get(figure) is None:
        return ""
    value, *bounds = (
        format(number, sign + FORMATS[figure])
        for number in (summary[figure], *summary["intervals"].get(figure, ()))
    )
    return f"{value} ({', '.join(bounds)})" if bounds else value


def score_rows(summaries: Mapping[str, Summary]) -> list[list[str]]:
    """Return a header, and a row for each system."""
    figures = [figure for figure in FORMATS if figure in next(iter(summaries.values()))]
    rows = (
        [name, *(cell(summary, figure) for figure in figures), str(summary["missing"])]
        for name, summary in summaries.items()
    )
    return [["system", *figures, "missing"], *rows]


def difference_rows(summaries: Mapping[str, Summary]) -> list[list[str]]:
    figures = list(next(iter(summaries.values()))["intervals"])
    rows = (
        [one, other, *(cell(summaries[one]["minus"][other], figure, "+") for figure in figures)]
        for one, other in itertools.combinations(summaries, 2)
    )
    return [["system", "minus", *figures], *rows]


def error_rows(systems: Mapping[str, Sequence[Result]]) -> Iterable[Sequence[object]]:
    """Yield the table that ESPnet's recipes take from sclite."""
    yield "system", "Snt", "Wrd", "Corr", "Sub", "Del", "Ins", "Err", "S.Err"
    for name, results in systems.items():
        kinds = Counter(edit.kind for result in results for edit in result.edits)
        counts = [kinds[kind] for kind in ("correct", "substituted", "deleted", "inserted")]
        words = sum(counts[:3])
        shares = [count / max(1, words) for count in (*counts, sum(counts[1:]))]
        shares.append(sum(result.errors > 0 for result in results) / len(results))
        yield name, len(results), words, *(f"{100 * share:.1f}" for share in shares)


def metrics_of(protocol: Protocol) -> str:
    """Name their models. Of a local path only the last part is given, as reports are published."""

    def public(source: str) -> str:
        return (
            source
            if re.fullmatch(r"\w[\w.-]*/[\w.-]+", source)
            else source.rstrip("/").split("/")[-1]
        )

    speakers = protocol.speaker_model or protocol.wavlm or "Resemblyzer"
    named = [protocol.whisper, protocol.paraformer, speakers]
    named += [MOS_NAMES[key] for key in ("distill_mos", "dnsmos") if getattr(protocol, key)]
    named += [protocol.utmos]
    return ", ".join(map(public, filter(None, named)))


def tabulate(summaries: Mapping[str, Summary]) -> str:
    """Return the scores and, for several systems, their differences."""
    differences = [table(difference_rows(summaries))] if len(summaries) > 1 else []
    return "\n\n".join([table(score_rows(summaries)), *differences])


def beside_published(summaries: Mapping[str, Summary], published: Published) -> str:
    """Return a section with the published figures, below ours of the same names."""
    figures = list(dict.fromkeys(itertools.chain(*published.systems.values())))
    ours = ([name, *(cell(own, f) for f in figures)] for name, own in summaries.items())
    theirs = (
        [name, *(format(own[f], FORMATS.get(f, ".2f")) if f in own else "" for f in figures)]
        for name, own in published.systems.items()
    )
    notes = "".join(f"- {literal(note)}\n" for note in published.notes)
    return f"""\
## Beside published figures

The rows without intervals were not measured here. They are from {literal(published.source)}.

{table([["system", *figures], *ours, *theirs])}

{notes}
"""


def results_page(
    systems: Mapping[str, Sequence[Result]],
    summaries: Mapping[str, Summary],
    protocol: Protocol,
    published: Published | None = None,
) -> str:
    """Return `RESULTS.md`."""
    counting = "the mean over sentences" if protocol.seed_tts else "pooled over all sentences"
    counts = []
    for language, rate in ERROR_RATES.items():
        own = {name: [r for r in rows if r.language == language] for name, rows in systems.items()}
        counts += [f"## {rate.upper()}", table(error_rows(own))] if all(own.values()) else []
    return f"""\
# RESULTS

## Environments

- date: `{date.today()}`
- python version: `{platform.python_version()}`
- espnet version: `espnet {version("espnet")}`, `espnet_pgpt {VERSION}`
- pytorch version: `pytorch {version("torch")}`
- metrics: {literal(metrics_of(protocol))}

## Scores

Error rates are in percent, {counting}. Brackets hold 95% bootstrap intervals over
sentences. Differences are paired.

{tabulate(summaries)}

{beside_published(summaries, published) if published else ""}{"\n\n".join(counts)}
"""

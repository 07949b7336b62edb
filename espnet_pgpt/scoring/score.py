"""From a list and folders of `<id>.wav` to figures and reports."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path

from espnet_pgpt.data.lists import Row
from espnet_pgpt.scoring.cache import ScoreCache
from espnet_pgpt.scoring.metrics import Metrics
from espnet_pgpt.scoring.page import write_page
from espnet_pgpt.scoring.report import results_page
from espnet_pgpt.scoring.results import Scorer, systems_of
from espnet_pgpt.scoring.summary import Summary, summarize
from espnet_pgpt.utils.files import write_text


def score(
    rows: Sequence[Row], folders: Mapping[str, Path], metrics: Metrics, output: Path | None
) -> dict[str, Summary]:
    """Return each system's figures, and write the reports to any `output`."""
    scorer = Scorer(rows, ScoreCache(metrics, output and output / "verdicts.jsonl"))
    files = systems_of(rows, folders)
    results = {name: scorer(name, own) for name, own in files.items()}
    summaries = summarize(results, pooled=not metrics.protocol.seed_tts)
    if output:
        write_text(output / "RESULTS.md", results_page(results, summaries, metrics.protocol))
        write_text(output / "rows.json", json.dumps(results, default=asdict, ensure_ascii=False))
        write_page(output, rows, files, results, summaries)
    return summaries

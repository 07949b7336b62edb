"""From a list and folders of `<id>.wav` to scores and reports."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path

from espnet_pgpt.data.lists import Row, systems_of
from espnet_pgpt.scoring.cache import ScoreCache
from espnet_pgpt.scoring.metrics import Metrics
from espnet_pgpt.scoring.page import PAGE, write_page
from espnet_pgpt.scoring.published import Published
from espnet_pgpt.scoring.report import RESULTS, results_page
from espnet_pgpt.scoring.results import Scorer
from espnet_pgpt.scoring.summary import Summary, summarize
from espnet_pgpt.utils.ownership import check_replaceable, save_text

ROWS = "rows.json"


def score(
    rows: Sequence[Row],
    folders: Mapping[str, Path],
    metrics: Metrics,
    output: Path | None,
    published: Published | None = None,
) -> dict[str, Summary]:
    """Return each system's scores, and write the reports to any `output`."""
    if output:
        check_replaceable(output / name for name in (RESULTS, ROWS, PAGE))
    scorer = Scorer(rows, ScoreCache(metrics, output))
    files = systems_of(rows, folders)
    results = {name: scorer(name, own) for name, own in files.items()}
    summaries = summarize(results, pooled=not metrics.protocol.seed_tts)
    if output:
        save_text(output / RESULTS, results_page(results, summaries, metrics.protocol, published))
        save_text(output / ROWS, json.dumps(results, default=asdict, ensure_ascii=False))
        write_page(output, rows, files, results, summaries)
    return summaries

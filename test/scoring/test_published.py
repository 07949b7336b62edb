import re

import pytest
import tiny

from espnet_pgpt import InputError
from espnet_pgpt.cli.main import build_parser
from espnet_pgpt.scoring.protocol import UTMOS, Protocol
from espnet_pgpt.scoring.published import read_published
from espnet_pgpt.scoring.report import results_page
from espnet_pgpt.scoring.results import Result
from espnet_pgpt.scoring.summary import summarize

RECIPE = tiny.ROOT / "egs2/libritts/pgpt1"


def test_the_libritts_recipe_has_utmos_and_the_papers_figures_beside_ours():
    (words,) = re.findall('--score_args "(.+)"', (RECIPE / "run.sh").read_text())
    args = build_parser().parse_args(["score", "list", "wavs", *words.split()])
    assert args.utmos == UTMOS
    results = {"parallel_gpt": [Result("a", 10, 1, utmos=3.5)]}
    published = read_published(RECIPE / args.published)
    page = results_page(results, summarize(results), Protocol(utmos=args.utmos), published)
    table = """
| system | wer | utmos | mos | smos |
|---|---|---|---|---|
| parallel_gpt | 10.0 (10.0, 10.0) | 3.50 (3.50, 3.50) |  |  |
| paper, dev | 21.1 | 3.63 | 4.11 | 4.08 |
| paper, test | 24.1 | 3.64 | 4.08 | 3.92 |
"""
    assert table in page
    assert "- WER compares only roughly." in page


def test_the_emilia_recipe_has_the_papers_mandarin_figures_beside_ours():
    published = read_published(tiny.ROOT / "egs2/emilia/pgpt1/conf/published.yaml")
    results = {"ours": [Result("a", 10, 1), Result("b", 10, 3, language="zh")]}
    page = results_page(results, summarize(results), Protocol(), published)
    assert "| ours | 30.0 (30.0, 30.0) |  |\n| paper, Mandarin dev | 18.5 | 4.23 |" in page


def test_a_figure_that_is_no_number_is_named(tmp_path):
    path = tiny.write(tmp_path / "theirs.yaml", {"source": "A", "systems": {"a": {"wer": "2%"}}})
    with pytest.raises(InputError, match=r"`systems` in `.*theirs\.yaml` should be a valid number"):
        read_published(path)

import json
import shutil

import pytest

from espnet_pgpt.bin.pgpt import main
from espnet_pgpt.data.lists import read_list, write_list
from espnet_pgpt.scoring.judges import characters
from espnet_pgpt.scoring.score import Result, summarize, tabulate


def test_errors_are_pooled_and_a_missing_file_counts_against():
    heard = Result("a", 8, 0, sim=0.8, sim_others=0.5, dnsmos=3.0, missing=False)
    summary = summarize([heard, Result("b", 2, 2)])
    assert summary == {"wer": 20, "sim": 0.4, "sim_others": 0.5, "dnsmos": 2, "missing": 1}
    assert tabulate({"a|b": summary}).endswith(r"| a\|b | 20.0 | 0.400 | 0.500 | 2.00 | 1 |")


def test_recordings_beat_swapped_ones(real_speech, tmp_path, capsys):
    rows = read_list(real_speech / "eval/meta.lst")[::30]
    write_list(tmp_path / "list", rows)
    folders = [tmp_path / name for name in ("true", "swapped", "empty")]
    for folder in folders:
        folder.mkdir()
    for row, other in zip(rows, rows[::-1], strict=True):
        shutil.copy(row.recording, row.output(folders[0]))
        shutil.copy(other.recording, row.output(folders[1]))
    options = ["--json", "--whisper", "openai/whisper-tiny"]
    main(["score", str(tmp_path / "list"), *map(str, folders), *options])
    true, swapped, empty = json.loads(capsys.readouterr().out).values()
    assert true["wer"] < 30 < 80 < swapped["wer"]
    assert true["sim"] > 0.75 > swapped["sim"]
    assert true["sim_others"] == pytest.approx(swapped["sim"])
    assert true["dnsmos"] > 2.5
    assert (empty["wer"], empty["missing"]) == (100, 2)


def test_mandarin_is_counted_by_character_whatever_its_script_and_figures():
    assert (
        characters("我買了3個iPhone。")
        == characters("我买了三个 iphone")
        == [*"我买了三个", "iphone"]
    )

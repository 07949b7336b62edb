"""What the Slurm back end submits, to an sbatch that runs it at once."""

import os
import sys

import pytest

from espnet_pgpt.recipe import slurm

SBATCH = """\
#!/usr/bin/env bash
printf '%s\\n' "$@" >options
cat >script
echo '17;cluster'
[[ $* =~ --array=([0-9]+)-([0-9]+) ]] || exec bash script
status=0
for task in $(seq "${BASH_REMATCH[1]}" "${BASH_REMATCH[2]}"); do
    SLURM_ARRAY_TASK_ID=$task bash script || status=$?
done
exit $status
"""


@pytest.fixture
def submitted(tmp_path, monkeypatch):
    (tmp_path / "sbatch").write_text(SBATCH)
    (tmp_path / "sbatch").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.chdir(tmp_path)
    return lambda: set((tmp_path / "options").read_text().split("\n"))


def test_an_array_keeps_its_words_and_reports_the_job_that_failed(submitted, tmp_path, capsys):
    code = "import sys; print('Progress:', sys.argv[1]); 1 / (2 - int(sys.argv[2]))"
    options = ["--partition", "long", "--max-jobs-run", "2", "--gpu", "1", "JOB=1:3"]
    report = slurm.run([*options, "a b/JOB.log", sys.executable, "-c", code, "$x'; y", "JOB"])
    assert {"--array=1-3%2", "--gres=gpu:1", "--partition=long", "--wait"} <= submitted()
    assert "ZeroDivisionError" in report
    assert report.endswith(f"{tmp_path}/a b/2.log")
    assert capsys.readouterr().out.splitlines() == [f"  job {n}: $x'; y" for n in (1, 2, 3)]


def test_several_nodes_get_one_task_each_and_cmd_sh_has_the_last_word(submitted):
    options = ["--num_threads", "32", "--gpu", "0", "--num_threads", "8", "--num_nodes", "2"]
    assert slurm.run([*options, "train.log", "true"]) is None
    assert {"--nodes=2", "--ntasks-per-node=1", "--cpus-per-task=32"} <= submitted()
    assert not any("gres" in option for option in submitted())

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
    report = slurm.run([*options, "a b/JOB.log", sys.executable, "-c", code, "a; b", "JOB"])
    assert {"--array=1-3%2", "--gres=gpu:1", "--partition=long", "--wait"} <= submitted()
    assert "ZeroDivisionError" in report
    assert report.endswith(f"{tmp_path}/a b/2.log")
    assert capsys.readouterr().out.splitlines() == [f"  job {n}: a; b" for n in (1, 2, 3)]


def test_each_rank_of_a_node_takes_its_share_of_the_cores(submitted, tmp_path, monkeypatch):
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "32")
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    options = ["--num_threads", "32", "--gpu", "8", "--num_nodes", "2"]
    assert slurm.run([*options, "a.log", "echo", "$OMP_NUM_THREADS", "|", "cat", ">seen"]) is None
    assert {"--nodes=2", "--ntasks-per-node=1", "--cpus-per-task=32"} <= submitted()
    assert (tmp_path / "seen").read_text() == "4\n"


def test_options_mean_what_they_do_in_kaldi(submitted, tmp_path):
    assert slurm.run(["-p", "gpu", "--mem", "4G", "--gpu", "0", "a.log", "true"]) is None
    assert {"-p", "gpu", "--mem-per-cpu=4G"} <= submitted()
    assert not any("gres" in option for option in submitted())
    (tmp_path / "conf").mkdir()
    (tmp_path / "conf/slurm.conf").write_bytes(
        b"command sbatch --export=PATH\r\n\r\noption time=* -t $0  # why\r\ndefault gpu=0\r\n"
        b"option gpu=0 -p cpu\r\noption gpu=* -p v100 --gres=gpu:v100:$0\r\n"
    )
    assert slurm.run(["--time", "9:00", "a.log", "true"]) is None
    assert {"--export=PATH", "-t", "9:00", "cpu"} <= submitted()
    assert slurm.run(["JOB=1:2", "--gpu", "2", "JOB.log", "true"]) is None
    assert {"v100", "--gres=gpu:v100:2", "--array=1-2"} <= submitted()

"""Run jobs through Slurm, as Kaldi's slurm.pl does: `[options] [JOB=1:n] LOG command...`.

`--config`, or else any conf/slurm.conf, says what a long option means to `sbatch`, in Kaldi's form.
One that neither it nor `DEFAULT` describes goes to `sbatch` as it is, and so does a short one.
"""

import re
import shlex
import shutil
import subprocess
from contextlib import ExitStack, suppress
from pathlib import Path

from espnet_pgpt.errors import InputError
from espnet_pgpt.recipe.jobs import ENDED, Job, parse
from espnet_pgpt.utils.files import read_text

POLL_SECONDS, CONFIG = 2, "conf/slurm.conf"

DEFAULT = """
command sbatch --export=ALL --ntasks-per-node=1
option mem=* --mem-per-cpu=$0
option mem=0
option num_threads=* --cpus-per-task=$0
option num_nodes=* --nodes=$0
option gpu=* --gres=gpu:$0
option gpu=0
"""


def sbatch_command(options: dict[str, str]) -> list[str]:
    options = {name: value for name, value in options.items() if name != "max_jobs_run"}
    path = options.pop("config", CONFIG if Path(CONFIG).exists() else None)
    command, meanings = "", dict[str, dict[str, str]]()
    for config in (DEFAULT, read_text(Path(path)) if path else ""):
        own = dict[str, dict[str, str]]()
        for line in filter(None, (line.partition("#")[0].strip() for line in config.split("\n"))):
            if match := re.fullmatch(r"command\s+(.+)", line):
                command = match[1]
            elif match := re.fullmatch(r"option\s+(\w+)=(\S+)(.*)", line):
                own.setdefault(match[1], {})[match[2]] = match[3]
            elif match := re.fullmatch(r"default\s+(\w+)=(\S+)", line):
                options.setdefault(match[1], match[2])
            else:
                raise InputError(f"{path}: `{line}` is no `command`, `option` or `default` line.")
        meanings |= own
    words = shlex.split(command)
    for name, value in options.items():
        known = meanings.get(name, {})
        meaning = known.get(value, known.get("*", f"--{name.replace('_', '-')}=$0"))
        words += [word.replace("$0", value) for word in shlex.split(meaning)]
    return words


def script(jobs: list[Job], ranks: int) -> str:
    """Each of a node's `ranks` takes its share of the job's cores."""
    lines = [
        "#!/usr/bin/env bash",
        "[[ ! -e path.sh ]] || . ./path.sh",
        "export SRUN_CPUS_PER_TASK=${SLURM_CPUS_PER_TASK:-1}",
        f"threads=$((SRUN_CPUS_PER_TASK / {ranks}))",
        "export OMP_NUM_THREADS=${OMP_NUM_THREADS:-$((threads ? threads : 1))}",
        "case ${SLURM_ARRAY_TASK_ID:-} in",
    ]
    for job in jobs:
        log, line = shlex.quote(str(job.log)), shlex.quote(job.line)
        lines.append(f"{job.number or '*'}) exec >>{log} 2>&1; bash -c {line} ;;")
    return "\n".join([*lines, "esac", "status=$?", f'echo "{ENDED}$status"', "exit $status", ""])


def run(arguments: list[str]) -> str | None:
    """Submit the jobs as one array, wait for them, and return the first failure's report."""
    options, others, jobs = parse(arguments)
    program, *chosen = sbatch_command(options)
    if not shutil.which(program):
        return f"Error: cmd.sh asks for Slurm, but there is no {program} on this machine."
    queue_log, name = jobs[0].log.with_name("slurm.log"), jobs[0].log.name.partition(".")[0]
    command = [program, "--parsable", "--wait", f"--job-name={name}", "--open-mode=append"]
    command += [f"--output={str(queue_log.absolute()).replace('%', '%%')}", *chosen, *others]
    if jobs[0].number:
        at_once = f"%{options['max_jobs_run']}" if "max_jobs_run" in options else ""
        command += [f"--array={jobs[0].number}-{jobs[-1].number}{at_once}"]
    with ExitStack() as stack:
        logs = [
            stack.enter_context(j.log.open("a+", encoding="utf-8", errors="replace")) for j in jobs
        ]
        for job, log in zip(jobs, logs, strict=True):
            print(f"# {job.line}", file=log, flush=True)
        sbatch = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        assert sbatch.stdin and sbatch.stdout
        with suppress(BrokenPipeError), sbatch.stdin:  # it refused an option, and says which
            sbatch.stdin.write(script(jobs, max(1, int(options.get("gpu", 0)))))
        if not (number := sbatch.stdout.readline().strip().partition(";")[0]):
            return f"Error: Slurm refused the job: {shlex.join(command)}"
        try:
            while sbatch.returncode is None:
                with suppress(subprocess.TimeoutExpired):
                    sbatch.wait(POLL_SECONDS)
                for job, log in zip(jobs, logs, strict=True):
                    for line in log.readlines():
                        job.hear(line)
        except KeyboardInterrupt:
            subprocess.run(["scancel", number], check=False)
            raise
    if sbatch.returncode == 0:
        return None
    failed = next((job for job in jobs if f"{ENDED}0" not in job.last), jobs[0])
    return failed.report(f"{number} failed, or Slurm ended it, as {queue_log} would say")

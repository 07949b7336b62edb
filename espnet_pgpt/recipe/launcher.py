"""Starting a stage's jobs through the commands of cmd.sh."""

import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from espnet_pgpt.errors import InputError
from espnet_pgpt.recipe.options import Options


class JobFailed(InputError):
    """The job's runner has printed why."""


def call(*command: object) -> None:
    """Run a command, which inherits the run's locks. An interruption is passed on to it."""
    try:
        process = subprocess.Popen([*map(str, command)], close_fds=False)
    except OSError as error:
        raise InputError(f"Cannot run {command[0]}: {error.strerror}.") from error
    try:
        if process.wait():
            raise JobFailed
    except KeyboardInterrupt:
        process.terminate()
        process.wait()
        raise


def module(name: str) -> list[str]:
    return [sys.executable, "-m", f"espnet_pgpt.bin.{name}"]


def runner(name: str) -> list[str]:
    """Return `train_cmd`, `cuda_cmd` or `decode_cmd`, with any options that it carries."""
    return os.environ[f"{name}_cmd"].split()


@dataclass
class Launcher:
    """Each method that takes a `folder` puts its logs there."""

    options: Options

    def on_cpu(self, log: Path, *command: object) -> None:
        call(*runner("train"), log, *command)

    def single(self, folder: Path, name: str, *arguments: object) -> None:
        self.on_cpu(folder / f"log/{name}.log", *module(name), *arguments)

    def here(self, log: Path, *command: object) -> None:
        """Run on this machine whatever cmd.sh says, as a cluster's nodes may have no network."""
        call("run.pl", log, *command)

    def on_all_gpus(self, log: Path, *command: object) -> None:
        call(*runner("cuda"), "--gpu", self.options.ngpu, log, *command)

    def parallel(
        self, folder: Path, name: str, *arguments: object, gpu: bool = False, jobs: int = 0
    ) -> None:
        """Run `nj` jobs, or so many `jobs`. With `gpu`, each takes one if there are any."""
        jobs, gpu = jobs or self.options.nj, gpu and self.options.ngpu > 0
        start = [*runner("cuda"), "--gpu", "1"] if gpu else runner("train")
        share = ["--device", "cuda" if gpu else "cpu", "--job", "JOB", "--nj", jobs]
        log = folder / f"log/{name}.JOB.log"
        call(*start, f"JOB=1:{jobs}", log, *module(name), *arguments, *share)

    def pgpt(self, folder: Path, name: str, *arguments: object) -> None:
        """Run a `pgpt` command that writes to `folder`."""
        start = [*runner("decode"), "--gpu", min(1, self.options.ngpu), folder / f"log/{name}.log"]
        call(*start, "pgpt", name, *arguments, "--device", self.options.device, "-o", folder)

    def train(self, folder: Path, *arguments: object) -> None:
        """Run ESPnet's trainer on `ngpu` GPUs of each of `num_nodes` nodes."""
        gpus, nodes, log = self.options.ngpu, self.options.num_nodes, folder / "train.log"
        command = [*module("train"), *arguments]
        if nodes == 1:
            start = [*runner("cuda"), "--gpu", gpus, "--num_threads", max(1, 4 * gpus), log]
            call(*start, *command, "--ngpu", gpus, "--multiprocessing_distributed", "true")
        else:
            launch = [sys.executable, "-m", "espnet2.bin.launch", "--cmd", " ".join(runner("cuda"))]
            sizes = ["--log", log, "--ngpu", gpus, "--num_nodes", nodes]
            call(*launch, *sizes, "--init_file_prefix", folder / ".dist_init_", "--", *command)

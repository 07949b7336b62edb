"""Before stage 1: build the models, try the GPUs and fetch the weights, unless that has passed."""

import os
import platform
from collections.abc import Callable, Mapping
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

from espnet_pgpt.constants import VERSION
from espnet_pgpt.recipe import digests
from espnet_pgpt.recipe.checks import TRAINING_STAGES, checks_tokenizer
from espnet_pgpt.recipe.experiment import Experiment, describe_features, describe_weights
from espnet_pgpt.recipe.launcher import JobFailed, module, runner
from espnet_pgpt.recipe.locks import locked
from espnet_pgpt.recipe.options import Options
from espnet_pgpt.recipe.outputs import read_record, write_record
from espnet_pgpt.recipe.settings import is_pretrained
from espnet_pgpt.recipe.stages.results import score_options
from espnet_pgpt.utils.files import read_yaml

PASSED = ".passed.json"

ENVIRONMENT = ("HF_HOME", "HF_HUB_CACHE", "CUDA_VISIBLE_DEVICES")


class Preflight:
    """Its folder has the jobs' logs, and a digest of what each check that passed has read."""

    def __init__(self, options: Options) -> None:
        self.options, self.x = options, Experiment(options)
        self.folder = options.expdir / "preflight"
        self.setting = [VERSION, version("torch"), platform.node(), *map(os.getenv, ENVIRONMENT)]

    def once(self, title: str, parts: Mapping[str, object], job: Callable[..., None]) -> None:
        """Call `job` with the names of the `parts` that have not passed with these inputs."""
        passed = (read_record(self.folder / PASSED) or {}).get("digests", [])
        keys = {name: digests.digest([name, own, self.setting]) for name, own in parts.items()}
        if new := {name: key for name, key in keys.items() if key not in passed}:
            print(f"Preflight: {title}", flush=True)
            job(*new)
            write_record(self.folder / PASSED, {"digests": [*passed, *new.values()]})

    def asks_for(self, stage: int) -> bool:
        return self.options.stage <= stage <= self.options.stop_stage

    def build_models(self) -> None:
        options = self.options
        features = self.x.pack() or describe_features(read_yaml(Path(options.features_config)))
        parts: dict[str, object] = {"features": features} if options.stage <= 7 else {}
        for task, stage in TRAINING_STAGES.items():
            config, words = getattr(options, f"{task}_config"), getattr(options, f"{task}_args")
            if config and self.asks_for(stage) and (options.whisper or task != "baseline"):
                gpus = options.ngpu * options.num_nodes
                parts[task] = digests.content(Path(config)), words, features, gpus
        if is_pretrained(config := options.vocoder_config):
            parts.pop("vocoder", None)
            if options.vocoder_checkpoint and self.asks_for(11):
                parts["pretrained_vocoder"] = describe_weights(read_yaml(Path(config))), features

        def job(*names: str) -> None:
            arguments = ["--parts", *names, "--options", *options.words()]
            self.x.launch.here(self.folder / "models.log", *module("build_models"), *arguments)

        self.once("build the models and load the frozen ones", parts, job)

    def try_gpus(self) -> None:
        def job(_: str) -> None:
            self.x.launch.on_all_gpus(self.folder / "gpus.log", *module("check_gpus"), count)

        if count := self.options.ngpu:
            self.once("try the GPUs", {"gpus": [count, runner("cuda")]}, job)

    def fetch(self, command: str, *arguments: object) -> None:
        """Neither command reads its list when it only fetches."""
        log = self.folder / f"{command}.log"
        self.x.launch.here(log, "pgpt", command, "meta.lst", *arguments, "--fetch_only")

    def fetch_scorers(self) -> None:
        options = self.options
        wanted = [score_options(options)] * self.asks_for(12)
        wanted += [["--whisper", options.whisper]] * checks_tokenizer(options)
        parts = {"\n".join(words): None for words in wanted if options.whisper}

        def job(*choices: str) -> None:
            for choice in choices:
                self.fetch("score", ".", *choice.split("\n"))

        self.once("fetch the scorers", parts, job)

    def fetch_baselines(self) -> None:
        options, config = self.options, self.options.baselines_config

        def job(model: str) -> None:
            more = ["--config", config] if config else []
            with suppress(JobFailed):
                return self.fetch("baseline", "--model", model, *more, "--device", "cpu", "-o", ".")
            print(f"  The run goes on without {model}, which stage 12 tries again.", flush=True)

        for model in options.baselines.split() if options.whisper and self.asks_for(12) else ():
            own = read_yaml(Path(config)).get(model) if config else None
            self.once(f"fetch {model}", {model: own}, job)


def run_preflight(options: Options) -> None:
    """The quick checks come before the large downloads, and before a wait in a cluster's queue."""
    if options.stop_stage < 4:
        return
    preflight = Preflight(options)
    checks = [preflight.build_models, preflight.fetch_scorers, preflight.fetch_baselines]
    checks.insert(0 if runner("cuda")[0] == "run.pl" else 2, preflight.try_gpus)
    with locked(preflight.folder):
        for check in checks:
            check()

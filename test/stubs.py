"""Recipes that run in this process: with their real jobs, or with stubs that need no model."""

import argparse
import contextlib
import io
import json
import os
import re
import shutil
import zlib
from pathlib import Path
from unittest import mock

import stages
import tiny

from espnet_pgpt.cli.main import main
from espnet_pgpt.data.lists import read_list
from espnet_pgpt.data.tables import read_table
from espnet_pgpt.recipe import driver, launcher, selection, stage
from espnet_pgpt.recipe.options import Options
from espnet_pgpt.utils.files import replacing, write_text

SCRIPT = (tiny.TEMPLATE / "pgpt.sh").read_text()
STAGES = [(int(n), name) for n, name in re.findall(r"(?m)^ +(\d+) +(\w+:\w+)", SCRIPT)]
DEFAULTS = {k: v.strip('"') for k, v in re.findall(r"(?m)^(\w+)=([^\s(]*) +#", SCRIPT)}
DEFAULTS |= {"corpus": "recordings", "nj": "1", "vocoder_config": "", "check_tokenizer": "false"}
RUNNERS = dict.fromkeys(["train_cmd", "cuda_cmd", "decode_cmd"], "run.pl")
REAL = ("sort_data", "check_audio", "select_utterances", "merge_shards", "split_tables")
SOUND = tiny.sound(16000)


def load(path):
    return json.loads(Path(path).read_text())


def save(path, content):
    write_text(Path(path), json.dumps(content))


def parse(words):
    options = {}
    for word in words:
        if word.startswith("--"):
            values = options.setdefault(word[2:], [])
        elif options:
            values.append(word)
    return options


def each_utterance(options, work):
    places = {key: Path(options[key][0]) for key in ("data", "output")}
    stage.run_job(argparse.Namespace(**places, sets=options["sets"], job=1, nj=1), work)


class InProcess:
    """Runs a recipe's real jobs in this process, which saves their imports."""

    def __init__(self, folder, **options):
        self.folder, self.options, self.jobs, self.trained = folder, DEFAULTS | options, [], []

    def __truediv__(self, name):
        return self.folder / name

    def run(self, **given):
        """Return the tasks that trained. `jobs` has all that ran, and `output` what was printed."""
        words = [f"{name}={value}" for name, value in (self.options | given).items()]
        self.jobs, self.trained, self.checks, output = [], [], [], io.StringIO()
        try:
            with (
                contextlib.chdir(self.folder),
                contextlib.redirect_stdout(output),
                mock.patch.dict(os.environ, RUNNERS),
                mock.patch.object(launcher, "call", self.call),
            ):
                driver.run_stages(STAGES, Options.parse(words))
        finally:
            self.output = output.getvalue()
        return self.trained

    def call(self, *command):
        words = ["1" if word == "JOB" else str(word) for word in command]
        start = next(n for n, word in enumerate(words) if word in ("-m", "pgpt", "local/data.sh"))
        if words[start] == "local/data.sh":
            self.jobs.append("prepare")
            return stages.run("prepare_own", words[-1], "data")
        name, arguments = words[start + 1].rpartition(".")[2], words[start + 2 :]
        if "/preflight/" in "".join(words[:start]):
            self.checks.append(" ".join([name, *parse(arguments).get("parts", ())]))
            return self.check(name, arguments)
        self.jobs.append(name)
        self.trained += arguments[:1] * (name == "train")
        self.work(name, arguments)

    def check(self, name, words):
        return self.work(name, words)

    def work(self, name, words):
        return main([name, *words]) if name in ("decode", "score") else stages.run(name, *words)


class Recipe(InProcess):
    """Twelve recordings and stub jobs, whose weights and wavs are JSON of what they really read."""

    def __init__(self, folder):
        super().__init__(folder)
        self.symbols, self.epochs, self.clock = ["a", "b"], [], 0
        for number in range(12):
            self.write(f"recordings/{number:02d}.wav", f"sound {number:02d}")
            self.write(f"recordings/{number:02d}.txt", f"Line {number:02d} FORM the book.")
        self.write("local/data.sh", "")
        self.write("conf/features.yaml", "mel: {fs: 16000}")
        self.write("conf/decode.yaml", "flow_steps: 4")
        for task in ("tokenizer", "ar", "nar"):
            self.write(f"conf/train_{task}.yaml", "max_epoch: 2\noptim_conf: {lr: 1}")

    def write(self, name, text):
        write_text(self / name, text)
        self.clock += 1  # two writes may fall in one tick of the disk's
        os.utime(self / name, (self.clock, self.clock))

    def edit(self, name, old, new):
        text = (self / name).read_text()
        assert old in text
        self.write(name, text.replace(old, new, 1))

    def move(self):
        self.folder = self.folder.rename(self.folder.with_name(f"{self.folder.name}+"))

    def check(self, name, words):
        """The preflight's jobs pass."""

    def check_tokenizer(self, _, options):
        tiny.write(Path(options["output"][0], "figures.yaml"), self.figures)

    def work(self, name, words):
        if name not in REAL:
            return getattr(self, name)(words, parse(words))
        with mock.patch.object(selection, "read_audio", lambda path, *_: path.stat() and SOUND):
            stages.run(name, *words)

    def build_token_list(self, words, options):
        table = {"symbols": self.symbols, "bpemodel": None}
        kept = options.get("pretrained")
        tiny.write(Path(words[1], "text.yaml"), tiny.read(kept[0]) if kept else table)

    def dump_features(self, _, options):
        fs = tiny.read(options["features_config"][0])["mel"]["fs"]
        each_utterance(options, lambda u: {"mel.scp": f"{u.audio.read_text()} at {fs}"})

    def train(self, words, options):
        folder, config = Path(options["output_dir"][0]), tiny.read(options["config"][0])
        triples = (triple.split(",") for triple in options["train_data_path_and_name_and_type"])
        tables = {name: read_table(Path(path)) for path, name, _ in triples}
        stored = {key: tiny.read(options[key][0]) for key in ("text", "tokens") if key in options}
        tiny.write(folder / "config.yaml", stored)
        rate = options.get("optim_conf", [f"lr={config['optim_conf']['lr']}"])[0]
        weights = {"task": words[0], "rate": rate, "sounds": tables.get("mel") or tables["tokens"]}
        weights |= {"texts": tables["text"] if words[0] == "ar" else None, "epoch": 0}
        weights |= {
            "fixed": "model_conf" in options,
            "symbols": stored.get("text", {}).get("symbols"),
        }
        if (folder / "checkpoint.pth").exists():
            resumed = load(folder / "checkpoint.pth")
            weights |= {"epoch": resumed["epoch"], "mixed": resumed["mixed"]}
            weights["mixed"] |= resumed != weights
        weights.setdefault("mixed", False)
        last = int(options.get("max_epoch", [config["max_epoch"]])[0])
        last = min(last, 1 + int(options.get("patience", [last])[0]))
        for epoch in range(weights["epoch"] + 1, last + 1):
            weights = weights | {"epoch": epoch}
            save(folder / "checkpoint.pth", weights)
            self.epochs.append(weights)
        if weights["epoch"]:
            save(folder / f"{weights['epoch']}epoch.pth", weights)
            for name in ("latest.pth", "valid.loss.ave.pth"):
                with replacing(folder / name) as temporary:
                    temporary.symlink_to(f"{weights['epoch']}epoch.pth")
            for epoch in range(weights["epoch"]):
                (folder / f"{epoch}epoch.pth").unlink(missing_ok=True)

    def dump_tokens(self, _, options):
        codebooks = fingerprint(load(options["checkpoint"][0]))
        tiny.write(Path(options["output"][0], "tokens.yaml"), {"fingerprint": codebooks})
        cache = {
            k: v for f in options["features"] for k, v in read_table(Path(f, "mel.scp")).items()
        }
        each_utterance(options, lambda u: {"tokens.scp": f"{cache[u.id]} by {codebooks}"})

    def train_aligner(self, _, options):
        shutil.copy(
            Path(options["tokens"][0], "tokens.yaml"), Path(options["output"][0], "aligner.npz")
        )

    def align(self, _, options):
        each_utterance(options, lambda u: {"text": u.text, "durations": 1, "shape": 1})

    def assemble(self, _, options):
        model = {part: load(options[part][0]) for part in ("tokenizer", "ar", "nar")}
        model["aligner"] = tiny.read(options["aligner"][0])["fingerprint"]
        save(Path(options["output"][0], "model.pth"), model)
        shutil.copy(options["inference_config"][0], Path(options["output"][0], "config.yaml"))

    def decode(self, words, options):
        model = Path(options["model"][0])
        for row in read_list(Path(words[0])):
            said = [row.text, row.prompt.read_text(), load(model / "model.pth")]
            save(row.output(Path(words[-1])), [*said, tiny.read(model / "config.yaml")])

    def score(self, words, _):
        names = [word.partition("=")[0] for word in words if "=" in word]
        write_text(Path(words[-1], "RESULTS.md"), "".join(f"| {name} | 0 |\n" for name in names))

    def pack(self, words, options):
        save(words[1], [Path(path).read_text() for path in options["results"]])


def fingerprint(weights):
    """A tokenizer with `--model_conf stream_steps=1` keeps its codebooks as it trains on."""
    state = [weights["rate"], weights["sounds"], weights["fixed"] or weights["epoch"]]
    return f"{zlib.crc32(json.dumps(state).encode()):x}"

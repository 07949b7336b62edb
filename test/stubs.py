"""Recipes whose real pgpt.sh has this process run its Python: the real jobs, or stubs of them."""

import argparse
import contextlib
import io
import json
import os
import shutil
import subprocess
import zlib
from pathlib import Path
from unittest import mock

import stages
import tiny

from espnet_pgpt import InputError
from espnet_pgpt.cli.main import main
from espnet_pgpt.data.lists import read_list
from espnet_pgpt.data.tables import read_table
from espnet_pgpt.recipe import jobs, program, selection, training
from espnet_pgpt.utils.files import replacing, write_text
from espnet_pgpt.utils.ownership import save_text

DEFAULTS = {"corpus": "recordings", "nj": 1, "vocoder_config": "", "check_tokenizer": "false"}
REAL = ("sort_data", "check_audio", "select_utterances", "merge_shards")
SOUND, CALL = tiny.sound(16000), jobs.call

SHELL = """
python() {
    [[ $1 == -m && $2 == espnet_pgpt.* ]] || { command python "$@"; return; }
    local status said
    printf '%s\\0' $# "$PWD" "${@:2}" >&$ASKING
    read -r status <&$TOLD && IFS= read -rd '' said <&$TOLD
    printf %s "$said"
    return "$status"
}
pgpt() { python -m espnet_pgpt.cli.main "$@"; }
export -f python pgpt
. "$0"
"""


def load(path):
    return json.loads(Path(path).read_text())


def save(path, content):
    write_text(Path(path), json.dumps(content))


def parse(words):
    options = {}
    for word in words:
        if word.startswith("--"):
            name, equals, value = word[2:].partition("=")
            values = options.setdefault(name, [])
            values += [value] * bool(equals)
        elif options:
            values.append(word)
    return options


def each_utterance(options, work):
    places = {key: Path(options[key][0]) for key in ("data", "output")}
    program.run_job(argparse.Namespace(**places, sets=options["sets"], job=1, nj=1), work)


def requests(stream):
    """Yield the arguments of each call of `python`."""
    words = iter(lambda: b"".join(iter(lambda: stream.read(1) or b"\0", b"\0")).decode(), None)
    while count := next(words):
        yield [next(words) for _ in range(int(count))]


class InProcess:
    """Runs a recipe's real jobs in this process, which saves their imports."""

    script = tiny.TEMPLATE / "pgpt.sh"

    def __init__(self, folder, **options):
        self.folder, self.options, self.jobs, self.trained = folder, DEFAULTS | options, [], []

    def __truediv__(self, name):
        return self.folder / name

    def run(self, **given):
        """Return the tasks that trained. `jobs` has all that ran, and `output` what was printed."""
        return self.bash(self.script, *(f"--{k}={v}" for k, v in (self.options | given).items()))

    def bash(self, script, *words):
        self.jobs, self.trained, self.checks, self.output, self.errors = [], [], [], "", []
        (asked, asking), (told, telling) = os.pipe(), os.pipe()
        with (
            contextlib.chdir(self.folder),
            mock.patch.object(jobs, "call", self.call),
            subprocess.Popen(
                ["bash", "-c", SHELL, script, *words],
                env=os.environ | {"ASKING": str(asking), "TOLD": str(told)},
                pass_fds=(asking, told),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                text=True,
            ) as shell,
            os.fdopen(asked, "rb") as questions,
            os.fdopen(telling, "w") as answers,
        ):
            os.close(asking), os.close(told)
            try:
                for folder, module, *arguments in requests(questions):
                    os.chdir(folder)
                    print(self.answer(module, arguments), end="\0", file=answers, flush=True)
            except BaseException:
                shell.kill()
                raise
            self.errors.append(shell.stderr.read())
        if shell.returncode:
            raise InputError("".join(self.errors))
        return self.trained

    def answer(self, module, arguments):
        status, name = 0, module.rpartition(".")[2]
        with contextlib.redirect_stdout(said := io.StringIO()):
            try:
                main(arguments) if name == "main" else stages.run(name, *arguments)
            except (InputError, SystemExit) as error:
                status, self.errors = 1, [*self.errors, f"{error}\n"]
        self.output += said.getvalue() * (name not in ("setting", "current"))
        return f"{status}\n{said.getvalue()}"

    def call(self, command):
        words = ["1" if word == "JOB" else word for word in jobs.split_runner(command)[1]]
        if words[0] == "cat":
            return None
        if words[0] != "pgpt" and "-m" not in words and Path("local/data.py").exists():
            return CALL(words)  # the tutorial's own scripts
        if words[0] == "local/data.sh":
            self.jobs.append("prepare")
            return stages.run("prepare_own", words[1], "data")
        name, *arguments = words[1 if words[0] == "pgpt" else 2 :]
        name = name.rpartition(".")[2]
        if name in ("preflight", "check_gpus") or "--fetch_only" in arguments:
            self.checks.append(name)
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
        self.write("path.sh", "")
        shutil.copy(tiny.TEMPLATE / "cmd.sh", folder)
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
        """The preflight builds no model."""
        if name == "preflight":
            with mock.patch("espnet_pgpt.recipe.rehearsing.build_all"):
                stages.run(name, *words)

    def check_tokenizer(self, _, options):
        tiny.write(Path(options["output"][0], "figures.yaml"), self.figures)

    def work(self, name, words):
        if name == "train":
            with mock.patch.object(training.pkgutil, "resolve_name", self.task):
                return stages.run(name, *words)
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

    def task(self, place):
        name = place.partition(":")[0].rpartition(".")[2]
        return argparse.Namespace(main=lambda cmd: self.train([name], parse(cmd)))

    def train(self, words, options):
        folder, config = Path(options["output_dir"][0]), tiny.read(options["config"][0])
        triples = (triple.split(",") for triple in options["train_data_path_and_name_and_type"])
        tables = {name: read_table(Path(path)) for path, name, _ in triples}
        stored = {key: tiny.read(options[key][0]) for key in ("text", "tokens") if key in options}
        rate = options.get("optim_conf", [f"lr={config['optim_conf']['lr']}"])[0]
        last = int(options.get("max_epoch", [config["max_epoch"]])[0])
        used = {"max_epoch": last, "optim_conf": {"lr": int(rate[3:])}}
        write_text(folder / "config.yaml", json.dumps(stored | used))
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
        tables = (Path(options["cache"][0], name, "mel.scp") for name in options["sets"])
        cache = {key: mel for table in tables for key, mel in read_table(table).items()}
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
        for name in ("config.yaml", "meta.yaml"):
            shutil.copy(options["inference_config"][0], Path(options["output"][0], name))

    def decode(self, words, options):
        model = Path(options["model"][0])
        for row in read_list(Path(words[0])):
            said = [row.text, row.prompt.read_text(), load(model / "model.pth")]
            save(row.output(Path(words[-1])), [*said, tiny.read(model / "config.yaml")])

    def score(self, words, _):
        names = [word.partition("=")[0] for word in words if "=" in word]
        save_text(Path(words[-1], "RESULTS.md"), "".join(f"| {name} | 0 |\n" for name in names))

    def pack(self, words, options):
        save(words[1], [Path(path).read_text() for path in options["results"]])


def fingerprint(weights):
    """A tokenizer with `--model_conf stream_steps=1` keeps its codebooks as it trains on."""
    state = [weights["rate"], weights["sounds"], weights["fixed"] or weights["epoch"]]
    return f"{zlib.crc32(json.dumps(state).encode()):x}"

"""From a corpus to checked data directories, a token list and the feature cache."""

import os
import shutil
from functools import partial
from pathlib import Path

from espnet_pgpt.data.pipes import Pipes
from espnet_pgpt.data.tables import SEGMENTS, TABLES
from espnet_pgpt.errors import InputError
from espnet_pgpt.recipe import digests, token_list
from espnet_pgpt.recipe.experiment import DATA, Experiment, Steps
from espnet_pgpt.recipe.stamps import read_stamp
from espnet_pgpt.recipe.steps import InPlace, Step, followed
from espnet_pgpt.recordings import corrections


def prepare_data(x: Experiment) -> Steps:
    options, script = x.options, Path("local/data.sh")
    if options.stage > 1:
        return
    corpus, words = Path(options.corpus), options.local_data_opts.split()

    def watched() -> str | None:
        if options.corpus and not corpus.exists():
            raise InputError(f"{corpus}: no such file or folder. Name the corpus by --corpus.")
        own = [DATA, options.dumpdir, options.expdir]
        return digests.corpus(corpus, own) if options.corpus else None

    inputs = {
        "corpus": watched,
        "corpus folder": corpus.resolve(),
        "local_data_opts": words,
        str(script): partial(digests.content, script),
    }
    if changed := corrections.changes():
        inputs["corrections"] = digests.digest([changed])

    def make(folder: Path) -> None:
        x.launch.on_cpu(folder / "log/data.log", script, options.corpus, *words)

    yield "data", InPlace("Prepare data", [DATA], inputs, make)


def check_audio(x: Experiment) -> Steps:
    for name in dict.fromkeys([*x.options.sets, *x.options.tests]):
        yield f"raw/{name}", checked_set(x, name)


def checked_set(x: Experiment, name: str) -> Step:
    options, home = x.options, x.raw / name
    limits = ["--min_seconds", options.min_wav_duration, "--max_seconds", options.max_wav_duration]
    pipes = Pipes(DATA / name / "wav.scp", options.dumpdir / "piped")

    def source(table: str) -> Path:
        path = x.data() / name / table
        if not path.is_file():
            raise InputError(f"{path} does not exist. Is {name} the name of a set?")
        return path

    def tables() -> list[Path]:
        return [*map(source, TABLES), *filter(Path.exists, [DATA / name / SEGMENTS])]

    def speakers() -> list[Path]:
        """The validation set takes its speakers' ids from the training set."""
        shares = name == options.valid_set != options.train_set
        return [x[f"raw/{options.train_set}"] / "utt2spk"] if shares else []

    def make(folder: Path) -> None:
        ordered, places = folder / ".sorted", ["--sets", name, "--output", folder.parent]
        copy = ["--data", DATA, "--sets", name, "--output", ordered, "--piped", pipes.store]
        x.launch.single(folder, "sort_data", *copy)
        x.launch.parallel(folder, "check_audio", "--data", ordered, *places, *limits)
        known = [word for table in speakers() for word in ("--speakers", table)]
        x.launch.single(folder, "select_utterances", "--data", ordered, *places, *known)
        shutil.rmtree(ordered)

    inputs = {
        str(DATA / name): lambda: digests.content(*tables()),
        "recordings": lambda: digests.recordings(source("wav.scp")),
        "durations": limits[1::2],
        "speakers": lambda: digests.content(*speakers()),
        "way to the recipe": lambda: os.path.relpath(".", home.resolve()),  # which meta.lst takes
    }
    title = f"Check the audio of {name}"
    return Step(title, [home], inputs, make, fits=lambda _: pipes.have_run(), lenient=True)


def unpack_pretrained(x: Experiment) -> Steps:
    """A model to fine-tune brings its own features, token list, sizes and aligner."""
    if not (model := x.options.pretrained):
        return

    def make(folder: Path) -> None:
        x.launch.single(folder, "unpack", model, folder)

    where = x.place_output("pretrained", root=x.options.expdir)
    yield "pretrained", Step(f"Unpack {model}", inputs={"pack": x.pack()}, make=make, **where)


def build_token_list(x: Experiment) -> Steps:
    options = x.options

    def trained() -> token_list.Table | None:
        """The experiment's AR keeps its symbols, whatever the transcripts and the release."""
        folder = followed(x.place_run("ar")["names"][0])
        own = {"token_type": x.token_type(), "pretrained": x.pretrained()}
        stamp = read_stamp(folder)
        same = not stamp or all(stamp.inputs.get(key) == value for key, value in own.items())
        return token_list.trained_table(folder) if same else None

    def fits(folder: Path) -> bool:
        kept = trained()
        return not kept or kept["symbols"] == token_list.read_table(folder)["symbols"]

    def make(folder: Path) -> None:
        kept = trained() or (token_list.read_table(x["pretrained"]) if options.pretrained else None)
        arguments: list[object] = [x[f"raw/{options.train_set}"] / "text", folder]
        arguments += ["--token_type", options.token_type, "--nbpe", options.nbpe]
        arguments += ["--pretrained", token_list.write_table(folder, kept)] if kept else []
        x.launch.single(folder, "build_token_list", *arguments)
        token_list.write_table(folder, token_list.read_table(folder))

    inputs = {
        "token_type": x.token_type(),
        "transcripts": partial(x.transcripts, options.train_set),
        "pretrained": x.pretrained,
    }
    yield "text", Step("Token list", inputs=inputs, make=make, fits=fits, **x.place_output("text"))


def cache_features(x: Experiment) -> Steps:
    def make(name: str, folder: Path) -> None:
        places = ["--data", x.raw, "--sets", name, "--output", folder.parent]
        config = ["--features_config", x.features_config()]
        x.launch.parallel(folder, "dump_features", *places, *config, gpu=True)
        x.launch.single(folder, "merge_shards", *places)

    for name in x.options.sets if x.options.cache_features else ():
        inputs = {"audio": partial(x.audio, name), "features": x.features}
        title, where = f"Cache the features of {name}", x.place_output("features", name)
        yield f"features/{name}", Step(title, inputs=inputs, make=partial(make, name), **where)

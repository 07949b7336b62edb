"""From trained models to a pack, its speech, and one table of every experiment's scores."""

import re
import shutil
from functools import partial
from pathlib import Path

from espnet_pgpt.constants import FRAME_RATE
from espnet_pgpt.data.lists import read_list
from espnet_pgpt.data.tables import iter_table
from espnet_pgpt.errors import InputError
from espnet_pgpt.pack import archive
from espnet_pgpt.recipe import digests
from espnet_pgpt.recipe.experiment import Experiment, Steps, describe_weights
from espnet_pgpt.recipe.launcher import call, module
from espnet_pgpt.recipe.options import Options
from espnet_pgpt.recipe.outputs import is_whole, staging
from espnet_pgpt.recipe.settings import is_pretrained
from espnet_pgpt.recipe.stamps import read_stamp
from espnet_pgpt.recipe.steps import InPlace, Step
from espnet_pgpt.utils.files import read_text, read_yaml, write_text

SYSTEM, RESULTS, VOICE_SECONDS = "parallel_gpt", "RESULTS.md", 10


def checkpoints(x: Experiment) -> dict[str, Path]:
    """Return the weights that go into the model, by part."""
    options = x.options
    files = {"tokenizer": "latest.pth", "vocoder": options.vocoder_checkpoint}
    files |= {"ar": options.ar_checkpoint, "nar": options.nar_checkpoint}
    used = (part for part, file in files.items() if file and part in x.steps)
    paths = {part: x[part] / files[part] for part in used if x.steps[part].wanted()}
    if options.pretrained and options.vocoder_checkpoint and not options.vocoder_config:
        for name in ("vocoder.pth", "frozen_vocoder.pth"):
            paths |= {"vocoder": kept} if (kept := x["pretrained"] / name).exists() else {}
    return paths


def builtin_voice(x: Experiment) -> tuple[str, str] | None:
    """Return the path and the checksum of the recording that `--builtin_voice` names."""
    if not (key := x.options.builtin_voice):
        return None
    raw = x[f"raw/{x.options.train_set}"]
    if key == "auto":
        lengths = iter_table(raw / "utt2num_frames")
        key, _ = min(lengths, key=lambda row: abs(int(row[1]) - VOICE_SECONDS * FRAME_RATE))
    tables = (iter_table(raw / name) for name in ("wav.scp", "utt2checksum"))
    for (found, path), (_, checksum) in zip(*tables, strict=True):
        if found == key:
            return path, checksum
    raise InputError(f"--builtin_voice: {raw} has no utterance {key}.")


def assemble(x: Experiment) -> Steps:
    options, suffix = x.options, x.inference_suffix
    ready_made = options.vocoder_checkpoint and is_pretrained(options.vocoder_config)
    share = options.pretrained_share if options.pretrained else 0

    def config() -> Path:
        return Path(options.inference_config or x["pretrained"] / "decode.yaml")

    def make(folder: Path) -> None:
        arguments = [word for part, path in checkpoints(x).items() for word in (f"--{part}", path)]
        arguments += ["--inference_config", config(), "--aligner", x["aligned"] / "aligner.npz"]
        arguments += ["--voice", voice[0]] if (voice := builtin_voice(x)) else []
        arguments += ["--vocoder_config", options.vocoder_config] if ready_made else []
        if share:
            arguments += ["--pretrained", x["pretrained"], "--pretrained_share", str(share)]
        log = options.expdir / f"assemble{suffix}.log"  # outside the folder, which is published
        arguments += ["--dtype", options.pack_dtype, "--output", folder]
        x.launch.on_cpu(log, *module("assemble"), *arguments)

    inputs = {
        "builtin_voice": lambda: (builtin_voice(x) or [None])[-1],
        "weights": lambda: {part: digests.content(path) for part, path in checkpoints(x).items()},
        "aligner": lambda: digests.content(x["aligned"] / "aligner.npz"),
        "decoding": lambda: read_yaml(config()),
        "pack_dtype": options.pack_dtype,
    }
    if share:
        inputs |= {"pretrained_share": share, "pretrained": x.pretrained}
    if ready_made:
        inputs["vocoder"] = lambda: describe_weights(read_yaml(Path(options.vocoder_config)))
    home = options.expdir / f"model{suffix}"
    yield "model", Step("Assemble the model", [home], inputs, make, lenient=True)


def model_digest(folder: Path) -> str:
    return digests.content(*filter(Path.is_file, archive.members(folder)))


def list_digest(x: Experiment, name: str) -> str:
    audio, rows = x.audio(name), read_list(x.raw / name / "meta.lst")
    return digests.digest([audio, x.transcripts(name), [row.prompt_text for row in rows]])


def decode(x: Experiment) -> Steps:
    def make(name: str, folder: Path) -> None:
        x.launch.pgpt(folder, "decode", x.raw / name / "meta.lst", "--model", x["model"])

    for name in x.options.tests:
        inputs = {"model": lambda: model_digest(x["model"]), "list": partial(list_digest, x, name)}
        home = x.options.expdir / f"decode{x.inference_suffix}" / name
        step = Step(f"Decode {name}", [home], inputs, partial(make, name), result="*.wav")
        yield f"decode/{name}", step


def systems(x: Experiment, name: str) -> dict[str, Path]:
    """Return the folder of every experiment and baseline that has spoken a set as it now is."""
    expdir, wanted, found = x.options.expdir, list_digest(x, name), {}
    for folder in sorted(expdir.glob(f"decode*/{name}")):
        suffix, stamp = folder.parent.name.removeprefix("decode"), read_stamp(folder)
        if stamp and stamp.done and stamp.inputs["list"] == wanted and is_whole(folder):
            model = expdir / f"model{suffix}"
            if not model.exists() or stamp.inputs["model"] == model_digest(model):
                found[SYSTEM + suffix] = folder
    for folder in sorted(expdir.glob(f"baselines/{name}/[!.]*")):
        for place in (folder, staging(folder)):  # one that failed on some rows has no other folder
            stamp = read_stamp(place)
            if stamp and stamp.inputs["list"] == wanted and any(place.glob("*.wav")):
                found.setdefault(stamp.owner, place)
    return found


def speech_digest(folder: Path) -> str:
    return digests.digest((p.name, digests.content(p)) for p in sorted(folder.glob("*.wav")))


def score_options(options: Options) -> list[str]:
    """A `--protocol` brings its own recognizer."""
    words = options.score_args.split()
    preset = any(word.startswith("--protocol") for word in words)
    return words if preset else ["--whisper", options.whisper, *words]


def score(x: Experiment) -> Steps:
    options, words = x.options, score_options(x.options)

    def speech(name: str) -> dict[str, str]:
        found = systems(x, name) | {SYSTEM + x.inference_suffix: x[f"decode/{name}"]}
        return {system: speech_digest(folder) for system, folder in found.items()}

    def make(name: str, folder: Path) -> None:
        for cache in (options.expdir / "score" / name).glob(".*.jsonl"):  # of the files scored
            if not (folder / cache.name).exists():
                shutil.copyfile(cache, folder / cache.name)
        found = systems(x, name)
        for other in sorted(set(options.expdir.glob(f"decode*/{name}")) - set(found.values())):
            print(f"  {other} is left out, as it is unfinished or out of date.", flush=True)
        named = (f"{system}={path}" for system, path in found.items())
        x.launch.pgpt(folder, "score", x.raw / name / "meta.lst", *named, *words)
        print(read_text(folder / RESULTS), flush=True)

    for name in options.tests if options.whisper else ():
        inputs = {"list": partial(list_digest, x, name), "speech": partial(speech, name)}
        home, inputs = options.expdir / "score" / name, inputs | {"options": words}
        step = Step(f"Score {name}", [home], inputs, partial(make, name), result="listen.html")
        yield f"score/{name}", step


def own_results(x: Experiment) -> dict[str, str]:
    """Return each set's scores, if they are this model's, without the other experiments' rows."""
    system, pages = SYSTEM + x.inference_suffix, {}
    other = rf"(?m)^(\|[^|\n]*)?\| (?!{re.escape(system)} ){SYSTEM}\S* \|.*\n"
    for name in x.options.tests:
        decoded, folder = x.steps[f"decode/{name}"].found, x.options.expdir / "score" / name
        stamp = read_stamp(folder)
        scored = stamp.inputs["speech"] if stamp and stamp.done and is_whole(folder) else {}
        if decoded and scored.get(system) == speech_digest(decoded):
            pages[name] = re.sub(other, "", read_text(folder / RESULTS))
    return pages


def pack(x: Experiment) -> Steps:
    options = x.options
    card = ["--credit", options.corpus_credit, "--license", options.license]
    card += ["--pretrained", options.pretrained]

    def make(folder: Path) -> None:
        pages = {
            folder / ".results" / name / RESULTS: page for name, page in own_results(x).items()
        }
        for path, page in pages.items():
            write_text(path, page)
        data = ["--train", x[f"raw/{options.train_set}"], "--results", *pages]
        x.launch.single(folder, "pack", x["model"], folder / "model.zip", *card, *data)

    inputs = {
        "model": lambda: model_digest(x["model"]),
        "results": lambda: digests.digest(own_results(x).items()),
        "card": card,
    }
    home, reads = (
        options.expdir / f"pack{x.inference_suffix}",
        [x.steps[f"raw/{options.train_set}"]],
    )
    yield "pack", Step("Pack", [home], inputs, make, reads=reads, result="model.zip")


def upload(x: Experiment) -> Steps:
    options = x.options

    def make(_: Path) -> None:
        """It runs here, as a cluster's nodes may have no network."""
        public = ["--public"] * options.hf_public
        call("pgpt", "upload", x["pack"] / "model.zip", options.hf_repo, *public)

    if options.hf_repo:
        inputs = {"pack": lambda: digests.content(x["pack"] / "model.zip"), "to": options.hf_repo}
        # One record for all experiments: the repository holds whichever went up last.
        yield "upload", InPlace("Upload", [options.expdir / "upload"], inputs, make)

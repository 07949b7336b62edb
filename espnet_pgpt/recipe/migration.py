"""Giving today's stamps to what release 0.2.0 made, so that none of it is made again.

Its stamps are bare digests. The logs tell which options it ran with; where those give the same
digest again, the folder is known to be from today's inputs, and gets their stamp.
"""

import re
import shlex
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

from espnet_pgpt.data.tables import iter_table, write_table
from espnet_pgpt.errors import InputError
from espnet_pgpt.recipe import digests, legacy, outputs, token_list
from espnet_pgpt.recipe.checks import TRAINING_STAGES
from espnet_pgpt.recipe.experiment import DATA, Experiment
from espnet_pgpt.recipe.legacy import DONE
from espnet_pgpt.recipe.options import Options
from espnet_pgpt.recipe.settings import overrides
from espnet_pgpt.recipe.stages import plan
from espnet_pgpt.recipe.stamps import STAMP, Stamp
from espnet_pgpt.recipe.steps import Step
from espnet_pgpt.recipe.training import Training, has_weights
from espnet_pgpt.utils.files import file_state, reading

COMMAND = re.compile(r"espnet_pgpt\.bin\.|local/data\.sh")
TABLE_LOG = "text/log/build_token_list.log"
DUMPS = ("text", "tokens", "aligned", "baseline")


def is_old(folder: Path, stamped: Path) -> bool:
    """Tell whether 0.2.0 made a folder, and this release has not taken it over."""
    taken = any((folder / name).exists() for name in (STAMP, outputs.NEW))
    return folder.is_dir() and not taken and bool(legacy.stamp_in(stamped))


def old_dumps(options: Options) -> list[Path]:
    dump = options.dumpdir
    whole = [*(dump / name for name in DUMPS), options.expdir / "pretrained"]
    sets = [path.parent for name in ("raw", "features") for path in dump.glob(f"{name}/*/shards")]
    return [*(p for p in whole if is_old(p, p)), *(p for p in sets if is_old(p, p.parent))]


def old_runs(options: Options) -> list[Path]:
    runs = (options.expdir / task for task in TRAINING_STAGES)
    return [run for run in runs if is_old(run, run) and has_weights(run)]


def old_results(exp: Path) -> list[Path]:
    """These take minutes, so they are made again."""
    folders = [exp / "model", exp / "pack", *exp.glob("decode/*"), *exp.glob("score/*")]
    folders += exp.glob("baselines/*/*")
    return [folder for folder in folders if is_old(folder, folder)]


def logged(log: Path) -> list[str]:
    """Return the last command that a log was begun for."""
    with suppress(InputError, ValueError), reading(log) as file:
        commands = [line for line in file if line.startswith("# ") and COMMAND.search(line)]
        return shlex.split(commands[-1]) if commands else []
    return []


def logged_options(log: Path) -> dict[str, list[str]]:
    words = logged(log)
    first = next((n for n, word in enumerate(words) if word.startswith("--")), len(words))
    return dict(overrides(words[first:]))


def as_it_ran(options: Options) -> tuple[Options, str]:
    """Return the options of the old run, and the settings of its audio check as it spelt them."""
    dump, found = options.dumpdir, dict[str, Any]()
    seconds = [f"{value:g}" for value in (options.min_wav_duration, options.max_wav_duration)]
    sets = list(dict.fromkeys([*options.sets, *options.tests]))
    if check := logged_options(dump / "raw/log/check_audio.1.log"):
        sets, seconds = check["sets"], check["min_seconds"] + check["max_seconds"]
    if words := logged(DATA / "log/data.log")[2:]:
        found |= {"corpus": words[0], "local_data_opts": " ".join(words[1:])}
    if words := logged(options.expdir / "pretrained/log/unpack.log"):
        found["pretrained"] = words[-2] if "--pretrained" in logged(dump / TABLE_LOG) else ""
    if table := logged_options(dump / TABLE_LOG):
        found |= {"token_type": table["token_type"][0], "nbpe": int(table["nbpe"][0])}
    if cache := logged_options(dump / "features/log/dump_features.1.log"):
        found["features_config"] = cache["features_config"][0]
    for task in TRAINING_STAGES:
        log = options.expdir / task / "train.log"
        words, given = logged(log), logged_options(log)
        if "--resume" in words and words[-4] == "--ngpu" and Path(given["config"][0]).exists():
            own = words[words.index("--resume") + 2 : -4]
            found |= {f"{task}_config": given["config"][0], f"{task}_args": " ".join(own)}
            found |= {"features_config": given["features"][0]} if task == "tokenizer" else {}
    found |= {"train_set": sets[0], "valid_set": sets[:2][-1], "test_sets": " ".join(sets)}
    found |= {"min_wav_duration": float(seconds[0]), "max_wav_duration": float(seconds[1])}
    found |= {"stage": 1, "stop_stage": 12, "tag": "", "inference_tag": "", "whisper": "any"}
    settings = f"--min_seconds {seconds[0]} --max_seconds {seconds[1]} {' '.join(sets)}"
    return replace(options, **found, cache_features=True), settings


def old_inputs(x: Experiment, checked: str) -> Iterator[tuple[str, Path, str, list[Path]]]:
    """Yield each step's name, with the folder, the settings and the inputs of its old stamp."""
    o, dump, exp = x.options, x.options.dumpdir, x.options.expdir
    corpus = [Path(o.corpus)] if o.corpus else []
    yield "data", DATA, f"{o.local_data_opts} {o.corpus}", [Path("local/data.sh"), *corpus]
    tables = [DATA / name / t for name in o.tests for t in ("text", "wav.scp", "utt2spk")]
    for name in o.tests:
        yield f"raw/{name}", dump / "raw", checked, tables
    raw, base, features = dump / "raw" / DONE, [], Path(o.features_config)
    kind = f"--token_type {o.token_type} --nbpe {o.nbpe}"
    if o.pretrained:
        pack, folder = Path(o.pretrained), exp / "pretrained"
        source = [pack / "model.pth" if pack.is_dir() else pack] * pack.exists()
        yield "pretrained", folder, o.pretrained, source
        base, features = [folder / DONE], folder / "features.yaml"
        kind += f" --pretrained {folder}/text.yaml"
    yield "text", dump / "text", kind, [raw, *base]
    for name in o.sets:
        yield f"features/{name}", dump / "features", "", [raw, features]
    for task in ("tokenizer", "vocoder"):
        config = Path(getattr(o, f"{task}_config"))
        yield task, exp / task, getattr(o, f"{task}_args"), [raw, features, config, *base]
    weights, tokens = exp / "tokenizer/latest.pth", [raw, dump / "tokens/tokens.yaml", *base]
    yield "tokens", dump / "tokens", "", [raw, exp / "tokenizer" / DONE, weights]
    yield "aligned", dump / "aligned", "", [dump / "text" / DONE, *tokens]
    aligned = dump / "aligned" / DONE
    yield "ar", exp / "ar", o.ar_args, [aligned, Path(o.ar_config)]
    yield "nar", exp / "nar", o.nar_args, [*tokens, Path(o.nar_config)]
    yield "baseline data", dump / "baseline", "", [aligned, weights]
    dumped = dump / "baseline" / DONE
    yield "baseline", exp / "baseline", o.baseline_args, [dumped, Path(o.baseline_config)]


def is_current(stamped: Path, settings: str, inputs: list[Path], stale: set[Path]) -> bool:
    """Tell whether a folder's old stamp, and each stamp that it rests on, still holds."""
    try:
        same = legacy.stamp_in(stamped)[1:] == legacy.stamp_for(settings, inputs, moved=True)[1:]
    except InputError:
        return False
    return same and not any(path.name == DONE and path.parent in stale for path in inputs)


def data_is_current(corpus: str) -> bool:
    """Its digest knew neither a transcript's words nor where a recipe's own recordings were."""
    if corpus and legacy.edited_since(Path(corpus), DATA / DONE):
        return False
    firsts = (path for table in DATA.glob("*/wav.scp") for _, path in islice(iter_table(table), 1))
    return Path(corpus).is_absolute() or all(Path(p).is_relative_to(Path.cwd()) for p in firsts)


def add_checksums(raw: Path) -> None:
    if not (raw / "utt2checksum").exists():
        paths = ((key, legacy.located(Path(path))) for key, path in iter_table(raw / "wav.scp"))
        write_table(raw / "utt2checksum", ((key, digests.checksum(path)) for key, path in paths))


def take_over(step: Step, done: bool) -> None:
    folder, (inputs, waiting) = step.names[0], step.evaluate()
    if waiting:
        return
    print(f"Taking over {folder} from release 0.2.0", flush=True)
    if isinstance(step, Training):
        if table := token_list.trained_table(folder):
            token_list.write_table(folder, table)
        Stamp(inputs, done, epochs=step.evidence(folder).epochs).write(folder)
    elif done:
        Stamp(inputs, True, step.owner).write(folder)
    elif folder.parent.name == "features":  # its finished shards are worth going on from
        Stamp(inputs, owner=step.owner).write(outputs.staging(folder))
        (folder / "shards").rename(outputs.staging(folder) / "shards")


def is_untouched(raw: Path) -> bool:
    """Tell whether no recording is newer than the audio check. If so, only `data` has changed."""
    paths = (legacy.located(Path(audio)) for _, audio in iter_table(raw / "wav.scp"))
    checked = (raw.parent / DONE).stat().st_mtime_ns
    return all((state := file_state(path)) and state[1] <= checked for path in paths)


def verify(x: Experiment, checked: str, old: Collection[Path]) -> None:
    """Stamp those of the `old` folders whose digests hold."""
    stale, holds = set[Path](), dict[Path, bool]()
    for name, stamped, settings, inputs in old_inputs(x, checked):
        if name not in x.steps:
            continue
        step, done = x.steps[name], (stamped / DONE).exists()
        folder = step.names[0]
        if stamped not in holds:
            holds[stamped] = is_current(stamped, settings, inputs, stale)
        if name == "data":
            if holds[stamped] and done and data_is_current(x.options.corpus):
                take_over(step, done)
            step.found = folder
            continue
        is_raw, ours = name.startswith("raw/"), folder.is_dir() and not legacy.is_rebuilt(folder)
        sound = ours and (holds[stamped] or (is_raw and done and is_untouched(folder)))
        if sound and folder in old:
            if is_raw and done:
                add_checksums(folder)
            if holds[stamped]:
                take_over(step, done)
            else:  # out of date, but what was made from it is known
                Stamp({}, done).write(folder)
        if not sound and (not is_raw or folder.name in x.options.sets):
            stale.add(stamped)
        # The AR and the NAR rest on the dump's codebooks, even if the tokenizer has trained on.
        if (sound and done) or (name == "tokens" and (folder / "tokens.yaml").exists()):
            step.found = folder


def adopt(stages: Sequence[tuple[int, str]], options: Options) -> None:
    """Take over what is left of 0.2.0. Output that is out of date is set aside when replaced."""
    dumps, data = old_dumps(options), [DATA] if legacy.stamp_in(DATA) else []
    if dumps or data or old_runs(options):
        ran, checked = as_it_ran(options)
        # A checkout's configs change with the release, and the user may name copies of the old.
        named = {k: v for k, v in vars(options).items() if k.endswith("_config") and v}
        for attempt in dict.fromkeys([ran, replace(ran, **named)]):
            verify(plan(stages, attempt), checked, {*old_dumps(options), *old_runs(options), *data})
    legacy.adopt_data(DATA)
    for name in (DONE, legacy.STARTED) if data else ():
        (DATA / name).unlink(missing_ok=True)
    for folder in (*dumps, *old_results(options.expdir)):
        legacy.presume(folder, legacy.written(folder))

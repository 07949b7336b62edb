"""Writing a recipe for one's own recordings, which needs no checkout."""

import shlex
import shutil
import sys
from pathlib import Path

from espnet_pgpt.data.corpora import own
from espnet_pgpt.errors import InputError
from espnet_pgpt.pack.archive import STARTER, read_settings
from espnet_pgpt.utils.files import write_text, write_yaml

TEMPLATE = Path(__file__).parents[1] / "template"

STARTER_SHARE = "0.2"
"""Mixed back into the weights, it restores more naturalness than it takes likeness."""

CALIBRATION = 0.5
"""Once the starter model has learnt a voice, a closer fit to the prompt only costs naturalness."""

RUN = """\
#!/usr/bin/env bash
# Parallel GPT on your own recordings. See ./run.sh --help.
set -euo pipefail
cd "$(dirname "${{BASH_SOURCE[0]}}")"

exec ./pgpt.sh \\
{options}    "$@"
"""

PATH = """\
# The environment that espnet_pgpt is installed in.
export PATH={bin}:$PATH
"""

DATA = """\
#!/usr/bin/env bash
set -euo pipefail
exec python -m espnet_pgpt.bin.prepare_own "$1" data "${@:2}"
"""


def write_recipe(
    directory: Path, corpus: Path | None, pretrained: str, size: str, data_opts: str = ""
) -> None:
    """Write a recipe that fine-tunes `pretrained`, or with "" trains a model of `size`.

    Its recordings are at `corpus`, or else in a new folder of its own.
    """
    if directory.exists() and (directory.is_file() or any(directory.iterdir())):
        raise InputError(
            f"{directory} is not empty. Name a new folder, and the recordings by --data."
        )
    (directory / "utils").mkdir(parents=True)
    for script in (TEMPLATE / "pgpt.sh", TEMPLATE / "cmd.sh", *TEMPLATE.glob("utils/*")):
        shutil.copyfile(script, directory / script.relative_to(TEMPLATE))
    (directory / "conf").mkdir()
    source = own.absolute(corpus) if corpus else "recordings"
    options = {"corpus": str(source), "builtin_voice": "auto"}
    options |= {"local_data_opts": data_opts} if data_opts else {}
    if pretrained:
        conf = TEMPLATE / "conf/finetune"
        local = Path(pretrained).expanduser()
        model = str(local.resolve()) if pretrained != "starter" and local.exists() else pretrained
        options |= {"pretrained": model, "inference_config": ""}
        if model == "starter":
            decoding = read_settings(TEMPLATE.parent / STARTER, STARTER)["decoding"]
            write_yaml(directory / "conf/decode.yaml", decoding | {"calibration": CALIBRATION})
            del options["inference_config"]
            options["pretrained_share"] = STARTER_SHARE
    else:
        conf = TEMPLATE / {"small": "conf/small", "paper": "conf"}[size]
    for config in conf.glob("*.yaml"):
        shutil.copyfile(config, directory / "conf" / config.name)
    if not (conf / "train_vocoder.yaml").exists():
        options["vocoder_config"] = ""

    lines = "".join(f"    --{name} {shlex.quote(value)} \\\n" for name, value in options.items())
    write_text(directory / "run.sh", RUN.format(options=lines))
    write_text(
        directory / "path.sh", PATH.format(bin=shlex.quote(str(Path(sys.executable).parent)))
    )
    write_text(directory / "local/data.sh", DATA)
    for name in ("run.sh", "pgpt.sh", "local/data.sh", "utils/run.pl", "utils/slurm.pl"):
        (directory / name).chmod(0o755)
    if not corpus:
        (directory / "recordings").mkdir()

"""Writing a recipe for one's own recordings, which needs no checkout."""

import shlex
import shutil
import sys
from pathlib import Path

from espnet_pgpt.data.corpora import own
from espnet_pgpt.errors import InputError
from espnet_pgpt.recordings.matching import read_script
from espnet_pgpt.utils.files import read_text, read_yaml, replacing, write_text, write_yaml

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

STAGES = """\
#!/usr/bin/env bash
# The stages come with the installed espnet_pgpt.
set -euo pipefail
. ./path.sh
package=$(python -c 'import espnet_pgpt; print(espnet_pgpt.__path__[0])')
exec bash "$package/template/pgpt.sh" "$@"
"""

PATH = """\
# The environment that espnet_pgpt is installed in, and the job runners.
export PATH={bin}:$PWD/utils:$PATH
"""

DATA = """\
#!/usr/bin/env bash
set -euo pipefail
exec python -m espnet_pgpt.bin.prepare_own "$1" data "${@:2}"
"""


def write_recipe(
    directory: Path, corpus: Path | None, pretrained: str, size: str
) -> list[own.Recording]:
    """Write a recipe that fine-tunes `pretrained`, or with "" trains a model of `size`.

    Its recordings are at `corpus`, or else in a new folder of its own. Return those it will cut.
    """
    if directory.exists() and (directory.is_file() or any(directory.iterdir())):
        raise InputError(
            f"{directory} is not empty. Name a new folder, and the recordings by --data."
        )
    long = own.find_corpus(corpus).recordings if corpus else []
    for script in filter(None, (recording.script for recording in long)):
        read_script(script)
    (directory / "utils").mkdir(parents=True)
    for name in ("utils/run.pl", "utils/slurm.pl", "cmd.sh"):
        shutil.copyfile(TEMPLATE / name, directory / name)
    write_text(directory / "pgpt.sh", STAGES)
    (directory / "conf").mkdir()
    source = own.absolute(corpus) if corpus else "recordings"
    options = {"corpus": str(source), "builtin_voice": "auto"}
    if pretrained:
        conf = TEMPLATE / "conf/finetune"
        local = Path(pretrained).expanduser()
        model = str(local.resolve()) if pretrained != "starter" and local.exists() else pretrained
        options |= {"pretrained": model, "inference_config": ""}
        if model == "starter":
            decoding = read_yaml(TEMPLATE / "conf/small/decode.yaml") | {"calibration": CALIBRATION}
            write_yaml(directory / "conf/decode.yaml", decoding)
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
    return long


def upgrade_recipe(directory: Path) -> None:
    """Replace a recipe's copy of release 0.2.0's stages by a call to the installed ones."""
    script, kept = directory / "pgpt.sh", directory / "pgpt.sh.old"
    if not script.is_file() or script.is_symlink():
        raise InputError(f"{directory} is not a recipe that `pgpt new-recipe` wrote.")
    if read_text(script) != STAGES:
        if kept.exists() and read_text(kept) != read_text(script):
            raise InputError(f"{kept} is in the way of a copy of {script}. Move it away.")
        shutil.copy2(script, kept)
        with replacing(script) as temporary:
            temporary.write_text(STAGES)
            temporary.chmod(0o755)

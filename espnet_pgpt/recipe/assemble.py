"""Making a pack from a recipe's experiments."""

import tempfile
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from torch import Tensor, nn

from espnet_pgpt.choices import vocoder_choices
from espnet_pgpt.constants import FRAME_RATE
from espnet_pgpt.data.tables import Follower, iter_table
from espnet_pgpt.errors import InputError
from espnet_pgpt.frontend.mel import MelSpectrogram
from espnet_pgpt.pack.folder import write_folder
from espnet_pgpt.recipe.training import beside
from espnet_pgpt.synthesis.api import ParallelGPT
from espnet_pgpt.synthesis.settings import Decoding
from espnet_pgpt.synthesis.synthesizer import Synthesizer
from espnet_pgpt.utils.config import build, read_training_config
from espnet_pgpt.utils.files import read_yaml
from espnet_pgpt.utils.weights import load_strictly, read_weights

VOICE_SECONDS = 10


def assemble(
    checkpoints: Mapping[str, Path],
    aligner: Path,
    decoding: Mapping[str, Any],
    output: Path,
    voice: Path | None = None,
    half: bool = False,
    vocoder_config: Path | None = None,
    pretrained: tuple[Path, float] | None = None,
) -> None:
    """Join the `tokenizer`, `ar`, and any `nar` and `vocoder`, without their training parts.

    The recording `voice` becomes the built-in voice. `half` stores weight matrices as float16.
    `pretrained` is an unpacked model that was fine-tuned, and its share in the weights.
    A `vocoder_config` names a pretrained vocoder, whose weights go into the pack.
    """
    configs = {part: read_training_config(path) for part, path in checkpoints.items()}
    features = {k: v for k, v in configs["tokenizer"]["features"].items() if k != "teacher"}
    text = beside(configs["ar"]["text"], checkpoints["ar"].parent)
    conf: dict[str, Any] = {"features": features, "text": text}
    conf |= {"nar": None, "vocoder": None} | {p: c["model_conf"] for p, c in configs.items()}
    conf |= {"decoding": asdict(build(Decoding, decoding)), "voice": None, "aligner": str(aligner)}
    if "vocoder" in configs:
        conf["vocoder"] = conf["vocoder"].get("generator", {})
        if configs["vocoder"]["features"]["mel"] != features["mel"]:
            raise InputError(
                f"{checkpoints['vocoder']} was trained on another mel. Train it again."
            )
    if "nar" in configs and conf["ar"].get("all_layers"):
        raise InputError("This AR predicts every layer, so it takes no NAR: pass --nar_config ''.")

    weights: dict[str, Tensor] = {}
    if vocoder_config:
        conf["vocoder"], vocoder = pretrained_vocoder(vocoder_config, features["mel"])
        weights |= vocoder.state_dict(prefix="vocoder.")
    for part, path in checkpoints.items():
        own = read_weights(path)
        if pretrained and (start := pretrained[0] / f"{part}.pth").exists():
            own = interpolate(own, read_weights(start), pretrained[1])
        weights |= {f"{part}.{k}": v for k, v in needed(part, own).items()}
    synthesizer = build(Synthesizer, conf)
    load_strictly(synthesizer, weights, "the experiments")
    codebooks = synthesizer.tokenizer.fingerprint
    for part in sorted(configs.keys() & {"ar", "nar"}):
        if configs[part]["tokens"]["fingerprint"] != codebooks:
            raise InputError(
                f"{checkpoints[part]} learnt the tokens of another tokenizer than "
                f"{checkpoints['tokenizer']}. Run the recipe again from the token dump."
            )
    if half:
        matrices = [name for name, value in synthesizer.named_parameters() if value.ndim > 1]
        weights |= {name: weights[name].half() for name in matrices}
        load_strictly(synthesizer, weights, "the experiments")  # as the voice will find them
    with tempfile.TemporaryDirectory() as directory:
        if voice:
            conf["voice"] = f"{directory}/voice"
            ParallelGPT(synthesizer).voice(voice).write(Path(conf["voice"]))
        write_folder(output, conf, weights)


def find_voice(directory: Path, key: str) -> Path:
    """Return an utterance's recording. `auto` takes the one that is nearest to `VOICE_SECONDS`."""
    if key == "auto":
        lengths = iter_table(directory / "utt2num_frames")
        key, _ = min(lengths, key=lambda row: abs(int(row[1]) - VOICE_SECONDS * FRAME_RATE))
    return Path(Follower([directory / "wav.scp"])[key])


def pretrained_vocoder(config: Path, mel: Mapping[str, Any]) -> tuple[dict[str, Any], nn.Module]:
    """Fetch and load the vocoder that `config` names, and refuse one that does not fit `mel`."""
    conf, spectrogram = read_yaml(config), build(MelSpectrogram, mel, "mel")
    kind, given = vocoder_choices.split(conf)
    if not hasattr(kind, "pretrained"):
        raise InputError(f"{config}: its `type` must name a pretrained vocoder, such as vocos.")
    settings, model = build(kind.pretrained, given, str(config), mel=spectrogram)
    return {"type": conf["type"]} | settings, model


def interpolate(
    tuned: dict[str, Tensor], start: Mapping[str, Tensor], share: float
) -> dict[str, Tensor]:
    """Move weights back toward where fine-tuning began. Those that it left alone stay exact."""
    both = (name for name, value in tuned.items() if name in start and value.is_floating_point())
    pairs = {name: (tuned[name], start[name].to(tuned[name])) for name in both}
    # Between equals, `lerp` would still turn -0.0 into 0.0, which changes a fingerprint.
    return tuned | {name: a.where(a == b, a.lerp(b, share)) for name, (a, b) in pairs.items()}


def needed(part: str, weights: dict[str, Tensor]) -> dict[str, Tensor]:
    """Leave out the discriminators and the heads that serve only a loss."""
    if part == "vocoder":
        prefix = "generator."
        return {k.removeprefix(prefix): v for k, v in weights.items() if k.startswith(prefix)}
    return {k: v for k, v in weights.items() if not k.partition(".")[0].endswith("_losses")}

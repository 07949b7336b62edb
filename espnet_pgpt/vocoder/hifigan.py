"""HiFi-GAN: the tokenizer's last part, trained on its own from true and predicted mels."""

import math
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from typing import Any

import torch
from espnet2.gan_tts import hifigan
from espnet2.gan_tts.hifigan.loss import (
    DiscriminatorAdversarialLoss,
    FeatureMatchLoss,
    GeneratorAdversarialLoss,
)
from espnet2.train.abs_gan_espnet_model import AbsGANESPnetModel
from torch import Tensor
from torch.nn.functional import l1_loss

from espnet_pgpt.errors import InputError
from espnet_pgpt.frontend.mel import MelSpectrogram
from espnet_pgpt.layers.model import report
from espnet_pgpt.utils.channels_last import HAS_ONEDNN, ChannelsLast
from espnet_pgpt.utils.config import build, check

PIECE_STEPS = 256
MEL_MEAN, MEL_DEVIATION = -5.0, 2.0


class InFloat32(torch.nn.Sequential):
    """For the layers that give the samples, whose rounding to bfloat16 would be heard."""

    def forward(self, x: Tensor) -> Tensor:
        with torch.autocast(x.device.type, enabled=False):
            return super().forward(x.float())


class Generator(hifigan.HiFiGANGenerator):
    """ESPnet's generator, built to fit `mel`. `options` are its other arguments.

    With `standardize` its input is centred and scaled, and it learns much sooner.
    """

    def __init__(
        self,
        mel: MelSpectrogram,
        upsample_scales: Sequence[int] = (5, 4, 4, 2),
        standardize: bool = False,
        **options: Any,
    ) -> None:
        if math.prod(upsample_scales) != mel.hop_length:
            raise InputError(
                f"The vocoder's upsample_scales {list(upsample_scales)} must multiply to the "
                f"mel's hop_length, {mel.hop_length}."
            )
        build(
            super().__init__,
            options | {"upsample_scales": upsample_scales},
            "generator",
            in_channels=mel.n_mels,
            upsample_kernel_sizes=[2 * scale for scale in upsample_scales],
        )
        self.output_conv: torch.nn.Sequential = InFloat32(*self.output_conv)
        self.standardize = standardize

    def forward(self, mel: Tensor) -> Tensor:
        """`(batch, n_mels, steps)` to `(batch, 1, samples)`."""
        return super().forward((mel - MEL_MEAN) / MEL_DEVIATION if self.standardize else mel)

    def freeze(self) -> None:
        """Fold weight norm in for good, and lay the weights out as `ChannelsLast` reads them."""
        self.remove_weight_norm()
        for weight in self.parameters():
            if weight.ndim == 3:
                weight.data = weight.data.mT.contiguous().mT

    def vocode(self, mel: Tensor) -> Tensor:
        """`(steps, n_mels)` to samples, in overlapping pieces that stay in the CPU's cache."""
        margin, pieces = self.reach(), []
        for start in range(0, len(mel), PIECE_STEPS):
            first = max(0, start - margin)
            part = mel[first : start + PIECE_STEPS + margin]
            samples = self(part.T[None])[0, 0].view(len(part), -1)
            pieces.append(samples[start - first :][:PIECE_STEPS].flatten())
        return torch.cat(pieces)

    def reach(self) -> int:
        """Return how many mel steps to either side a sample can depend on."""

        def own(module: torch.nn.Module) -> int:
            return sum(m.padding[0] for m in module.modules() if isinstance(m, torch.nn.Conv1d))  # type: ignore[misc]

        steps, rate, count = float(own(self.input_conv)), 1, self.num_blocks
        for number, upsample in enumerate(self.upsamples):
            steps += 1 / rate
            rate *= upsample[1].stride[0]
            steps += max(map(own, self.blocks[number * count :][:count])) / rate
        return math.ceil(steps + own(self.output_conv) / rate)


def build_discriminator(conf: Mapping[str, Any]) -> torch.nn.Module:
    """Build ESPnet's discriminators. It passes two sections on, so those are checked first."""
    sections = {
        "scale_discriminator_params": hifigan.HiFiGANScaleDiscriminator,
        "period_discriminator_params": hifigan.HiFiGANPeriodDiscriminator,
    }
    checked = {key: check(part, conf[key], key) for key, part in sections.items() if key in conf}
    both = hifigan.HiFiGANMultiScaleMultiPeriodDiscriminator
    return build(both, {**conf, **checked}, "discriminator")


class HiFiGAN(AbsGANESPnetModel):
    """The generator with its multi-scale and multi-period discriminators.

    The weights are HiFi-GAN's own, whose mel loss is L1. While `adversarial` is off, that is all.
    """

    adversarial = True

    def __init__(
        self,
        mel: MelSpectrogram,
        generator: Mapping[str, Any] | None = None,
        discriminator: Mapping[str, Any] | None = None,
        mel_weight: float = 45.0,
        feature_match_weight: float = 2.0,
    ) -> None:
        super().__init__()
        self.mel, self.mel_weight, self.feature_match_weight = mel, mel_weight, feature_match_weight
        self.generator = build(Generator, generator, "generator", mel=mel)
        self.discriminator = build_discriminator(discriminator or {})
        self.generator_loss = GeneratorAdversarialLoss(average_by_discriminators=False)
        self.discriminator_loss = DiscriminatorAdversarialLoss(average_by_discriminators=False)
        self.feature_match_loss = FeatureMatchLoss(
            average_by_layers=False, average_by_discriminators=False
        )

    def forward(
        self, speech: Tensor, mel: Tensor, forward_generator: bool, **_: Any
    ) -> dict[str, Any]:
        """Take one side's turn, on segments `(batch, samples)` and the mels to make them from."""
        with ChannelsLast() if speech.is_cpu and HAS_ONEDNN else nullcontext():
            turn = self.generator_turn if forward_generator else self.discriminator_turn
            loss, stats = turn(speech[:, None], mel.mT)
        loss, stats, weight = report(loss, stats, len(speech))
        del stats["loss"]  # the two turns share one log
        optimizer = 0 if forward_generator else 1
        return {"loss": loss, "stats": stats, "weight": weight, "optim_idx": optimizer}

    def discriminator_turn(self, real: Tensor, mel: Tensor) -> tuple[Tensor, dict[str, Tensor]]:
        if not self.adversarial:  # ESPnet's trainer wants a gradient and a figure from each turn
            nothing = 0 * next(self.discriminator.parameters()).sum()
            return nothing, {"discriminator_loss": nothing}
        with torch.no_grad():
            fake = self.generator(mel)
        scores = self.discriminator(fake), self.discriminator(real)
        loss = torch.stack(self.discriminator_loss(*scores)).sum()
        return loss, {"discriminator_loss": loss}

    def generator_turn(self, real: Tensor, mel: Tensor) -> tuple[Tensor, dict[str, Tensor]]:
        fake = self.generator(mel)
        with torch.autocast(fake.device.type, enabled=False):
            stats = {"mel_loss": l1_loss(self.mel(fake[:, 0]), self.mel(real[:, 0]))}
        loss = self.mel_weight * stats["mel_loss"]
        if self.adversarial:
            with torch.no_grad():
                real_layers = self.discriminator(real)
            fake_layers = self.discriminator(fake)
            adversarial = self.generator_loss(fake_layers)
            feature_match = self.feature_match_loss(fake_layers, real_layers)
            loss = loss + adversarial + self.feature_match_weight * feature_match
            stats |= {"adversarial_loss": adversarial, "feature_match_loss": feature_match}
        return loss, {"generator_loss": loss, **stats}

    def collect_feats(self, **batch: Tensor) -> dict[str, Tensor]:
        return {}

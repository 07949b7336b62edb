"""The frozen frontends by their `type` in `features.yaml`."""

from espnet_pgpt.utils.registry import Choices

frontend_choices = Choices(
    "frontend",
    {
        "wav2vec2": "espnet_pgpt.frontend.wav2vec2:Wav2Vec2",
        "s3prl": "espnet_pgpt.frontend.s3prl_hub:S3prlUpstream",
        "beats": "espnet_pgpt.frontend.beats:Beats",
        "patches": "espnet_pgpt.frontend.filterbank:Patches",
        "filterbank": "espnet_pgpt.frontend.filterbank:Filterbank",
        "swiftf0": "espnet_pgpt.frontend.f0:F0",
        "pitch": "espnet_pgpt.frontend.pitch:Pitch",
        "campplus": "espnet_pgpt.frontend.campplus:CamPlusPlus",
    },
)

"""ESPnet tasks: one for each model that is trained."""

TASKS = {
    "tokenizer": "espnet_pgpt.tasks.tokenizer:TokenizerTask",
    "vocoder": "espnet_pgpt.tasks.vocoder:VocoderTask",
    "ar": "espnet_pgpt.tasks.ar:ARTask",
    "nar": "espnet_pgpt.tasks.nar:NARTask",
    "baseline": "espnet_pgpt.tasks.baseline:BaselineTask",
}
"""Named and not imported, as each takes seconds."""

"""The model card: a pack's `README.md`, which the Hub shows."""

import re
from collections.abc import Mapping
from typing import Any

import yaml

from espnet_pgpt.utils.markdown import literal

NAME = "OWNER/NAME"
"""Stands for the pack's name on the Hub, until it is uploaded."""

VOICE = (
    "This pack's built-in voice holds up to 15 seconds of a person's recording, which anyone who "
    "has the pack can play."
)


def disclosing(card: str, has_voice: bool) -> str:
    """Return a card that tells of a built-in voice if there is one, and only then."""
    section = f"\n## Built-in voice\n\n{VOICE}\n"
    if has_voice:
        return card if VOICE in card else card + section
    return card.replace(section, "").replace(VOICE, "")


def write_card(
    settings: Mapping[str, Any],
    data: str = "Not stated.",
    licence: str = "unknown",
    results: Mapping[str, str] | None = None,
) -> str:
    """`results` holds each test set's `RESULTS.md`."""
    header = {
        "tags": ["espnet", "audio", "text-to-speech", "parallel-gpt"],
        "pipeline_tag": "text-to-speech",
        "language": list(settings["text"]["languages"]),
        "license": licence,
    }
    scores = [
        re.sub("^#", "###", page, flags=re.MULTILINE).replace("RESULTS", literal(name), 1).strip()
        for name, page in (results or {}).items()
    ]
    card = f"""\
---
{yaml.safe_dump(header, sort_keys=False)}---

# Parallel GPT

Zero-shot text-to-speech at {settings["features"]["mel"]["fs"]:,} Hz, after
[arXiv 2508.04141](https://arxiv.org/abs/2508.04141), trained with the ESPnet plugin `espnet_pgpt`.
Clone a voice only with its owner's consent.

## Usage

```python
from espnet_pgpt import ParallelGPT

model = ParallelGPT.from_pretrained("{NAME}")
model.say("Good morning.", ref="voice.wav").save("out.wav")
```

After `espnet_pgpt.register()`, ESPnet's `Text2Speech.from_pretrained("{NAME}")` loads it too.

## Data

{literal(data)}

## Licence

{literal(licence)}

## Results

{"\n\n".join(scores) or "It has not been scored."}
"""
    return disclosing(card, bool(settings["voice"]))

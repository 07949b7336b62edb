"""Rates and ids that every part of the project agrees on."""

from espnet_pgpt.errors import InputError

VERSION = "0.10.0"

FRAME_RATE = 50
"""Token frames a second."""

FRONTEND_FS = 16000
"""The sample rate that the frozen models take."""

FRONTEND_HOP = FRONTEND_FS // FRAME_RATE

PROMPT_FRAMES = 150
"""How much of a prompt the AR and the NAR read, unless their configs say."""

PAUSE = 0
"""The symbol for silence. It begins and ends every text, and may stand between words."""

SPACE = 1
"""The symbol between two words with no pause. It lasts no frames."""

GRADES = 3
"""How many grades of recording a corpus's `utt2grade` may tell apart. 0 is the cleanest."""

POOR = GRADES - 1

HAN = "\u3007\u3400-\u9fff"
"""Chinese characters, for a regular expression's brackets."""

PRECISIONS = ("auto", "float32", "int8", "int4", "bfloat16", "int8+bfloat16", "int4+bfloat16")
"""int8 or int4 is for the AR's transformer, and bfloat16 for the large layers that it leaves."""

VOICE_ENDING = ".voice"

FORMATS = ("wav", "flac", "ogg", "opus", "mp3", "m4a")
"""Those in which speech is saved."""

FORMAT_VERSION = 8
"""The version written into packs, training configs and voices. Earlier ones are read too."""


def count_frames(samples: int, fs: int) -> int:
    """Return how many token frames cover `samples`, the last one perhaps in part."""
    return -(-samples * FRAME_RATE // fs)


def check_format(version: object, source: object) -> None:
    """Refuse stored data that this release did not define."""
    if version is None:
        raise InputError(f"{source} was not made by espnet_pgpt: it has no `pgpt_format`.")
    if version not in range(1, FORMAT_VERSION + 1):
        raise InputError(
            f"{source} has format {version}, and this release reads 1 to {FORMAT_VERSION}. "
            "Upgrade espnet_pgpt."
        )


VOCODER_UTTERANCES = 60000
"""About how many get a predicted mel, by default: 100 hours of LibriTTS, in 7 GB."""

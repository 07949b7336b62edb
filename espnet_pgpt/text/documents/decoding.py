"""Bytes to text, as Notepad and Excel save it."""

import re

from espnet_pgpt.errors import InputError

MOJIBAKE = re.compile("[\x80-\xff]{4}|[ÂÃ][\x80-\xbf]|â€")
"""What another code page, or damaged UTF-8, looks like in Windows-1252."""


def decode(data: bytes, name: object) -> str:
    if not data.strip(b"\xef\xbb\xbf\xff\xfe"):  # at most a byte order mark
        return ""
    from bs4 import UnicodeDammit  # only a file waits for it

    found = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"])
    text, encoding = found.unicode_markup or "", found.original_encoding or "utf-8"
    is_right = encoding.startswith("utf") or (
        encoding == "windows-1252" and not MOJIBAKE.search(text)
    )
    if not is_right or found.contains_replacement_characters or "\0" in text:
        raise InputError(f"{name} is not UTF-8, UTF-16 or Windows-1252 text. Save it as UTF-8.")
    return text

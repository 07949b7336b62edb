"""Lines of separated fields, as people type them and as spreadsheets save them."""

import csv
from pathlib import Path

from espnet_pgpt.errors import InputError

SEPARATORS = "|\t;,"


def is_blank(line: str) -> bool:
    return not line.strip(f' "{SEPARATORS}')


def split_fields(lines: list[str], separator: str, path: Path) -> list[list[str]]:
    """Between bars, as in LJSpeech, a quote is text, unless the id is quoted as well."""
    literal = separator == "|" and not lines[0].lstrip().startswith('"')
    reader = csv.reader(
        (f"{line}\n" for line in lines),
        delimiter=separator,
        quoting=csv.QUOTE_NONE if literal else csv.QUOTE_MINIMAL,
        skipinitialspace=True,
        strict=True,
    )
    try:
        return [[field.strip() for field in row] for row in reader]
    except csv.Error as error:
        raise InputError(
            f"{path}: a quote is open in `{lines[reader.line_num - 1][:60]}`. Separate by |."
        ) from error

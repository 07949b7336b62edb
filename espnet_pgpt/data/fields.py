"""Lines of separated fields, as people type them and as spreadsheets save them."""

import csv
import re
from collections.abc import Sequence
from pathlib import Path

from espnet_pgpt.errors import InputError

SEPARATORS = "|\t;,"


def is_blank(line: str) -> bool:
    return not line.strip(f' "{SEPARATORS}')


def is_title(line: str, separator: str, row: str) -> bool:
    """Tell a line of prose from one with fields like `row`'s, which must not be passed over."""
    cell = line.strip(f" {SEPARATORS}")
    if separator not in cell or re.fullmatch('"[^"]*"', cell):
        return True
    unspaced = re.compile(f"{re.escape(separator)}(?! )")
    return separator in ",;" and not unspaced.search(cell) and bool(unspaced.search(row))


def column_names(line: str, separator: str) -> list[str]:
    """Split a header, and even out case, spaces and signs: `Speaker_ID` is `speakerid`."""
    return [re.sub(r"[\W_]", "", name.lower()) for name in line.split(separator)]


def find_columns(names: Sequence[str], wanted: Sequence[str], path: Path) -> list[int]:
    """Return the columns whose whole name fits a pattern in `wanted`, in the order of `wanted`."""
    columns = []
    for pattern in wanted:
        found = [n for n, name in enumerate(names) if re.fullmatch(pattern, name)]
        if len(found) > 1:
            raise InputError(
                f"{path}: columns {found[0] + 1} and {found[1] + 1} of the header name the same "
                f"field, `{names[found[0]]}`. Rename the one that is not meant."
            )
        columns += found
    return columns


def split_around_text(line: str) -> list[str]:
    """Split at bars, but for those of a text such as `Home | About us`.

    Such a bar has a space on each side, in a row whose first bar has not.
    """
    tight = not re.match(r"[^|]* \| ", line)
    return [field.strip() for field in re.split(r"(?<! )\||\|(?! )" if tight else r"\|", line)]


def split_fields(lines: list[str], separator: str, path: Path) -> list[tuple[str, list[str]]]:
    """Return each row as it was written, and its fields.

    A quote is text between bars, as in LJSpeech, unless the id is quoted as well. So it is between
    tabs, as in Common Voice, unless the quotes are all a spreadsheet's.
    """
    plain = [(line, [field.strip() for field in line.split(separator)]) for line in lines]
    if separator == "|" and not (lines and lines[0].lstrip().startswith('"')):
        return plain
    ended = (f"{line}\n" for line in lines)
    reader = csv.reader(ended, delimiter=separator, skipinitialspace=True, strict=True)
    # One stray quote opens a field and another closes it, with whole rows between them.
    swallowed = re.compile("\t" if separator == "\t" else rf"\n[^\s{separator}]+[{separator}](?! )")
    rows, start = list[tuple[str, list[str]]](), 0
    try:
        for row in reader:
            if any(map(swallowed.search, row)):
                raise csv.Error
            rows.append(("\n".join(lines[start : reader.line_num]), [*map(str.strip, row)]))
            start = reader.line_num
    except csv.Error as error:
        if separator == "\t" and not lines[0].startswith('"'):
            return plain
        raise InputError(
            f"{path}: a quote is open in `{lines[start][:60]}`. Close it, or separate by |."
        ) from error
    return rows

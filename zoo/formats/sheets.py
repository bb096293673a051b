"""CSV as spreadsheets save it, and cells that a spreadsheet will not run."""

import csv
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path

from zoo.errors import InputError

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
TOP_ROWS = 8  # among which the titles are


@contextmanager
def sheet_rows(path: Path) -> Iterator[Iterator[list[str]]]:
    """The rows that are not blank, one at a time. An `InputError` raised meanwhile gains the file and line."""
    try:
        with path.open(encoding="utf-8-sig", newline="") as stream:
            top = list(islice(stream, TOP_ROWS))
            titles = "".join(line for line in top if re.search("file|scorer", line, re.IGNORECASE))[:200]
            delimiter = max(",;\t", key=titles.count)
            reader = csv.reader(chain(top, stream), delimiter=delimiter, skipinitialspace=True)
            try:
                yield ([_tidy(cell.strip(), delimiter) for cell in row] for row in reader if any(map(str.strip, row)))
            except (InputError, csv.Error) as error:
                raise InputError(f"{path}, line {reader.line_num}: {error}") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path}: the text is not UTF-8; save it as CSV UTF-8") from None


def number(cell: str, column: str) -> float:
    """NaN for a blank cell."""
    try:
        return float(cell or "nan")
    except ValueError:
        pass
    if re.fullmatch(r"-?[1-9]\d?,\d{3}", cell):
        raise InputError(f"in {column}, the comma of {cell} could mark decimals or thousands; save plain numbers")
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        raise InputError(f"{column} is {cell!r}, not a number; leave it blank if it is not labelled") from None


def _tidy(cell: str, delimiter: str) -> str:
    """Spreadsheets separate by semicolons just where the comma marks decimals."""
    return cell.replace(",", ".") if delimiter == ";" and re.fullmatch(r"-?\d+,\d+", cell) else cell


def inert(text: str, prefix: str = "'") -> str:
    return prefix + text if text.lstrip(" ").startswith(FORMULA_STARTS) else text


def as_typed(cell: str) -> str:
    """A title without its padding, or the mark that `inert` gave it."""
    cell = cell.strip()
    return cell[1:] if cell == inert(cell[1:]) != cell[1:] else cell

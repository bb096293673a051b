"""Tables as spreadsheets save them, and cells that a spreadsheet will not run."""

import csv
import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import TextIO
from zipfile import BadZipFile

from zoo.errors import InputError
from zoo.formats.text import composed, open_text

SUFFIXES = (".csv", ".tsv", ".xlsx")
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
TOP_ROWS = 8  # among which the titles are
TITLES = re.compile(r"\b(x0|scorer)\b", re.IGNORECASE)
BLANKS = ("", "na", "n/a", "#n/a", "null", "none")  # as R, spreadsheets and databases write nothing

Lines = Iterator[tuple[int, list[str]]]  # each with its number


@contextmanager
def sheet_rows(path: Path) -> Iterator[Iterator[list[str]]]:
    """The rows that are not blank, one at a time. An `InputError` raised meanwhile gains the file and line."""
    line = 0

    def rows(lines: Lines) -> Iterator[list[str]]:
        nonlocal line
        for line, cells in lines:  # noqa: B007
            if any(map(str.strip, cells)):
                yield cells

    with ExitStack() as stack:
        is_book = path.suffix.lower() == ".xlsx"
        lines = _from_book(path) if is_book else _from_text(stack.enter_context(open_text(path)))
        try:
            yield stack.enter_context(closing(rows(lines)))  # type: ignore[type-var]
        except (InputError, csv.Error) as error:
            raise InputError(f"{path}{f', line {line}' * bool(line)}: {error}") from None


def number(cell: str, column: str) -> float:
    """NaN for a blank cell."""
    try:
        return float(cell or "nan")
    except ValueError:
        cell = cell.strip().replace("−", "-")
    if cell.lower() in BLANKS:
        return float("nan")
    if re.fullmatch(r"-?[1-9]\d?,\d{3}", cell):
        raise InputError(f"in {column}, the comma of {cell} could mark decimals or thousands; save plain numbers")
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        raise InputError(f"{column} is {cell!r}, not a number; leave it blank if it is not labelled") from None


def inert(text: str, prefix: str = "'") -> str:
    return prefix + text if text.lstrip(" ").startswith(FORMULA_STARTS) else text


def as_typed(cell: str) -> str:
    """A title without its padding, or the mark that `inert` gave it."""
    cell = composed(cell.strip())
    return cell[1:] if cell == inert(cell[1:]) != cell[1:] else cell


def _from_text(stream: TextIO) -> Lines:
    """Cells keep their spaces, which a file's name may have, unless the titles show that all are padded."""
    top = list(islice(stream, 3 * TOP_ROWS))
    titles = next((line for line in top if TITLES.search(line)), "".join(top))[:200]
    delimiter = max(",;\t|", key=titles.count)
    padded = f"{delimiter} " in titles
    reader = csv.reader(chain(top, stream), delimiter=delimiter, skipinitialspace=padded)
    for cells in reader:
        if delimiter == ";":  # spreadsheets separate by semicolons just where the comma marks decimals
            cells = [cell.replace(",", ".") if re.fullmatch(r"-?\d+,\d+", cell.strip()) else cell for cell in cells]
        yield reader.line_num, [cell.strip() for cell in cells] if padded else cells


def _from_book(path: Path) -> Lines:
    """The one sheet that has labels' titles."""
    from openpyxl import load_workbook

    try:
        with warnings.catch_warnings(action="ignore"):  # of styles and extensions that it drops
            book = load_workbook(path, data_only=True)
    except (OSError, BadZipFile, KeyError, ValueError, SyntaxError) as error:
        raise InputError(f"not a workbook that can be read; save it as CSV UTF-8 ({error})") from None
    sheets = [sheet for sheet in book.worksheets if TITLES.search(str([*islice(sheet.values, 3 * TOP_ROWS)]))]
    if len(sheets) > 1:
        raise InputError(f"the sheets {', '.join(sheet.title for sheet in sheets)} all hold labels; keep one")
    yield from enumerate(map(_as_text, (sheets or book.worksheets)[0].values), 1)


def _as_text(values: Iterable[object]) -> list[str]:
    return ["" if value is None else str(value) for value in values]

"""Results as a file that names the visitor's pictures as they do."""

import csv
import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from space.files import link_in, offer
from zoo.formats.records import Record
from zoo.formats.table import open_table
from zoo.formats.writing import write_records

TABLE = "landmarks.csv"
OWN_COLUMN = "own_points"  # in each row, as a JSON list, the points that the visitor placed or accepted


def download(
    records: Sequence[Record], uploads: Mapping[str, str], form: str, own: Iterable[list[str]] | None = None
) -> str:
    """The CSV, or a zip of a bundle with the CSV in it, since no other format holds angles, scores and errors.

    Each record's file is a name, whose path is in `uploads`. `own` has the visitor's points for each row.
    """
    names = records[0].faces.names
    with TemporaryDirectory() as scratch:
        out = table = Path(scratch) / TABLE
        if form != "csv":
            (pictures := Path(scratch) / "pictures").mkdir()
            linked = link_in(pictures, uploads)
            out = Path(scratch) / f"landmarks-{form}"
            readable = [record._replace(file=linked[record.file]) for record in records if not record.error]
            write_records(readable, names, out, form, home=Path(out.name))
            table = out / TABLE
        write_records(records, names, table, "csv")
        if own is not None:
            _add_column(table, [OWN_COLUMN, *(json.dumps(points, ensure_ascii=False) for points in own)])
        return offer(out)


def _add_column(table: Path, cells: list[str]) -> None:
    with open_table(table, "r") as stream:
        rows = [[*row, cell] for row, cell in zip(csv.reader(stream), cells, strict=True)]
    with open_table(table, "w") as stream:
        csv.writer(stream).writerows(rows)

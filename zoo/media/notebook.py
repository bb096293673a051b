"""Faces as a notebook shows them: the picture, beside a table with a column for each face."""

from collections.abc import Iterator, Sequence
from html import escape

import numpy as np
from PIL import Image

from zoo.columns import ANGLES, BOX, point_columns
from zoo.media.drawing import data_uri
from zoo.visibility import VISIBLE

SIDE = 640  # of the picture, in pixels
MOST_FACES, MOST_POINTS = 6, 24  # in the table
DECIMALS = {"frame": 0, "time": 3, "track": 0, "box_score": 2, **dict.fromkeys(ANGLES, 1), "angle_score": 2}


def as_html(table: dict[str, np.ndarray], names: Sequence[str], drawn: Image.Image | None) -> str:
    """`table` holds each of the CSV's columns (N,)."""
    count = len(table["face"])
    notes = [f"{count or 'No'} face{'s' * (count != 1)}."]
    if count > MOST_FACES or (count and len(names) > MOST_POINTS):
        notes.append("The table is cut short; <code>to_pandas()</code> gives all of it.")
    if count and drawn is None:
        notes.append("The picture is not at hand; <code>draw(image)</code> shows it.")
    first = {title: cells[:MOST_FACES] for title, cells in table.items()}
    rows = "".join(
        f"<tr><th>{escape(title)}</th>{''.join(f'<td>{cell}</td>' for cell in cells)}</tr>"
        for title, cells in (_rows(first, names[:MOST_POINTS]) if count else ())
    )
    image = f'<img src="{data_uri(drawn)}" alt="The faces on their picture" style="max-width:100%">' if drawn else ""
    return (
        '<div style="display:flex;flex-wrap:wrap;gap:1em;align-items:flex-start">'
        f'{image}<div>{" ".join(notes)}<table style="white-space:nowrap">{rows}</table></div></div>'
    )


def _rows(table: dict[str, np.ndarray], names: Sequence[str]) -> Iterator[tuple[str, list[str]]]:
    yield from ((title, [escape(str(cell)) for cell in table[title]]) for title in ("face", "kind") if title in table)
    yield "box", [", ".join(f"{edge:.0f}" for edge in box) for box in zip(*map(table.get, BOX), strict=True)]
    for title, decimals in DECIMALS.items():
        if title in table and np.isfinite(table[title]).any():
            yield title, [f"{cell:.{decimals}f}" for cell in table[title]]
    for name in names:
        yield name, list(map(_point, *(table[title] for title in point_columns(name))))


def _point(x: float, y: float, score: float) -> str:
    if score == 0 or np.isnan(x + y):
        return "–"
    text = f"{x:.1f}, {y:.1f} ({score:.2f})"
    return text if score >= VISIBLE else f'<i style="opacity:0.6">hidden: {text}</i>'

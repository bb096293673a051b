"""Where a video is cut, and how the things in it look, both from a sketch of each frame."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, Self

import numpy as np
from PIL import Image

from zoo.media.frame import SKETCH, Frame, moment

CELLS, COARSE = 48, 3  # each way, in which two frames are compared; and so many make one, to tell a cut
NEW, FAINT = 1.5, 0.05  # in the frame's brightness: the novelty of a small head, and a cell's that is only noise
CUT, SUDDEN = 0.35, 4  # a cut's change, and how many times the change before it: a pan changes every frame alike
FLAT = 50  # a variance of grey levels, under which a frame shows nothing that could be cut
BLACK = 16  # added to levels before their ratios are taken, since the darkest are noise
MARKS = 8  # points of a head, between which its colours are taken


class Shot(NamedTuple):
    """A frame in its scene."""

    frame: Frame
    sketch: np.ndarray  # (SKETCH, SKETCH, 3)
    brightness: float
    cut: bool  # whether a new scene begins with it
    jump: bool  # whether it shows something that was nowhere near in the frame before, as in a time-lapse

    @property
    def moment(self) -> float:
        return moment(self.frame.index, self.frame.time)

    def looks(self, marks: Sequence[np.ndarray]) -> np.ndarray:
        """(N, 9): the dark, middle and light colours among each of N heads' points (K, 2).

        They are log ratios to the frame's brightness, so that they do not change with the exposure.
        """
        picked = np.reshape([some[np.arange(MARKS) * len(some) // MARKS] for some in marks], (-1, 1, MARKS, 2))
        between = (picked + picked.swapaxes(1, 2) + picked.mean(2, keepdims=True)).reshape(-1, MARKS**2, 2) / 3
        x, y = (between * SKETCH / self.frame.size).clip(0, SKETCH - 1).astype(int).transpose(2, 0, 1)
        quartiles = np.sort(self.sketch[y, x], 1)[:, np.arange(1, 4) * MARKS**2 // 4].reshape(-1, 9)
        return np.log((quartiles + float(BLACK)) / (self.brightness + BLACK))


def shots(frames: Iterable[Frame], first: int = 0) -> Iterator[Shot]:
    """From the frame numbered `first` on, with the same cuts as from the start."""
    waiting, before, changed = deque[Frame](maxlen=3), None, 0.0
    for frame in frames:
        waiting.append(frame)
        while waiting and frame.index >= first:
            sketch = (current := waiting.popleft()).sketch()
            cells = _Cells.of(sketch)
            change = 0.0 if before is None else cells.change(before)
            if current is frame:
                cut, jump = change > max(CUT, SUDDEN * changed), before is not None and cells.novelty(before) > NEW
                yield Shot(frame, np.asarray(sketch), cells.brightness, cut, jump)
            before, changed = cells, change


class _Cells(NamedTuple):
    """A frame's grey levels."""

    fine: np.ndarray  # (CELLS, CELLS), as shares of the brightness
    coarse: np.ndarray  # (M,), less their mean
    brightness: float

    @classmethod
    def of(cls, sketch: Image.Image) -> Self:
        grey = sketch.convert("L").reduce(SKETCH // CELLS)
        coarse = np.asarray(grey.reduce(COARSE), float).ravel()
        brightness = float(coarse.mean())
        return cls(np.asarray(grey, "f4") / (brightness + BLACK), coarse - brightness, brightness)

    def change(self, before: Self) -> float:
        """0 for the same picture, about 1 for an unrelated one. A change of exposure is none."""
        old, new, flat = before.coarse, self.coarse, FLAT * len(self.coarse)
        return float(1 - (old @ new + flat) / np.sqrt((old @ old + flat) * (new @ new + flat)))

    def novelty(self, before: Self) -> float:
        """The sum of what no motion by up to a cell explains."""
        lowest, highest = (_among_neighbours(before.fine, pick) for pick in (np.minimum, np.maximum))
        inner = self.fine[1:-1, 1:-1]
        return float(np.maximum(np.maximum(inner - highest, lowest - inner) - FAINT, 0).sum())


def _among_neighbours(cells: np.ndarray, pick: np.ufunc) -> np.ndarray:
    """(H, W) → (H - 2, W - 2)"""
    rows = pick(pick(cells[:-2], cells[1:-1]), cells[2:])
    return pick(pick(rows[:, :-2], rows[:, 1:-1]), rows[:, 2:])

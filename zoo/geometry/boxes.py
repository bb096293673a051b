"""Boxes, and the step between a crop's coordinates and the photo's.

Photo coordinates are pixels, with (0, 0) at the centre of the top-left pixel.
Crop coordinates run from -1 to 1 between a box's edges, as `grid_sample` has them.
"""

import numpy as np


def centres(boxes: np.ndarray) -> np.ndarray:
    """(..., 4) → (..., 2)"""
    return (boxes[..., :2] + boxes[..., 2:]) / 2


def sides(boxes: np.ndarray) -> np.ndarray:
    """(..., 4) → (...,), the longer side."""
    return (boxes[..., 2:] - boxes[..., :2]).max(-1)


def boxes_at(centre: np.ndarray, side: np.ndarray) -> np.ndarray:
    """(..., 2) and (...,) → squares (..., 4)"""
    return np.concatenate([centre - side[..., None] / 2, centre + side[..., None] / 2], -1)


def squares(boxes: np.ndarray, scale: float = 1.0) -> np.ndarray:
    """The square around each of `boxes` (..., 4), grown by `scale`."""
    return boxes_at(centres(boxes), sides(boxes) * scale)


def to_crop(points: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """Photo pixels (..., K, 2) → crop coordinates in the squares around `boxes` (..., 4)."""
    return (points - centres(boxes)[..., None, :]) / (sides(boxes)[..., None, None] / 2)


def to_photo(points: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """The inverse of `to_crop`."""
    return points * (sides(boxes)[..., None, None] / 2) + centres(boxes)[..., None, :]


def reach(points: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """How far `points` (K, 2) are from the centres of `boxes` (N, 4), with 1 at the square's edge: (N, K)."""
    return np.abs(to_crop(points, boxes)).max(-1)


def areas(boxes: np.ndarray) -> np.ndarray:
    """(..., 4) → (...,)"""
    return (boxes[..., 2:] - boxes[..., :2]).clip(0).prod(-1)


def intersections(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """(N, 4) and (M, 4) → the shared areas (N, M)."""
    low, high = np.maximum(a[:, None, :2], b[:, :2]), np.minimum(a[:, None, 2:], b[:, 2:])
    return areas(np.concatenate([low, high], -1))


def iou(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """(N, 4) and (M, 4) → intersection over union (N, M)."""
    shared = intersections(a, b)
    return shared / (areas(a)[:, None] + areas(b) - shared)

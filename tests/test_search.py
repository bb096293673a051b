"""The geometry of the search for heads, without a network."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from zoo.detection.candidates import Examined, clashes, distinct
from zoo.detection.pyramid import from_level, level, smallest_head, zooms
from zoo.detection.tiles import PYRAMID
from zoo.geometry.boxes import boxes_at, iou, sides

HEAD = np.array([[100.0, 100, 300, 300]])


@given(st.integers(32, 16_000), st.floats(0.3, 1), st.floats(0, 1))
def test_every_promised_head_has_a_known_size_on_some_level(width, shape, share):
    size = (width, round(width * shape))
    least = smallest_head(*size)
    head = least * (max(least, 1.4 * min(size)) / least) ** share
    assert any(14.99 < head / zoom < 75.01 for zoom in zooms(size, 15, 75))


@given(st.floats(0.7, 12), st.integers(60, 540), st.integers(60, 340))
def test_a_spot_on_a_level_leads_back_to_its_place(zoom, x, y):
    rows, columns = np.indices((400, 600))
    spot = 255 * np.exp(-((columns - x) ** 2 + (rows - y) ** 2) / 400)
    pixels = level(Image.fromarray(np.dstack([spot, 0 * spot, 0 * spot]).astype(np.uint8)), zoom, 16)
    weights = pixels[..., 0] * (pixels[..., 1] == 0)  # the padding is grey
    centre = (np.indices(weights.shape)[::-1] * weights).sum((1, 2)) / weights.sum()
    assert np.array(pixels.shape[:2]) % 16 == pytest.approx(0)
    assert from_level(centre, zoom) == pytest.approx([x, y], abs=0.6)


@given(st.integers(0, 10_000), st.integers(1, 40))
def test_each_box_is_kept_or_clashes_with_a_better_one_that_is(seed, count):
    rng = np.random.default_rng(seed)
    boxes, merits = boxes_at(rng.uniform(0, 200, (count, 2)), rng.uniform(10, 120, count)), rng.random(count)
    kept, scores = distinct(boxes, merits, merits)
    assert np.array_equal(clashes(kept, kept), np.eye(len(kept), dtype=bool))
    assert (clashes(boxes, kept) & (scores >= merits[:, None])).any(1).all()
    assert (np.diff(sides(kept)) <= 0).all()


def looks_at(candidates):
    """What is looked at, by a judge that knows where `HEAD` is but scores it only as well as it was framed."""
    seen = []

    def look(boxes):
        seen.extend(boxes.tolist())
        fits = iou(boxes, HEAD)
        return np.where(fits > 0.2, HEAD, boxes), fits[:, 0]

    return seen, Examined().and_then(np.array(candidates, float), look).scores.max()


def test_an_obvious_head_saves_the_looks_at_its_parts_but_not_at_its_neighbours():
    head, eye, neighbour = [102, 100, 302, 300], [140, 150, 180, 190], [320, 100, 420, 200]
    assert looks_at([head, eye, neighbour])[0] == [head, neighbour]


def test_a_badly_framed_head_gets_a_second_look():
    seen, best = looks_at([[40, 40, 380, 380]])
    assert (len(seen), best) == (2, 1)


@given(st.integers(32, 16_000), st.floats(0.3, 1), st.floats(0, 1))
def test_a_small_finders_levels_cover_the_photo_and_every_promised_head(width, shape, share):
    size = (width, round(width * shape))
    least, tiles = smallest_head(*size), PYRAMID.tiles(size)
    head = least * (max(least, 1.4 * min(size)) / least) ** share
    assert any(14.99 < head / tile.pitch * PYRAMID.patch < 104.01 and head <= tile.largest + 0.01 for tile in tiles)
    for tile in tiles:
        assert (tile.box[:2] < -0.49).all()
        assert (tile.box[2:] > np.array(size) - 0.51).all()
        assert not (tile.patches % 2).any()

"""Turned views and their votes, the tiles of a search, and night pictures."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from tests.photos import CAT
from zoo.detection.pyramid import smallest_head
from zoo.detection.sightings import Sighting, vote
from zoo.detection.tiles import LONGEST, MOST, SMALLEST, tiles
from zoo.faces import side_partners
from zoo.geometry.rotations import to_matrices
from zoo.geometry.windows import Window, resampled, wrapped
from zoo.media.exposure import brightened
from zoo.models.faces_scheme import MIRRORED, NAMES

windows = st.builds(
    Window, st.floats(80, 120), st.floats(80, 120), st.floats(60, 150), st.floats(-180, 180), st.booleans()
)


@given(windows)
def test_a_spot_is_cut_where_the_window_says(window):
    y, x = np.mgrid[:200, :200]
    spot = 255 * np.exp(-((x - 103) ** 2 + (y - 96) ** 2) / 18)
    cut = window.cut(Image.fromarray(spot.astype(np.uint8)).convert("RGB"), 64)[..., 2].astype(float)
    weights = np.where(cut > 125, cut - 125, 0)
    place = (2 * (np.mgrid[:64, :64][::-1] * weights).sum((1, 2)) / max(1, weights.sum()) + 1) / 64 - 1
    if np.abs(window.to_view(np.array([103, 96]))).max() < 0.85:
        assert window.to_photo(place) == pytest.approx([103, 96], abs=0.8)
    assert window.to_view(window.to_photo(place)) == pytest.approx(place)


@given(windows, st.floats(-180, 180))
def test_a_roll_in_the_view_is_that_of_the_eyes_there(window, roll):
    eyes = window.to_view(Window(100, 100, 40, roll).to_photo(np.array([[-1, 0], [1, 0]])))
    across = eyes[0] - eyes[1] if window.mirrored else eyes[1] - eyes[0]  # a mirror swaps their names
    assert abs(wrapped(np.degrees(np.arctan2(across[1], across[0])) - window.roll_in_view(roll))) < 1e-6


@given(st.floats(-0.87, 0.87), st.floats(-0.87, 0.87))
def test_resampling_a_map_of_places_gives_the_place(x, y):
    places = (2 * np.mgrid[:8, :8][::-1].transpose(1, 2, 0) + 1) / 8 - 1
    assert resampled(places, np.array([[x, y]]))[0] == pytest.approx([x, y], abs=1e-6)


@given(st.integers(1, 12_000), st.integers(1, 12_000), st.floats(0, 1), st.floats(0, 1))
def test_every_place_is_in_a_tile_that_shows_the_smallest_head(width, height, x, y):
    place, found = np.array([x * (width - 1), y * (height - 1)]), tiles((width, height))
    holding = [tile for tile in found if (tile.box[:2] <= place + 1e-6).all() and (place <= tile.box[2:] + 1e-6).all()]
    assert holding[0] is found[0]
    assert min(tile.pitch for tile in holding) < 1.15 * smallest_head(width, height) / SMALLEST
    assert all(tile.patches.prod() <= 1.1 * MOST and tile.patches.max() <= LONGEST for tile in found)


def test_views_outvote_a_stray_point_and_lower_its_score():
    def sighting(nose, scores):
        points = np.array([[30.0, 30], nose, [0, 0]])
        return Sighting(None, np.array([0, 0, 100, 100]), 0, 1, points, np.array(scores), None, None, None)

    voted = vote(
        [sighting([90, 90], [0.9, 0.9, 0]), sighting([50, 60], [0.9, 0.6, 1]), sighting([52, 60], [0.9, 0.6, 1])]
    )
    assert voted.points[:2] == pytest.approx(np.array([[30, 30], [51, 60]]), abs=0.05)
    assert voted.scores == pytest.approx([0.9, 0.4, 0], abs=0.01)


def test_a_mirror_swaps_left_and_right():
    assert list(MIRRORED) == [side_partners(NAMES).get(index, index) for index in range(len(NAMES))]


def test_only_a_dark_picture_is_brightened():
    photo = CAT.image
    assert brightened(photo) is photo
    assert np.mean(brightened(photo.point(lambda value: value * 0.15))) == pytest.approx(np.mean(photo), rel=0.15)
    (spotlit := Image.new("RGB", (1920, 1080))).paste(photo.resize((90, 70)), (700, 300))
    assert brightened(spotlit) is spotlit
    assert np.max(brightened(Image.new("RGB", (5, 5)))) == 0


@given(st.floats(-180, 180), st.booleans(), st.lists(st.floats(-80, 80), min_size=3, max_size=3))
def test_a_rotation_in_a_view_shows_the_nose_where_the_view_does(roll, mirrored, angles):
    window, rotation = Window(0, 0, 2, roll, mirrored), to_matrices(np.array(angles))
    seen = window.rotation_in_view(rotation)
    assert seen[:2, 2] == pytest.approx(window.to_view(rotation[:2, 2]))
    assert np.linalg.det(seen) == pytest.approx(1)
    assert window.rotation_in_photo(seen) == pytest.approx(rotation)

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageColor

import zoo
from zoo.media.drawing import AXES, colour
from zoo.media.lettering import _spread

BOX, FACE, NAMES = [60, 20, 260, 220], [[120, 90], [200, 90], [160, 150]], ["right_eye", "left_eye", "nose"]
SKY = ImageColor.getrgb("skyblue")


def places(picture, shade):
    """(P, 2): x and y of the pixels of one colour."""
    return np.argwhere((np.asarray(picture) == shade).all(2))[:, ::-1]


def test_drawing_marks_a_copy(blank):
    drawn = zoo.Faces([BOX], [[[90, 80], [np.nan, np.nan]]], ["a", "b"]).draw(blank)
    assert places(drawn, colour(0)).mean(0) == pytest.approx([90, 80], abs=0.3)
    assert (drawn.size, len(blank.getcolors())) == (blank.size, 1)


@pytest.mark.parametrize("side", [20, 200, 700])
def test_a_hidden_point_is_a_ring_and_an_absent_one_is_not_drawn(side):
    faces = zoo.Faces([[0, 0, side, side]], [[[50, 80], [100, 80], [150, 80]]], NAMES, [[0.3, 0.29, 0]])
    drawn = faces.draw(Image.new("RGB", (800, 800), SKY))
    assert [drawn.getpixel((x, 80)) for x in (50, 75, 100)] == [colour(0), SKY, SKY]  # nor is it joined
    assert [len(drawn.crop((x - 20, 60, x + 20, 100)).getcolors(1600)) > 1 for x in (100, 150)] == [True, False]


def test_marks_grow_with_the_head_and_follow_a_crop(blank):
    faces = zoo.Faces([[100, 100, 140, 140]], [[[110, 130]]], ["nose"])
    small, large = (places(faces.draw(blank, crop=True, scale=scale), colour(0)) for scale in (8, 16))
    assert len(large) / len(small) == pytest.approx(4, rel=0.35)
    assert (large.mean(0) + 0.5) / 16 - 0.5 == pytest.approx([110 - 80, 130 - 88], abs=0.1)


def test_the_skeleton_is_joined_unless_that_is_turned_off(blank):
    faces = zoo.Faces([BOX], [FACE], NAMES)
    assert [faces.draw(blank, lines=lines).getpixel((160, 90)) != SKY for lines in (True, False)] == [True, False]
    faces.skeleton = [(0, 2)]
    assert [faces.draw(blank).getpixel(place) != SKY for place in ((160, 90), (140, 120))] == [False, True]


@given(st.tuples(*[st.floats(-180, 180)] * 3), st.integers(0, 100))
def test_axes_keep_off_the_points(angles, seed):
    points = np.random.default_rng(seed).uniform(10, 90, (1, 3, 2))
    faces, photo = zoo.Faces([[0, 0, 100, 100]], points, NAMES, angles=[angles]), Image.new("RGB", (100, 100), SKY)
    with_axes, without = (np.asarray(faces.draw(photo, axes=axes)) for axes in (True, False))
    changed = np.argwhere((with_axes != without).any(2))[:, ::-1]
    assert np.linalg.norm(changed[:, None] - points[0], axis=2).min() > 2


def test_names_stand_beside_the_head_and_the_legend_beside_the_picture():
    faces = zoo.Faces([np.add(BOX, 100)], [np.add(FACE, 100)], NAMES, [[1, 1, 0]], angles=[[0, 0, 0]])
    photo = Image.new("RGB", (520, 400), SKY)
    plain, named, keyed = (faces.draw(photo, **options) for options in ({}, {"names": True}, {"legend": True}))
    for beside in ((0, 170, 150, 210), (370, 170, 520, 210)):
        assert len(plain.crop(beside).getcolors()) == 1 < len(named.crop(beside).getcolors(9999))
    assert keyed.crop((0, 0, 520, 400)) == plain
    key = keyed.crop((520, 0, *keyed.size))
    shades = (colour(0), colour(1), colour(2), ImageColor.getrgb(AXES[0]))
    assert [(np.abs(np.asarray(key, int) - shade).max(2) < 30).any() for shade in shades] == [True, True, False, True]


@given(st.lists(st.floats(-100, 500), min_size=1, max_size=20))
def test_names_never_overlap_or_leave_the_picture(heights):
    spread = _spread(np.sort(heights), 15, 300)
    assert (np.diff([-7.5, *spread, 307.5]) > 14.99).all()


def test_what_lies_far_off_the_picture_does_no_harm(blank):
    boxes, points = [[-9e6, -9e6, 9e6, 9e6], [900, 900, 901, 901]], [[[1e30, 5], [5, 5]], [[900, 900], [np.inf, 0]]]
    faces = zoo.Faces(boxes, points, NAMES[:2], angles=[[0, 0, 0], [np.nan] * 3], tracks=[0, 1])
    assert faces.draw(blank, names=True, crop=True).size == faces[:0].draw(blank, crop=True, legend=True).size
    for options, cause in (({"scale": 0}, "above 0"), ({"scale": 1e3}, "limit"), ({"font": "none.ttf"}, "not a font")):
        with pytest.raises(zoo.InputError, match=cause):
            faces.draw(blank, **options)

import json
import shutil

import numpy as np
import pytest
from PIL import Image, ImageOps

import zoo
from tests.photos import CAT, PERSON, gaps
from zoo.geometry.boxes import to_crop
from zoo.registry import SHIPPED


def cells(photo, size):
    """The rows and columns of the photo's points in a map over its box."""
    x, y = ((to_crop(photo.points, photo.box) + 1) / 2 * size).astype(int).T
    return y, x


@pytest.fixture(scope="module")
def couple():
    canvas = Image.new("RGB", (1100, 600), "grey")
    canvas.paste(PERSON.image, (0, 0))
    canvas.paste(CAT.image, (600, 200))
    return canvas


@pytest.mark.parametrize("name", ["dife-all", "dife-human-cat"])
@pytest.mark.parametrize(("source", "target"), [(PERSON, CAT), (CAT, PERSON)], ids=["to-cat", "to-person"])
def test_points_cross_species(name, source, target):
    model = zoo.from_pretrained(name)
    for boxes in ((None, None), (source.box, target.box)):
        errors = gaps(model.transfer(source.path, source.points, target.path, *boxes).points[0], target.points)
        assert errors[:2].max() < 0.04 * target.side
        assert errors[2:].max() < 0.1 * target.side


def test_with_mirror_transfer_mirrored_photos_give_the_mirrored_points(tmp_path, blank):
    def mirrored(values, photo):
        points = np.reshape(values, (-1, 2))
        return np.c_[photo.image.width - 1 - points[:, 0], points[:, 1]]

    def lopsidedness(model):
        plain = model.transfer(PERSON.image, PERSON.points, CAT.image, PERSON.box, CAT.box).points[0]
        assert gaps(plain, CAT.points)[:2].max() < 0.04 * CAT.side
        boxes = [np.sort(mirrored(photo.box, photo), 0).flatten() for photo in (PERSON, CAT)]
        source, target = ImageOps.mirror(PERSON.image), ImageOps.mirror(CAT.image)
        other = model.transfer(source, mirrored(PERSON.points, PERSON), target, *boxes).points[0]
        return gaps(mirrored(other, CAT), plain).mean() / CAT.side

    config = shutil.copytree(SHIPPED / "dife-all", tmp_path / "model") / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"mirror_transfer": True}))
    single, both = (zoo.from_pretrained(name, precision="float32") for name in ("dife-all", config.parent))
    assert lopsidedness(both) < 0.001 < lopsidedness(single)
    assert np.array_equal(both.embed(CAT.image, [CAT.box]), single.embed(CAT.image, [CAT.box]))
    assert both.similarity(CAT.image, CAT.points, CAT.image, CAT.box, CAT.box).max() == pytest.approx(1, abs=0.03)
    assert len(both.transfer(CAT.image, CAT.points, blank, CAT.box)) == 0


def test_each_point_comes_from_its_own_head_and_reaches_every_head(model, couple):
    faces = model.transfer(couple, [PERSON.points[0], CAT.points[1] + [600, 200]], couple)
    assert len(faces) == 2
    assert gaps(faces.points[0], CAT.points[:2] + np.array([600, 200])).max() < 0.04 * CAT.side
    assert gaps(faces.points[1], PERSON.points[:2]).max() < 0.04 * PERSON.side


def test_a_point_just_outside_its_box_still_moves(model):
    faces = model.transfer(PERSON.path, PERSON.points[3:], PERSON.path, [170, 30, 280, 140], PERSON.box)
    assert gaps(faces.points[0], PERSON.points[3:]).max() < 0.04 * PERSON.side


def test_a_target_without_a_face_is_empty(model, blank):
    assert model.transfer(PERSON.path, PERSON.points, blank).points.shape == (0, 4, 2)


@pytest.mark.parametrize(
    ("points", "cause"), [([[np.nan, 3]], "NaN"), ([], "give 1 to"), ([3, 4], "shape"), ([[500, 500]], "not on a head")]
)
def test_bad_queries(model, points, cause):
    with pytest.raises(zoo.InputError, match=cause):
        model.transfer(PERSON.path, points, CAT.path)


def test_a_source_without_a_face_says_what_to_do(model, blank):
    with pytest.raises(zoo.InputError, match="source_box"):
        model.transfer(blank, [[5, 5]], CAT.path)


def test_the_finder_names_a_model_that_can(finder):
    for call in (lambda: finder.embed(CAT.path), lambda: finder.transfer(CAT.path, [[5, 5]], CAT.path)):
        with pytest.raises(zoo.InputError, match="faces-large"):
            call()


def test_parts_and_colours_agree_across_species(model):
    embedding = np.concatenate([model.embed(photo.path, [photo.box]) for photo in (PERSON, CAT)])
    assert np.linalg.norm(embedding, axis=1) == pytest.approx(1, abs=1e-4)
    person, cat = (cells(photo, embedding.shape[-1]) for photo in (PERSON, CAT))
    parts, colours = model.parts(embedding), model.colours(embedding).astype(float)
    assert parts[0][person][:2].tolist() == parts[1][cat][:2].tolist()  # the eyes
    downwards = [  # just beside the midline, along which the left and right parts meet
        list(dict.fromkeys(face[rows[1] : rows[3] + 3, (columns[0] + 2 * columns[2]) // 3].tolist()))
        for face, (rows, columns) in zip(parts, (person, cat), strict=True)
    ]
    assert downwards[0] == downwards[1]  # from the bridge of the nose to the chin
    assert len({*downwards[0], parts[0][person][0]} - {-1}) == 4
    assert gaps(colours[0][person][:3, None], colours[1][cat][:3]).argmin(1).tolist() == [0, 1, 2]


def test_similarity_peaks_at_the_match(model):
    maps = model.similarity(PERSON.path, PERSON.points[:2], CAT.path, PERSON.box, CAT.box)[0]
    peaks = np.unravel_index(maps.reshape(2, -1).argmax(1), maps.shape[1:])
    assert np.abs(np.array(peaks) - np.array(cells(CAT, maps.shape[-1]))[:, :2]).max() <= 1

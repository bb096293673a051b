"""`fit` of the `faces` models."""

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageOps

import zoo
from tests.photos import CAT, PERSON, gaps
from zoo.fitting.finder import BODIES
from zoo.fitting.reader import Schedule
from zoo.fitting.teaching import Effort
from zoo.geometry.boxes import iou
from zoo.geometry.windows import Window
from zoo.visibility import OCCLUDED, VISIBLE

# Points that no shipped model names, on the person. The collar is well below her head's box.
OWN = {"corner_a": (201, 139), "corner_b": (246, 141), "left_nostril": (233, 128), "collar": (198, 251)}
MINE = PERSON._replace(anchors=OWN)
BEETLE = {"head": (0, -0.8), "left_spot": (0.3, -0.2), "right_spot": (-0.3, -0.2), "tail": (0, 0.8)}


@pytest.fixture(scope="module")
def fitted(large):
    """On a photo with two heads, of which one has labels."""
    both = Image.new("RGB", (PERSON.image.width + CAT.image.width, PERSON.image.height))
    both.paste(PERSON.image)
    both.paste(CAT.image, (PERSON.image.width, 0))
    faces = zoo.Faces([MINE.box], [MINE.points], list(OWN), skeleton=[(0, 1)])
    return large.fit([(both, faces)], effort=Effort(8, Schedule(60)))


def test_one_face_teaches_points_on_it_and_beyond_its_box(fitted):
    image, _, points = MINE.moved(20, 0.8)
    faces = fitted.annotate(image)
    assert (faces.names, faces.skeleton, faces.kinds.tolist()) == (list(OWN), ((0, 1),), ["person"])
    assert gaps(faces.points[0], points).max() < 0.06 * 0.8 * MINE.side
    assert faces.scores.min() > VISIBLE


def test_a_point_without_a_partner_stays_on_its_side(fitted):
    assert fitted.scheme.mirror[:3] == (1, 0, -1)
    (face,) = fitted.annotate(ImageOps.mirror(PERSON.image))
    assert face["left_nostril"][0, 0] > face.points[0, :2, 0].mean() + 2


def test_it_keeps_what_its_base_gives_on_heads_that_it_was_not_taught(fitted, large):
    ours, theirs = fitted.annotate(CAT.path), large.annotate(CAT.path)
    assert iou(ours.boxes, theirs.boxes).tolist() == [[pytest.approx(1, abs=0.5)]]
    assert ours.kinds.tolist() == ["mammal"]
    assert fitted.base.fingerprint() == large.fingerprint()
    assert (ours.angles is None) == (theirs.angles is None)
    assert ours.angles is None or ours.angles == pytest.approx(theirs.angles, abs=6)
    assert fitted.embed(CAT.path, [CAT.box]) == pytest.approx(large.embed(CAT.path, [CAT.box]), abs=1e-4)


def test_its_folder_is_whole_and_needs_no_export(fitted, tmp_path, monkeypatch):
    monkeypatch.setattr("zoo.runtime.export.export", None)
    fitted.save_pretrained(tmp_path)
    loaded = zoo.from_pretrained(tmp_path, device="cpu")
    before, after = (model.annotate(PERSON.path, [PERSON.box]) for model in (fitted, loaded))
    assert after.points == pytest.approx(before.points, abs=0.05)
    assert "on 1 labelled head." in loaded.card
    assert "Label more" in str(loaded.report)


def test_a_ready_made_scheme_is_corrected_and_extended_by_one_face(large):
    dense = zoo.from_pretrained("faces-human68", device="cpu")
    known = dense.annotate(PERSON.path, [PERSON.box])
    eyes = known.points[0, 36:48].reshape(2, 6, 2).mean(1)
    assert gaps(eyes, PERSON.points[:2]).max() < 0.02 * PERSON.side
    assert {(0, 1), (41, 36)} < set(known.skeleton)
    names, points = ["forehead", "p54", "p48", "p8"], np.array([(226, 75), *known.points[0, [54, 48, 8]]])
    model = dense.fit([(PERSON.path, zoo.Faces([PERSON.box], [points], names))], effort=Effort(3, Schedule(20)))
    assert model.config.decoder == dense.config.decoder
    image, box, moved = PERSON._replace(anchors=dict(zip(names, points, strict=True))).moved(-15, 0.7)
    assert gaps(model.annotate(image, [box]).points[0], moved).max() < 0.04 * 0.7 * PERSON.side


def beetle(seed):
    """Seen from above, anywhere and at any roll, beside a stone. Every other one has lost its tail."""
    rng, image = np.random.default_rng(seed), Image.new("RGB", (240, 200), (190, 180, 150))
    window, pen = Window(*rng.uniform(70, 130, 2), 100, rng.uniform(-180, 180)), ImageDraw.Draw(image)
    points, turn = window.to_photo(np.array(list(BEETLE.values()))), np.linspace(0, 2 * np.pi, 40)
    pen.circle((215, rng.uniform(20, 180)), 14, "grey")
    pen.polygon(window.to_photo(np.c_[0.5 * np.cos(turn), 0.75 * np.sin(turn)]).ravel().tolist(), (40, 30, 20))
    for point, radius, colour in zip(
        points[: 4 - seed % 2], (11, 5, 5, 7), ("red", "white", "white", "blue"), strict=False
    ):
        pen.circle(point.tolist(), radius, colour)
    points[3] += np.nan if seed % 2 else 0
    return image, zoo.Faces([[0, 0, 240, 200]], [points], list(BEETLE), [[1, 1, 1, OCCLUDED if seed % 2 else 1]])


def test_it_learns_to_find_what_is_no_head_and_what_is_hidden(large, monkeypatch):
    monkeypatch.setattr("zoo.fitting.subjects.PROBES", 2)
    monkeypatch.setattr("zoo.fitting.finder.BODIES", BODIES._replace(pictures=24, steps=70))
    model = large.fit(map(beetle, range(6)), effort=Effort(7, Schedule(250)))
    assert not model.report.is_head
    assert max(error.pixels for error in model.report.errors.values()) < 8
    for image, labels in map(beetle, range(6, 10)):
        (face,) = model.annotate(image)
        assert (face.kinds, face.angles) == (None, None)
        assert np.nanmax(gaps(face.points[0], labels.points[0])) < 7
        assert (face.scores >= VISIBLE).tolist() == (labels.scores >= VISIBLE).tolist()
    assert len(model.annotate(Image.new("RGB", (240, 200), (190, 180, 150)))) == 0

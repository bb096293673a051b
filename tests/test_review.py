"""The loop around `fit`: which pictures are offered, what corrections say, and what looks wrong in them."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import zoo
from tests.photos import CAT, PERSON
from zoo.detection.sightings import Sighting
from zoo.detection.spotter import Spotter
from zoo.faces import numbered
from zoo.fitting.labels import read_labelled
from zoo.fitting.report import doubts
from zoo.fitting.subjects import head_scenes
from zoo.formats import table
from zoo.formats.reading import read_records
from zoo.formats.records import Record, no_faces
from zoo.formats.writing import write_records
from zoo.geometry.templates import Template
from zoo.geometry.windows import Window, wrapped
from zoo.jobs.review import clear_sample, most_doubtful, sureness
from zoo.models.faces_scheme import Scheme
from zoo.store.parts import joined, packed, part
from zoo.visibility import OCCLUDED

NAMES = ["snout", "left_ear", "right_ear", "tail"]
MOUSE = np.array([[0, -0.8], [-0.15, -0.6], [0.15, -0.6], [0, 0.8]])


def mouse(roll=0.0, score=0.9):
    return zoo.Faces([[0, 0, 100, 100]], [Window(50, 50, 100, roll).to_photo(MOUSE)], NAMES, [[score] * 4])


@pytest.mark.parametrize("choose", [clear_sample, most_doubtful])
@pytest.mark.parametrize(("found", "empty"), [(50, 3), (2, 7), (0, 9)])
def test_pictures_without_a_head_are_offered_too(choose, found, empty):
    records = [Record(f"{index}.jpg", mouse() if index < found else no_faces(NAMES)) for index in range(100)]
    chosen = choose([*records, Record("broken.jpg", no_faces(NAMES), error="cut off")], 9)
    missed = [int(record.file[:-4]) for record in chosen if not record.faces]
    assert (len(chosen), len(missed)) == (9, empty)
    assert np.ptp(missed) > 20


@pytest.mark.parametrize("choose", [clear_sample, most_doubtful])
def test_a_rare_pose_is_offered_before_more_of_the_same(choose):
    records = [Record(f"{index}.jpg", mouse(90 * (index == 7))) for index in range(15)]
    assert "7.jpg" in [record.file for record in choose(records, 3)]


@pytest.mark.parametrize(
    ("angles", "hidden", "kinds", "excused"),
    [
        ([70, 0, 0], 4, ["mammal"], True),
        ([0, 70, 90], 4, ["mammal"], True),  # the same view, in a photo on its side
        ([-40, 0, 0], 3, ["mammal"], True),
        ([np.nan] * 3, 4, ["mammal"], True),
        ([3, 40, 0], 1, ["mammal"], False),
        ([90, 0, 0], 6, ["mammal"], False),
        ([70, 0, 0], 4, None, False),  # a model that does not know what is hidden
    ],
)
def test_numbered_points_that_a_turn_hides_are_no_cause_for_doubt(tmp_path, angles, hidden, kinds, excused):
    scores = [0.02] * hidden + [0.9] * (10 - hidden)
    faces = zoo.Faces([[0, 0, 9, 9]], np.ones((1, 10, 2)), numbered(10), [scores], [angles], kinds=kinds)
    table.write([Record("a.jpg", faces)], faces.names, tmp_path / "a.csv")
    for same in (faces, next(table.read(tmp_path / "a.csv")).faces):
        assert sureness(same) == pytest.approx([0.9 if excused else (np.mean(scores) + 0.02) / 2])


def test_an_offered_frame_without_a_head_is_exported(tmp_path):
    CAT.image.save(tmp_path / "clip.gif", save_all=True, append_images=[CAT.image.rotate(9)], duration=3000)
    records = [Record(str(tmp_path / "clip.gif"), no_faces(NAMES), frame, 3.0 * frame) for frame in range(2)]
    write_records(clear_sample(records, 2), NAMES, tmp_path / "out", "deeplabcut")
    assert [len(record.faces) for record in read_records(tmp_path / "out")] == [0, 0]


def test_a_head_is_added_to_a_table_without_a_box(tmp_path):
    (tmp_path / "a.csv").write_text(f"file,status,x0,y0,x1,y1,a_x,a_y,b_x,b_y\n{CAT.path},no_face,,,,,10,20,30,20\n")
    _, (photo,) = read_labelled(tmp_path / "a.csv")
    assert photo.faces.points.tolist() == [[[10, 20], [30, 20]]]


def test_an_image_folder_hides_points_that_have_no_place(tmp_path):
    CAT.image.save(tmp_path / "a.jpg")
    rows = [
        '"anchors": {"a": [1, 2], "b": [3, 4]}',
        '"anchors": {"a": [5, 6]}, "hidden": ["b"]',
        '"anchors": {"a": [7, 8]}',
    ]
    (tmp_path / "metadata.jsonl").write_text("".join(f'{{"file_name": "a.jpg", {row}}}\n' for row in rows))
    assert read_labelled(tmp_path)[1][0].faces.scores[:, 1].tolist() == [1, OCCLUDED, 0]


class Scripted(Spotter):
    """Finds a sure head at the left of every photo, another in the middle, and an unsure one at the right."""

    def __call__(self, image):
        return [self.at(x, score) for x, score in ((50, 0.95), (150, 0.95), (250, 0.6))[: image.width // 100]]

    def follow(self, image, candidate):
        return self.at(candidate.box[::2].mean(), 0.9)

    def at(self, x, score):
        box, sure = np.array([x - 40, 10, x + 40, 90]), np.ones(11)
        return Sighting(Window.around(box, 1.2), box, 0.0, 1.0, np.zeros((11, 2)), sure, sure, sure, sure, score)


@pytest.mark.parametrize(
    ("width", "labelled", "others", "missed", "removed"),
    [(300, [50], 0, [], []), (300, [50], 9, [], [250]), (200, [], 9, [], [50, 150]), (150, [50, 125], 0, [125], [])],
    ids=["points added to one head", "an unsure head removed", "all removed", "a head added"],
)
def test_corrections_add_and_remove_heads(width, labelled, others, missed, removed):
    def photo(width, places):
        boxes, points = [[x - 40, 10, x + 40, 90] for x in places], [[[x, 50]] for x in places]
        return PERSON.image.resize((width, 100)), zoo.Faces(boxes, points, ["nose"])

    _, photos = read_labelled([photo(width, labelled), *[photo(100, [50])] * others])
    (scene,) = [s for s in head_scenes(photos, Scripted(None, None, 224, 0.5), True) if s.photo.name == "image 0"]
    assert [subject.points[0, 0] for subject in scene.subjects if subject.missed] == missed
    assert [head.window.x for head in scene.removed] == removed


def test_swapped_and_misplaced_labels_are_named():
    guesses = np.tile(MOUSE / 2, (10, 1, 1))
    labels = guesses + np.random.default_rng(0).normal(0, 0.015, guesses.shape)
    labels[2], labels[5, 3], labels[7, 0] = labels[2, [0, 2, 1, 3]], (0.3, 0.1), np.nan
    found = doubts("abcdefghij", labels, guesses, np.ones((10, 4)), Scheme(tuple(NAMES), (0, 2, 1, 3), 1.2))
    assert list(map(str, found)) == ["c: left_ear, right_ear may be on the wrong side", "f: tail may be misplaced"]


@given(st.floats(-180, 180), st.floats(20, 500), st.sampled_from([None, 0, 1]), st.booleans())
def test_a_layout_frames_its_subject_at_any_roll_and_in_a_mirror(roll, side, missing, mirrored):
    seen = np.array([Window(x, 9, 50 + x, 40 * x).to_photo(MOUSE) for x in range(3)])
    template = Template.of(seen).symmetric([0, 2, 1, 3])
    points = Window(300, 200, side, roll, mirrored).to_photo(MOUSE)[[0, 2, 1, 3] if mirrored else slice(None)]
    points[[] if missing is None else missing] = np.nan
    box, found = template.frame(points, np.ones(4), 1)
    assert wrapped(found - roll) == pytest.approx(0, abs=1e-3)
    assert np.nanmax(np.abs(Window.around(box, 1, found).to_view(points) - template.points)) < 1e-3


def test_a_body_that_is_seen_from_either_side_is_not_turned():
    horse = np.array([[0, 0], [30, 30], [30, 90], [90, 90], [90, 30.0]])
    assert not Template.of(np.array([horse, horse * (-1, 1)] * 3)).turns


def test_packed_kernels_take_half_the_space_and_come_back():
    kernel = (
        np.random.default_rng(0).normal(size=(16, 64, 3, 3)) * np.logspace(-3, 1, 16)[:, None, None, None]
    ).astype("f2")
    weights = packed(joined({"base": {"kernel": kernel, "bias": np.ones(16, "f4")}}))
    back = part(weights, "base")
    assert (weights["base.kernel"].nbytes, list(back)) == (kernel.nbytes / 2, ["kernel", "bias"])
    assert (np.abs(back["kernel"] - kernel).max((1, 2, 3)) < np.abs(kernel).max((1, 2, 3)) / 200).all()

import csv
import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import zoo
from zoo.formats.columns import COLUMNS
from zoo.formats.records import Record, no_faces
from zoo.formats.sheets import FORMULA_STARTS
from zoo.formats.table import TableWriter
from zoo.media.drawing import colour

BOX = [10, 10, 200, 200]


def test_no_faces():
    faces = zoo.Faces([], [], ["nose"])
    assert (len(faces), faces.boxes.shape, faces.points.shape, faces.scores.shape) == (0, (0, 4), (0, 1, 2), (0, 1))
    assert faces.angles is None


def test_lists_become_arrays_and_unlabelled_points_score_nothing():
    faces = zoo.Faces([BOX, [0, 0, 5, 5]], [[[1, 2]], [[np.nan, np.nan]]], ["nose"])
    assert faces.scores.tolist() == [[1], [0]]
    assert faces[1].boxes.tolist() == faces[faces.scores[:, 0] == 0].boxes.tolist() == [[0, 0, 5, 5]]
    assert [len(face) for face in faces] == [1, 1]


@pytest.mark.parametrize(
    ("boxes", "points", "names", "cause"),
    [
        (BOX, [[[1, 2]]], ["a"], r"boxes must have shape \(N, 4\)"),
        ([[5, 5, 5, 9]], [[[1, 2]]], ["a"], "no area"),
        ([[0, 0, np.nan, 9]], [[[1, 2]]], ["a"], "NaN"),
        ([BOX], [[[1, 2]]], ["a", "b"], "points must have shape"),
        ([BOX], [[[1, 2], [3]]], ["a", "b"], "points must be numbers"),
        ([BOX], [[[1, 2], [3, 4]]], ["a", "a"], "must differ"),
    ],
)
def test_bad_fields_name_the_cause(boxes, points, names, cause):
    with pytest.raises(zoo.InputError, match=cause):
        zoo.Faces(boxes, points, names)


def test_a_name_gives_that_point_of_every_face():
    faces = zoo.Faces([BOX] * 2, [[[1, 2], [3, 4]], [[5, 6], [7, 8]]], ["chin", "nose"])
    assert faces["nose"].tolist() == [[3, 4], [7, 8]]
    assert faces[:0]["nose"].shape == (0, 2)
    with pytest.raises(zoo.InputError, match="no point is named 'beak'; these faces have chin, nose"):
        faces["beak"]


def test_a_hidden_point_is_a_ring_and_an_absent_one_is_not_drawn(blank):
    faces = zoo.Faces([BOX], [[[50, 80], [100, 80], [150, 80]]], ["seen", "hidden", "absent"], [[0.3, 0.29, 0]])
    drawn = faces.draw(blank)
    assert [drawn.getpixel((x, 80)) == colour(index) for index, x in enumerate((50, 100, 150))] == [True, False, False]
    assert {colour(1), colour(2)} & {value for _, value in drawn.getcolors()} == {colour(1)}


def test_drawing_marks_a_copy(blank):
    drawn = zoo.Faces([BOX], [[[50, 80], [np.nan, np.nan]]], ["a", "b"]).draw(blank)
    assert drawn.getpixel((50, 80)) == colour(0)
    assert len(blank.getcolors()) == 1


@given(st.text(min_size=1), st.lists(st.text(min_size=1), min_size=1, max_size=3, unique=True), st.integers(0, 3))
def test_the_table_reads_back_and_holds_no_formula(file, names, count):
    points = np.random.default_rng(count).uniform(-50, 500, (count, len(names), 2))
    stream = io.StringIO(newline="")
    table = TableWriter(stream, [f"={name}" for name in names])
    table.write(Record(file, zoo.Faces([BOX] * count, points, names)))
    table.write(Record(f"={file}", no_faces(names), error="broken"))
    header, *rows, failed = csv.reader(io.StringIO(stream.getvalue(), newline=""))
    assert [row[5] for row in [*rows, failed]] == [*(["ok"] * count or ["no_face"]), "error: broken"]
    assert all(len(row) == len(header) and row[0].endswith(file) for row in [*rows, failed])
    assert not any(cell.startswith(FORMULA_STARTS) for cell in [*header, rows[0][0], failed[0]])
    values = np.array([row[len(COLUMNS) :] for row in rows[:count]], float).reshape(count, len(names), 3)
    assert values[..., :2] == pytest.approx(points, abs=0.006)


def test_a_selection_keeps_its_place_in_the_video_and_its_skeleton():
    faces = zoo.Faces([BOX] * 2, np.ones((2, 3, 2)), ["nose", "tag", "left_eye"], frame=7, time=0.28, tracks=[4, 2])
    assert faces.skeleton == ((2, 0),)
    faces.skeleton = [[0, 1]]
    assert (faces[1].frame, faces[1].time, faces[1].tracks.tolist(), faces[1].skeleton) == (7, 0.28, [2], ((0, 1),))
    with pytest.raises(zoo.InputError, match="from 0 to 2"):
        faces.skeleton = [[1, 3]]

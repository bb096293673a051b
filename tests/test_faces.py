import base64
import csv
import io
import pickle
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import zoo
from tests.photos import CAT
from zoo.columns import COLUMNS
from zoo.formats.records import Record, no_faces
from zoo.formats.sheets import FORMULA_STARTS
from zoo.formats.table import TableWriter, write
from zoo.media.source import KEPT, Source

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


def posed_faces():
    points, scores = [[[1, 2], [3, 4]], [[5, 6], [7, 8]]], [[0.5, 0.25], [1, 0]]
    fields = {"kinds": ["bird", "person"], "angle_scores": [0.5, 1], "frame": 3, "time": 0.12, "tracks": [7, 2]}
    return zoo.Faces([BOX] * 2, points, ["box", "<b>é"], scores, [[1, 2, 3]] * 2, **fields)


@pytest.mark.parametrize("faces", [posed_faces(), zoo.Faces([BOX], [[[1, 2]]], ["nose"]), zoo.Faces([BOX], [], [])])
def test_pandas_gets_the_rows_of_the_csv(faces, tmp_path):
    faces.source = Source("a.mp4")
    tracks = None if faces.tracks is None else tuple(faces.tracks)
    write([Record("a.mp4", faces, faces.frame, faces.time, tracks)], faces.names, tmp_path / "table.csv")
    pd.testing.assert_frame_equal(faces.to_pandas(), pd.read_csv(tmp_path / "table.csv"))
    pd.testing.assert_frame_equal(pd.DataFrame(faces), faces.to_pandas())
    assert faces[:0].to_pandas().shape == (0, faces.to_pandas().shape[1])


def test_each_face_in_a_loop_is_still_faces():
    first, second = posed_faces()
    assert (first["box"].tolist(), second.kinds.tolist(), len(second[0])) == ([[1, 2]], ["person"], 1)
    assert pickle.loads(pickle.dumps(second)).tracks.tolist() == [2]


def test_a_notebook_shows_the_picture_and_names_as_text(blank, tmp_path):
    faces = posed_faces()
    assert "<img" not in faces._repr_html_()
    faces.source = Source(None, blank)
    page = faces._repr_html_()
    shown = Image.open(io.BytesIO(base64.b64decode(re.search(r'base64,([^"]*)', page)[1])))
    assert shown.getpixel((600, 400)) == pytest.approx(blank.getpixel((0, 0)), abs=4)
    assert all(text in page for text in ("2 faces", "&lt;b&gt;é", "bird", "1.0, 2.0 (0.50)", "hidden: 3.0, 4.0"))
    assert "No faces" in faces[:0]._repr_html_()


def test_a_model_tells_its_results_where_they_came_from(finder):
    named, given = finder.annotate_many([CAT.path, CAT.path.read_bytes()])
    assert (named.to_pandas().file.tolist(), given.to_pandas().file.isna().all()) == ([str(CAT.path)], True)
    assert named._repr_html_() == given._repr_html_() != named._with(source=Source())._repr_html_()
    with pytest.raises(zoo.InputError, match="for one, use annotate"):
        next(finder.annotate_many(CAT.path.read_bytes()))


def test_results_hold_only_the_last_few_pictures(blank, tmp_path):
    blank.save(tmp_path / "a.png")
    sources = [Source(str(tmp_path / "a.png"), blank.copy()) for _ in range(3 * KEPT)]
    assert [source.image is not None for source in sources] == [False] * 2 * KEPT + [True] * KEPT
    assert pickle.loads(pickle.dumps(sources[-1])).image is None
    assert sources[0].picture().size == blank.size
    (tmp_path / "a.png").unlink()
    assert sources[0].picture() is None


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

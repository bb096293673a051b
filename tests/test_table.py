import numpy as np
import pytest

import zoo
from zoo.formats import table
from zoo.formats.imagefolder import Labels
from zoo.formats.records import Record, no_faces

BOX = [10, 10, 200, 200]


def read(tmp_path, text):
    (tmp_path / "a.csv").write_text(text, encoding="utf-8")
    return list(table.read(tmp_path / "a.csv"))


@pytest.mark.parametrize("kinds", [None, ["bird", "person"]])
def test_kinds_have_a_column_only_where_a_model_tells_them(tmp_path, kinds):
    faces = zoo.Faces([BOX] * 2, [[[1, 2]]] * 2, ["nose"], kinds=kinds)
    records = [Record("a", no_faces(["nose"]), error="broken"), Record("b", faces[:0]), Record("c", faces)]
    table.write(records, ["nose"], tmp_path / "a.csv")
    table.write(table.read(tmp_path / "a.csv"), ["nose"], tmp_path / "b.csv")
    text = (tmp_path / "a.csv").read_text()
    assert ("roll,kind,nose_x" if kinds else "roll,nose_x") in text
    assert (tmp_path / "b.csv").read_text() == text
    assert np.array_equal([*table.read(tmp_path / "a.csv")][-1].faces.kinds, kinds)


def test_a_head_that_was_added_without_a_kind_costs_no_other_its_own(tmp_path):
    records = read(tmp_path, "file,x0,y0,x1,y1,kind\na,1,2,3,4,\nb,1,2,3,4,bird\nb,5,6,7,8,\n")
    table.write(records, [], tmp_path / "b.csv")
    assert [list(record.faces.kinds) for record in table.read(tmp_path / "b.csv")] == [["other"], ["bird", "other"]]


def test_boxes_alone_are_a_table(tmp_path):
    (record,) = read(tmp_path, "file,x0,y0,x1,y1\na.jpg,1,2,3,4\na.jpg,5,6,7,8\n")
    assert (record.faces.boxes.tolist(), record.faces.names) == ([[1, 2, 3, 4], [5, 6, 7, 8]], [])


def test_a_low_score_is_not_rounded_to_absent(tmp_path):
    table.write([Record("a", zoo.Faces([BOX], [[[1, 2]] * 2], "ab", [[1e-6, 0]]))], "ab", tmp_path / "a.csv")
    assert next(table.read(tmp_path / "a.csv")).faces.scores.tolist() == [[0.001, 0]]


@pytest.mark.parametrize("titles", ["nose.x,nose.y", "nose X,nose Y", "nose (x),nose (y)", "nose-x, nose_y "])
def test_a_point_is_read_however_its_titles_are_joined(tmp_path, titles):
    (record,) = read(tmp_path, f"file,x0,y0,x1,y1,{titles},sex\na.jpg,1,2,3,4,5,6,f\n")
    assert record.faces["nose"].tolist() == [[5, 6]]


@pytest.mark.parametrize(
    ("titles", "cause"),
    [
        ("nose_y", "one column each of nose_x"),
        ("nose_x,Nose_y", "one column each of nose_y, Nose_x"),
        ("yaw,yaw", "one column each of yaw"),
        ("noseX,noseY", "noseX and noseY look like a point"),
        ("x_nose,y_nose", "x_nose and y_nose look like a point"),
    ],
)
def test_no_point_is_dropped_for_its_titles(tmp_path, titles, cause):
    with pytest.raises(zoo.InputError, match=cause):
        read(tmp_path, f"file,x0,y0,x1,y1,{titles}\n")


@pytest.mark.parametrize("name", ["box", "Box"])
def test_a_point_named_box_keeps_its_own_score(tmp_path, name):
    table.write([Record("a", zoo.Faces([BOX], [[[1, 2]]], [name], [[0.5]], None, [0.9]))], [name], tmp_path / "a.csv")
    text = (tmp_path / "a.csv").read_text()
    assert text.lower().splitlines()[0].split(",").count("box_score") == 1
    for written in (text, text.replace("_of_point", "")):  # the second as 0.3 wrote it
        (record,) = read(tmp_path, written)
        assert (record.faces.box_scores.tolist(), record.faces.scores.tolist()) == ([0.9], [[0.5]])


def test_image_folders_say_what_is_hidden_and_of_what_species():
    labels = Labels.model_validate({"hidden": ["left_eye"], "species": "cow"})
    assert (labels.hidden, labels.species) == (["left_eye"], "cow")
    assert Labels.model_validate({"hidden": None, "species": None}) == Labels()


@pytest.mark.parametrize("name", ["nose", "angle", "Angle"])
def test_angle_scores_have_a_column_of_their_own(tmp_path, name):
    faces = zoo.Faces([BOX], [[[1, 2]]], [name], [[0.5]], [[10, 20, 30]], angle_scores=[0.75])
    table.write([Record("a", faces[:0]), Record("b", faces)], [name], tmp_path / "a.csv")
    table.write(table.read(tmp_path / "a.csv"), [name], tmp_path / "b.csv")
    assert "roll,angle_score," in (tmp_path / "b.csv").read_text()
    found = [*table.read(tmp_path / "b.csv")][1].faces
    assert (found.angle_scores.tolist(), found.scores.tolist()) == ([0.75], [[0.5]])


def test_a_point_named_angle_keeps_its_score_from_an_older_table(tmp_path):
    (record,) = read(tmp_path, "file,x0,y0,x1,y1,angle_x,angle_y,angle_score\na.jpg,1,2,3,4,5,6,0.5\n")
    assert (record.faces.angle_scores, record.faces.scores.tolist()) == (None, [[0.5]])

import csv
import io
import shutil
from pathlib import Path

import numpy as np
import pytest

import zoo
from tests.photos import CAT, PERSON, gaps
from zoo.cli import main
from zoo.fitting.examples import Examples
from zoo.fitting.labels import read_labelled
from zoo.fitting.tuning import mirror_order
from zoo.formats.reading import read_records
from zoo.formats.records import Record
from zoo.formats.table import TableWriter
from zoo.runtime.networks import build

# Points that no shipped model names, on the person.
OWN = {"corner_a": (201, 139), "corner_b": (246, 141), "chin": (220, 178), "brow": (204, 88)}
MINE = PERSON._replace(anchors=OWN)


def labelled(photo, names=None):
    return [(photo.path, zoo.Faces([photo.box], [photo.points], names or list(photo.anchors)))]


def test_one_face_teaches_new_points(model, tmp_path):
    before = model.annotate(PERSON.path).points
    partial = zoo.Faces([MINE.box], [[OWN["chin"], (np.nan, np.nan)]], ["chin", "brow"])
    fitted = model.fit([*labelled(MINE), (MINE.image, partial)])
    image, _, points = MINE.moved(25, 0.7)
    faces = fitted.annotate(image)
    assert faces.names == list(OWN)
    assert gaps(faces.points[0], points).max() < 0.03 * 0.7 * MINE.side
    assert model.annotate(PERSON.path).points.tolist() == before.tolist()
    assert (
        gaps(fitted.transfer(PERSON.path, PERSON.points[:2], CAT.path).points[0], CAT.points[:2]).max()
        < 0.06 * CAT.side
    )

    fitted.save_pretrained(tmp_path)
    loaded = zoo.from_pretrained(tmp_path, device="cpu")
    assert loaded.annotate(image).points == pytest.approx(faces.points, abs=1e-3)
    assert "2 labelled faces" in loaded.card


def test_corrections_in_the_table_come_back(large, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(PERSON.path, "me.jpg")
    main(["annotate", "me.jpg", "--out", "results/first.csv"])
    (row,) = csv.DictReader(Path("results/first.csv").read_text().splitlines())
    wanted = row | {"nose_x": "225", "nose_y": "103"}  # this user's nose is its bridge
    Path("results/first.csv").write_text(f"{','.join(wanted)}\n{','.join(wanted.values())}\n")
    assert main(["fit", "results/first.csv", "--out", "mine"]) == 0
    assert main(["fit", "results/first.csv", "--out", "mine"]) == 1
    main(["annotate", "me.jpg", "--model", "mine"])
    (again,) = csv.DictReader(Path("landmarks.csv").read_text().splitlines())
    assert float(row["nose_y"]) > 118
    assert ("chin_x" in again, "left_ear_x" in row, "left_ear_x" in again) == (True, True, False)
    assert float(again["nose_y"]) == pytest.approx(103, abs=4)


@pytest.mark.parametrize(
    ("names", "pairs", "expected"),
    [
        (None, None, [1, 0, 2, -1]),
        (["a", "b", "Left", "right"], None, [1, 0, 3, 2]),
        (None, [("corner_a", "brow")], [3, -1, 2, 0]),
    ],
    ids=["geometry", "names", "given"],
)
def test_mirror_pairs(model, names, pairs, expected):
    assert (
        mirror_order(build(model.blueprint), Examples.of(*read_labelled(labelled(MINE, names)), 96), pairs) == expected
    )


@pytest.mark.parametrize("name", ["left_nostril", "nostril_L", "nostril"])
def test_a_lone_point_beside_the_midline_is_not_its_own_partner(model, name):
    faces = labelled(MINE._replace(anchors={"tip": (224, 126), name: (233, 128)}))
    assert mirror_order(build(model.blueprint), Examples.of(*read_labelled(faces), 96)) == [0, -1]


@pytest.mark.parametrize(
    ("examples", "options", "cause"),
    [
        ([], {}, "needs 1 to"),
        ([PERSON.image], {}, "pairs"),
        (labelled(MINE._replace(anchors=OWN | {"tail": (np.nan, np.nan)})), {}, "no face has tail"),
        (labelled(MINE._replace(anchors=OWN | {"tail": (500, 500)})), {}, "astronaut.jpg: tail lies far"),
        (labelled(MINE), {"mirror_pairs": [("chin", "ear")]}, "mirror pair"),
        (__file__, {}, r"\.csv"),
    ],
)
def test_bad_labels_name_the_cause(model, examples, options, cause):
    with pytest.raises(zoo.InputError, match=cause):
        model.fit(examples, **options)


@pytest.fixture
def table():
    stream = io.StringIO(newline="")
    writer = TableWriter(stream, list(PERSON.anchors))
    writer.write(Record("sky.jpg", zoo.Faces([], [], list(PERSON.anchors))))
    writer.write(Record("me", labelled(PERSON)[0][1]))
    return stream.getvalue()


@pytest.mark.parametrize(
    "resave",
    [
        str,
        lambda text: text.replace("file", "File").replace("_x", " X"),
        lambda text: "\ufeff" + text + ",,,\r\n\r\n",
        lambda text: text.replace(",", ";").replace(".", ","),
        lambda text: text.replace(",", "\t"),
    ],
)
def test_a_table_reads_the_same_after_a_spreadsheet(tmp_path, table, resave):
    (tmp_path / "me").touch()
    (tmp_path / "a.csv").write_bytes(resave(table).encode())
    _, (photo, faces, *_) = read_records(tmp_path / "a.csv")
    assert (photo, faces.names) == (str(tmp_path / "me"), list(PERSON.anchors))
    assert faces.points[0].tolist() == PERSON.points.tolist()


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("203.50", "ear", "line 3: right_eye_x is 'ear'"),
        ("203.50", '"1,203"', "decimals or thousands"),
        ("203.50", "203,5", "more cells"),
        ("nose_y", "nose_z", "nose_y"),
        ("\nme,", "\nyou,", "'you' is neither here"),
    ],
)
def test_a_bad_table_names_the_cause(tmp_path, table, old, new, cause):
    (tmp_path / "me").touch()
    (tmp_path / "a.csv").write_bytes(table.replace(old, new).encode())
    with pytest.raises(zoo.InputError, match=cause):
        list(read_records(tmp_path / "a.csv"))

import csv
import json
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pytest
import sleap_io
import tifffile
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from pycocotools.coco import COCO

import zoo
from tests.photos import CAT, PERSON
from zoo.cli import main
from zoo.formats.reading import read_records
from zoo.formats.records import Record
from zoo.formats.sheets import FORMULA_STARTS
from zoo.formats.text import composed
from zoo.formats.writing import FORMATS, write_records
from zoo.media.images import load_image
from zoo.visibility import OCCLUDED

NAMES = ["left_ear", "right_ear", "=chin <&>"]
POINTS = np.array([[[10.25, 20.5], [30, 5], [np.nan, np.nan]], [[40, 25], [50, 12], [45, 30.75]]])
BOXES = [[-5, 0, 35, 35], [35, 5, 60, 35]]


@pytest.fixture
def records(tmp_path):
    """Two photos of one name. The second is stored on its side, and the first has two faces."""
    exif = Image.Exif()
    exif[274] = 6
    for folder, size, options in (("a", (64, 40), {}), ("b", (40, 64), {"exif": exif})):
        (tmp_path / folder).mkdir()
        Image.new("RGB", size, "teal").save(tmp_path / folder / "ö 1.jpg", **options)
    faces = zoo.Faces(BOXES, POINTS, NAMES)
    return [Record(str(tmp_path / "a/ö 1.jpg"), faces), Record(str(tmp_path / "b/ö 1.jpg"), faces[1])]


def points_of(path):
    found = sorted(read_records(path), key=lambda record: -len(record.faces))
    return np.concatenate([record.faces.points for record in found])


@pytest.mark.parametrize(
    ("form", "name"),
    [*((form, "out") for form in FORMATS[1:]), ("csv", "o.csv"), ("coco", "o.json"), ("cvat", "o.xml")],
)
def test_every_format_reads_back_with_its_upright_pictures(records, tmp_path, form, name):
    write_records(records, NAMES, tmp_path / name, form)
    found = list(read_records(tmp_path / name))
    assert points_of(tmp_path / name) == pytest.approx(POINTS[[0, 1, 1]], abs=0.01, nan_ok=True)
    assert [(record.faces.names, load_image(record.file).size) for record in found] == [(NAMES, (64, 40))] * 2
    assert form == "csv" or [Path(record.file).name for record in found] == ["a-ö 1.jpg", "b-ö 1.jpg"]
    assert form == "csv" or all(Image.open(record.file).size == (64, 40) for record in found)


@settings(max_examples=15)
@given(
    st.sampled_from(FORMATS[1:]),
    st.integers(1, 3),
    st.lists(st.from_regex(r"[\w<&\"=,;-]\w{0,5}", fullmatch=True), min_size=1, max_size=4, unique_by=composed),
)
def test_any_names_and_points_come_back(form, count, names):
    points = np.random.default_rng(count).uniform(1, 290, (count, len(names), 2))
    with TemporaryDirectory() as folder:
        write_records(
            [Record(str(CAT.path), zoo.Faces([CAT.box] * count, points, names))], names, Path(folder, "out"), form
        )
        (record,) = read_records(Path(folder, "out"))
    assert record.faces.names == list(map(composed, names))
    assert record.faces.points == pytest.approx(points, abs=0.01)


def test_pycocotools_reads_ours(records, tmp_path):
    write_records(records, NAMES, tmp_path / "o.json", "coco")
    coco = COCO(tmp_path / "o.json")
    (image,) = [image for image in coco.imgs.values() if len(coco.imgToAnns[image["id"]]) == 2]
    first = coco.imgToAnns[image["id"]][0]
    assert (first["keypoints"], first["num_keypoints"], first["bbox"]) == (
        [10.25, 20.5, 2, 30, 5, 2, 0, 0, 0],
        2,
        [0, 0, 35, 35],
    )
    assert {(image["width"], image["height"]) for image in coco.imgs.values()} == {(64, 40)}


@pytest.mark.parametrize("several", [False, True])
def test_sleap_and_pandas_read_our_deeplabcut_project(records, tmp_path, several):
    names = ["left_ear", "right_ear", "chin"]
    write_records(records if several else records[1:], names, tmp_path / "dlc", "deeplabcut")
    labels = tmp_path / "dlc/labeled-data/frames/CollectedData_zoo.csv"
    config = yaml.safe_load((tmp_path / "dlc/config.yaml").read_text())
    theirs = [instance.numpy() for frame in sleap_io.load_dlc(str(labels)) for instance in frame]
    assert any(np.allclose(sorted(points.tolist()), sorted(POINTS[1].tolist())) for points in theirs)
    assert len(theirs) == (3 if several else 1)
    twin = pd.read_hdf(labels.with_suffix(".h5"), "df_with_missing")
    assert twin.to_numpy() == pytest.approx(
        pd.read_csv(labels, header=[*range(3 + several)], index_col=0).to_numpy(), nan_ok=True
    )
    assert points_of(labels.with_suffix(".h5")) == pytest.approx(points_of(labels), nan_ok=True)
    assert (config["scorer"], config["multianimalproject"], Path(*config["video_sets"]).stem) == (
        "zoo",
        several,
        "frames",
    )


def test_sleap_reads_our_yolo(records, tmp_path):
    write_records(records[1:], NAMES, tmp_path / "yolo", "yolo")
    (frame,) = sleap_io.load_ultralytics(str(tmp_path / "yolo"), split="train")
    assert frame[0].numpy() == pytest.approx(POINTS[1], abs=0.01)
    assert yaml.safe_load((tmp_path / "yolo/data.yaml").read_text())["flip_idx"] == [1, 0, 2]


def test_pts_does_not_give_a_second_face_to_another_photo(records, tmp_path):
    namesake = records[1]._replace(file=str(shutil.copy(records[0].file, tmp_path / "ö 1.2.jpg")))
    with pytest.raises(zoo.InputError, match=r"face 2 of ö 1\.jpg would pass for the face of ö 1\.2\.jpg"):
        write_records([records[0], namesake], NAMES, tmp_path / "pts", "pts")


def test_pts_counts_from_one_and_cvat_gets_its_label(records, tmp_path):
    write_records(records[1:], NAMES, tmp_path / "pts", "pts")
    assert (tmp_path / "pts/ö 1.pts").read_text().splitlines()[:4] == ["version: 1", "n_points: 3", "{", "41.00 26.00"]
    write_records(records, NAMES, tmp_path / "cvat", "cvat")
    (label,) = json.loads((tmp_path / "cvat/annotations.labels.json").read_text())
    assert [part["name"] for part in label["sublabels"]] == NAMES


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: "\ufeff" + text + ",,\r\n",
        lambda text: text.replace(",", ";").replace(".2", ",2").replace(".0", ",0"),
    ],
)
def test_deeplabcut_labels_read_the_same_after_a_spreadsheet(records, tmp_path, resave):
    write_records(records, NAMES, tmp_path / "dlc", "deeplabcut")
    sheet = tmp_path / "dlc/labeled-data/frames/CollectedData_zoo.csv"
    assert not any(
        cell.startswith(FORMULA_STARTS) for row in csv.reader(sheet.read_text().splitlines()) for cell in row
    )
    sheet.write_bytes(resave(sheet.read_text().replace("20.5", "21.0")).encode())  # the edit counts, not the H5
    assert points_of(tmp_path / "dlc")[0, 0].tolist() == [10.25, 21]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.json", "{", "not valid JSON"),
        ("a.json", "[]", "not COCO"),
        ("a.json", '{"images": [], "annotations": [{"image_id": 7, "keypoints": [1, 2, 2]}]}', "image 7"),
        ("a.xml", "<annotations>", "not valid XML"),
        ("a.xml", '<annotations><image><skeleton><points points="1"/></skeleton></image></annotations>', "two numbers"),
        ("data.yaml", "names: []", "kpt_shape"),
        ("a.pts", "version: 1\nn_points: 2\n{\n1 2\n}", "that many pairs"),
        ("a.csv", "scorer,me,me\nbodyparts,ear,ear\ncoords,x,y\na.jpg,1,left", "line 4: ear y is 'left'"),
        ("a.h5", "text", "not DeepLabCut"),
        ("a.zip", "", "unpack the archive"),
        ("a.ods", "", "save the spreadsheet as"),
        ("a.xlsx", "text", "not a workbook"),
    ],
)
def test_bad_labels_name_the_cause(tmp_path, name, text, cause):
    shutil.copy(CAT.path, tmp_path / "a.jpg")
    (tmp_path / name).write_text(text)
    with pytest.raises(zoo.InputError, match=cause):
        list(read_records(tmp_path / name))


@pytest.mark.parametrize(
    ("path", "faces", "first"),
    [
        ("coco/annotations/person_keypoints_val.json", 2, [1, 2]),
        ("cvat/for_images", 2, [np.nan, np.nan]),
        ("cvat/for_video/annotations.xml", 3, [48.8, 111.77]),
        ("deeplabcut", 116, [21.521, 265.428]),
        ("deeplabcut/labeled-data/m4s1/CollectedData_Pranav.h5", 116, [21.521, 265.428]),
        ("yolo", 1, [1.5, 2]),
    ],
)
def test_other_tools_own_files(shared, path, faces, first):
    found = [record for record in read_records(shared / "samples" / path) if record.faces]
    assert sum(len(record.faces) for record in found) == faces
    assert found[0].faces.points[0, 0] == pytest.approx(first, nan_ok=True)
    assert "cvat" in path or all(Path(record.file).is_file() for record in found)


def test_corrections_made_in_another_tool_come_back_with_angles(large, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("photos").mkdir()
    chins = {}
    for index, degrees in enumerate((-20, -10, 0, 10, 20)):
        image, _, points = PERSON.moved(degrees, 0.8)
        image.save(f"photos/{index}.jpg")
        chins[f"{index}.jpg"] = points[3] + 1.7 * (points[3] - points[2])

    def error(table):
        rows = list(csv.DictReader(Path(table).read_text().splitlines()))
        return np.mean(
            [np.hypot(*[float(row["mouth_x"]), float(row["mouth_y"])] - chins[Path(row["file"]).name]) for row in rows]
        ), rows

    assert main(["annotate", "photos", "--out", "first.csv"]) == 0
    assert main(["convert", "first.csv", "--doubtful", "2", "--format", "deeplabcut", "--out", "review"]) == 0
    sheet = Path("review/labeled-data/frames/CollectedData_zoo.csv")
    rows = list(csv.reader(sheet.read_text().splitlines()))
    assert len(rows) == 3 + 2
    mouth = rows[1].index("mouth")
    for row in rows[3:]:
        row[mouth : mouth + 2] = chins[Path(row[0]).name]
    sheet.write_text("\n".join(",".join(map(str, row)) for row in rows))
    assert main(["fit", "review", "--out", "mine"]) == 0
    models = ["--model", "mine", "--finder", "faces-large", "--pose", "headpose-human"]
    assert main(["annotate", "photos", *models, "--out", "second.csv"]) == 0
    (before, _), (after, rows) = error("first.csv"), error("second.csv")
    assert after < before / 5
    assert np.diff([float(row["roll"]) for row in rows]) == pytest.approx([10] * 4, abs=4)


@pytest.mark.parametrize("form", ["coco", "cvat", "yolo", "deeplabcut"])
def test_hidden_points_are_exported_as_not_visible(tmp_path, form):
    names, points = ["seen", "hidden", "absent"], [[[10, 20], [30, 40], [50, 60]]]
    faces = zoo.Faces([CAT.box], points, names, [[0.3, 0.29, 0]])
    write_records([Record(str(CAT.path), faces)], names, tmp_path / "out", form)
    (record,) = read_records(tmp_path / "out")
    assert record.faces.scores.tolist() == [[1, OCCLUDED, OCCLUDED if form == "deeplabcut" else 0]]
    marks = {"coco": "[10.0, 20.0, 2, 30.0, 40.0, 1, 0, 0, 0]", "cvat": 'outside="0" occluded="1"', "yolo": " 1 0 0 0"}
    files = (file for file in (tmp_path / "out").rglob("*.*") if file.suffix in (".json", ".xml", ".txt", ".csv"))
    assert any(marks.get(form, "10.0,20.0,,,,") in file.read_text() for file in files)


@pytest.mark.parametrize("form", FORMATS)
def test_a_label_that_is_marked_hidden_keeps_its_place(tmp_path, form):
    row = {"box": [0, 0, 90, 90], "anchors": {"nose": [10, 20], "ear": [30, 40]}, "hidden": ["ear"], "species": "cat"}
    (tmp_path / "metadata.jsonl").write_text(json.dumps(row | {"file_name": str(CAT.path)}))
    out = tmp_path / ("out.csv" if form == "csv" else "out")
    write_records(read_records(tmp_path), ["nose", "ear"], out, form)
    (record,) = read_records(out)
    assert record.faces["ear"] == pytest.approx(np.array([[30, 40]]), abs=0.01)
    assert record.faces.scores.tolist() == [[1, 1 if form in ("deeplabcut", "pts") else OCCLUDED]]


def test_a_deep_photo_is_exported_as_it_was_seen(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", np.full((40, 64, 3), 0.5), photometric="rgb")
    write_records([Record(str(tmp_path / "a.tif"), zoo.Faces(BOXES, POINTS, NAMES))], NAMES, tmp_path / "out", "pts")
    assert np.asarray(Image.open(tmp_path / "out/a.jpg")) == pytest.approx(np.full((40, 64, 3), 128), abs=1)

"""Labels as people really save them give the clean file's result, or a message that names the cause."""

import csv
import json
import os
import shutil
import unicodedata
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from PIL import Image

import zoo
from zoo.formats import table
from zoo.formats.reading import read_records
from zoo.formats.records import Record
from zoo.formats.writing import FORMATS, write_records

NAMES = ["nose", "chin"]
FACES = zoo.Faces([[0, 0, 30, 30], [30, 0, 50, 20]], [[[10, 20], [12, 25]], [[40, 10], [41, 15]]], NAMES)
SHEET = Path("out/labeled-data/frames/CollectedData_zoo.csv")


@pytest.fixture(autouse=True)
def _here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def photo(name="é.jpg"):
    Image.new("RGB", (60, 40)).save(name, "JPEG")
    return name


def export(form, faces=FACES):
    write_records([Record(photo(), faces)], NAMES, Path("out"), form)


def points(path="out"):
    """Of each picture, which must be there."""
    records = list(read_records(Path(path)))
    assert all(Path(record.file).is_file() for record in records)
    return [record.faces.points.round(2).tolist() for record in records]


def refused(cause, path="out"):
    with pytest.raises(zoo.InputError, match=cause):
        points(path)


def edit(path, old, new):
    text = Path(path).read_text("utf-8")
    assert old in text
    Path(path).write_text(text.replace(old, new), "utf-8")


def age(path, seconds):
    os.utime(path, (os.path.getmtime(path) - seconds,) * 2)


CLEAN = [FACES.points.tolist()]


@pytest.mark.parametrize("name", ["é.JPG", "É.jpg", unicodedata.normalize("NFD", "é.jpg")])
@pytest.mark.parametrize("form", ["coco", "cvat", "deeplabcut", "yolo", "pts", "csv", "jsonl"])
def test_a_picture_is_found_in_another_case_or_composition(form, name):
    path = {"csv": "a.csv", "jsonl": "metadata.jsonl"}.get(form, "out")
    if form == "jsonl":
        rows = ({"file_name": photo(), "box": [0, 0, 9, 9], "points": face} for face in CLEAN[0])
        Path(path).write_text("\n".join(map(json.dumps, rows)))
    else:
        write_records([Record(photo(), FACES)], NAMES, Path(path), form)
    for picture in list(Path().rglob("é.jpg")):
        picture.rename(picture.with_name(name))
    assert points(path) == CLEAN


@pytest.mark.parametrize("form", FORMATS)
def test_the_accents_of_a_points_name_are_composed(form):
    path, names = Path("a.csv" if form == "csv" else "out"), ["öhr", "nose"]
    write_records([Record(photo(), FACES)], [unicodedata.normalize("NFD", name) for name in names], path, form)
    assert next(read_records(path)).faces.names == names


class TestOurTable:
    def test_sorted_rows_come_together_again(self):
        records = [Record(photo("a.jpg"), FACES), *(Record(photo("b.mp4"), FACES, frame) for frame in (2, 10))]
        table.write(records, NAMES, Path("a.csv"))
        titles, *rows = Path("a.csv").read_text().splitlines()
        for seed in range(5):
            shuffled = np.random.default_rng(seed).permutation(["./" + rows[0], *rows[1:]])
            Path("b.csv").write_text("\n".join([titles, *shuffled]))
            assert points("b.csv") == CLEAN * 3
            assert [record.frame for record in read_records(Path("b.csv")) if record.frame] == [2, 10]

    @pytest.mark.parametrize("name", [" a.jpg", "a.jpg ", "caf\udce9.jpg", "=a.jpg", "a\nb.jpg"])
    def test_any_name_that_it_wrote_reads_back(self, name):
        table.write([Record(photo(name), FACES), Record(photo("a.jpg"), FACES)], NAMES, Path("a.csv"))
        assert [Path(record.file).name for record in read_records(Path("a.csv"))] == [name, "a.jpg"]
        assert next(table.read(Path("a.csv"))).file == table.as_read(name)

    def test_a_workbook_and_a_tsv_read_the_same(self):
        table.write([Record(photo(), FACES)], NAMES, Path("a.csv"))
        frame = pd.read_csv("a.csv")
        frame.to_csv("a.TSV", sep="\t", na_rep="NA")
        with pd.ExcelWriter("a.xlsx") as book:
            pd.DataFrame(["notes"]).to_excel(book, sheet_name="About")
            frame.to_excel(book, sheet_name="Labels", startrow=2)
        assert points("a.TSV") == points("a.xlsx") == CLEAN

    @pytest.mark.parametrize(
        ("old", "new", "cause"), [("10.00,20.00", "10.00,", "nose has only one"), ("jpg,,", "jpg,1.5,", "whole number")]
    )
    def test_a_cell_that_would_be_lost_is_named(self, old, new, cause):
        table.write([Record(photo(), FACES)], NAMES, Path("a.csv"))
        edit("a.csv", old, new)
        refused(f"line 2: .*{cause}", "a.csv")


class TestDeepLabCut:
    @pytest.mark.parametrize(
        ("old", "new"),
        [
            ("coords,x,y", "Coords,X,Y"),
            ("nose,nose,chin,chin", "nose,,chin,"),
            ("individual2,individual2,individual2,individual2", "individual2,,,"),
            ("scorer,", "My labels\n\nscorer,"),
        ],
    )
    def test_retyped_titles(self, old, new):
        export("deeplabcut")
        edit(SHEET, old, new)
        assert points() == CLEAN

    @pytest.mark.parametrize(
        ("old", "new", "cause"),
        [
            ("coords,x,y", "coords,x,z", "nose' needs one column for x and one for y"),
            ("x,y\n", ",\n", "numbers has no x or y"),
            ("10.0,20.0", "10.0,", "nose has only one of x and y"),
        ],
    )
    def test_no_value_is_dropped(self, old, new, cause):
        export("deeplabcut")
        edit(SHEET, old, new)
        refused(cause)

    def test_columns_may_be_moved_and_added(self):
        export("deeplabcut")
        rows = csv.reader(SHEET.read_text("utf-8").splitlines())
        SHEET.write_text("\n".join(",".join([*row[1:3], "checked", row[0], "", *row[3:]]) for row in rows), "utf-8")
        assert points() == CLEAN

    def test_a_workbook(self):
        export("deeplabcut")
        book = openpyxl.Workbook()
        for row in csv.reader(SHEET.read_text("utf-8").splitlines()):
            book.active.append(row)
        book.active.merge_cells("B3:C3")
        book.save(SHEET.with_suffix(".xlsx"))
        assert points(SHEET.with_suffix(".xlsx")) == CLEAN

    def test_a_picture_that_is_listed_twice_is_one(self):
        export("deeplabcut")
        text = SHEET.read_text("utf-8")
        again = text.splitlines()[-1].replace("/", "\\")
        SHEET.write_text(text.replace("10.0,20.0", ",") + again, "utf-8")
        assert points() == CLEAN
        SHEET.write_text(text.replace("10.0,20.0", "11,20") + again, "utf-8")
        refused("labelled twice, with nose in two places")

    def test_the_copy_kept_for_training_is_passed_over(self):
        export("deeplabcut")
        shutil.copytree(SHEET.parent, "out/training-datasets/iteration-0")
        edit(SHEET, "10.0,20.0", "11,20")
        assert [faces[0][0] for faces in points()] == [[11, 20]]

    @pytest.mark.filterwarnings("ignore:serializing objects")
    def test_the_corrected_twin_counts(self):
        export("deeplabcut")
        h5 = SHEET.with_suffix(".h5")
        edit(SHEET, "10.0,20.0", "11,20")
        age(SHEET, 60)  # as copying may leave it; the H5 is still zoo's own
        assert points()[0][0][0] == [11, 20]
        frame = pd.read_hdf(h5)
        frame.iloc[0, 0] = 12
        frame.astype({frame.columns[1]: "float32"}).to_hdf(h5, key="df_with_missing", mode="w")
        assert points()[0][0][0] == [12, 20]
        age(h5, os.path.getmtime(h5) - os.path.getmtime(SHEET))
        refused("differ, and neither is clearly newer")
        age(h5, 60)
        assert points()[0][0][0] == [11, 20]


@pytest.mark.parametrize("form", ["coco", "cvat"])
def test_labels_follow_a_resized_picture_and_refuse_a_reshaped_one(form):
    export(form)
    (picture,) = Path("out").rglob("*.jpg")
    Image.new("RGB", (120, 80)).save(picture)
    assert points() == [(FACES.points * 2 + 0.5).tolist()]
    for size, cause in (((40, 60), "turned"), ((60, 30), "cropped")):
        Image.new("RGB", size).save(picture)
        refused(f"labels are for 60×40: it was {cause}")


def test_a_coco_picture_under_two_ids_is_one():
    export("coco")
    (path,) = Path("out").rglob("*.json")
    coco = json.loads(path.read_text())
    coco["images"].append(coco["images"][0] | {"id": "7"})
    coco["annotations"][1]["image_id"] = 7
    path.write_text(json.dumps(coco))
    assert points() == CLEAN


@pytest.mark.parametrize(("form", "suffix"), [("yolo", ".txt"), ("pts", ".pts")])
def test_no_label_file_is_passed_over(form, suffix):
    export(form)
    Path("out/classes.txt").write_text("face\n")
    for file in list(Path("out").rglob(f"é*{suffix}")):
        file.rename(last := file.with_suffix(suffix.upper()))
    assert points() == CLEAN
    shutil.copy(last, last.with_stem("other"))
    refused(r"other\.\w+: no picture")
    last.with_stem("other").unlink()
    (picture,) = Path("out").rglob("*.jpg")
    shutil.copy(picture, picture.with_suffix(".png"))
    refused("could be for .*jpg or .*png")


def test_the_names_of_pts_may_have_blank_lines_but_must_be_utf8():
    export("pts")
    Path("out/names.txt").write_bytes(b"\xef\xbb\xbfnose \r\nchin\r\n\r\n")
    assert next(read_records(Path("out"))).faces.names == NAMES
    Path("out/names.txt").write_bytes("nase\nkinnhöhe\n".encode("cp1252"))
    refused(r"names\.txt: the text is not UTF-8")


def test_yolo_in_pixels_is_refused():
    export("yolo")
    Path("out/train/labels/é.txt").write_text("0 15 15 30 30 10 20 2 12 25 2")
    refused("look like pixels")

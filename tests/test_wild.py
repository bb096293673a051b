"""`zoo evaluate wild` and `dense`, on answers that are known."""

import json
from types import SimpleNamespace

import pytest

import zoo
from zoo.cli import main
from zoo.evaluation.wild import wild_accuracy
from zoo.formats.imagefolder import Row

BOX, NAMES = (0, 0, 100, 100), ["right_eye", "left_eye", "nose", "left_ear"]


def test_each_share_counts_what_it_says():
    anchors = {"left_eye": (60, 40), "nose": (20, 70), "left_ear": (70, 10)}
    rows = [
        Row(file_name="right", box=BOX, anchors=anchors, hidden=["right_eye"], species="horse"),
        Row(file_name="wrong", box=BOX, anchors=anchors, hidden=["right_eye"], species="horse"),
        Row(file_name="either", box=BOX, anchors={"eye": (60, 40), "muzzle": (20, 70)}, species="cow"),
        Row(file_name="missed", box=BOX, anchors={"nose": (20, 70)}, species="cow"),
    ]
    good = zoo.Faces([BOX], [[(50, 5), (65, 45), (20, 75), (82, 10)]], NAMES, [[0.1, 0.9, 0.9, 0.9]])
    bad = zoo.Faces([BOX], [[(60, 40), (60, 40), (60, 40), (0, 0)]], NAMES, [[0.9, 0.2, 0.8, 0.9]])
    elsewhere = zoo.Faces([(200, 200, 300, 300)], good.points, NAMES)
    model = SimpleNamespace(names=NAMES, annotate_many=lambda files: [good, bad, good, elsewhere])
    expected = {
        "found": 3 / 4,
        "right": 2 / 4,
        "right_side": 2 / 3,
        "right_front": 0,
        "right_horse": 0.5,
        "right_cow": 0.5,
    }
    expected |= {"ears": 0.5, "hidden": 0.5, "shown": 5 / 6, "sure_but_wrong": 1 / 6, "other_faces_per_photo": 1 / 4}
    assert wild_accuracy(model, rows) == pytest.approx(expected)


def test_the_command_measures_a_folder(labelled, capsys):
    assert main(["evaluate", "wild", str(labelled / "person"), "--model", "dife-all"]) == 0
    figures = json.loads(capsys.readouterr().out)
    assert (figures["found"], figures["right"], figures["right_front"]) == (1, 1, 1)


def test_dense_transfer_moves_the_numbered_points(labelled, capsys):
    folder = str(labelled / "person")
    assert main(["evaluate", "dense", folder, folder, "--pairs", "6", "--model", "dife-all"]) == 0
    figures = json.loads(capsys.readouterr().out)
    assert figures["error"] < figures["same_position"] / 4

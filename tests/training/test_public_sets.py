"""Each layout is written here by its description, around the example photo."""

import json
import runpy
import shutil
from pathlib import Path

import numpy as np
import pytest
from scipy.io import savemat
from scipy.spatial.transform import Rotation

import zoo
from tests.photos import PERSON
from trainers.public_sets.convert import convert
from trainers.public_sets.layouts import LAYOUTS
from zoo.evaluation.labelled import read_labelled
from zoo.geometry.boxes import reach

RIGHT, LEFT, NOSE, MOUTH = PERSON.points
FIVE = np.array([RIGHT, LEFT, NOSE, *np.add(MOUTH, [[-15, 0], [15, 0]])])
IBUG = np.array([[175, 90], [275, 180], *[NOSE] * 34, *[RIGHT] * 6, *[LEFT] * 6, *[MOUTH] * 20])
CAT = np.array([RIGHT, LEFT, MOUTH, *[[170, 50]] * 3, *[[280, 50]] * 3])
DOG = np.array([*[[170, 50], [280, 50]] * 8, *[RIGHT, LEFT] * 4, *[NOSE] * 14, *[MOUTH] * 8])
WFLW = np.array([*IBUG[:2], *[NOSE] * 74, *[MOUTH] * 20, RIGHT, LEFT])
JOINTS = np.linspace([150, 100], [350, 400], 17)
BODY = np.array([LEFT, RIGHT, NOSE, *[[300, 500]] * 14])


def text(values):
    return " ".join(map(str, np.ravel(values)))


def write(layout, folder):
    (folder / "img_align_celeba").mkdir(parents=True)
    shutil.copy(PERSON.path, folder / ("img_align_celeba/a.jpg" if layout in ("mafl", "mtfl") else "a.jpg"))
    if layout in ("300w", "ls3d", "animalweb"):
        points = np.array([RIGHT, RIGHT, LEFT, LEFT, *FIVE[2:], MOUTH, MOUTH]) if layout == "animalweb" else IBUG
        (folder / "a_1.pts").write_text(f"version: 1\nn_points:  {len(points)}\n{{\n{text(points + 1)}\n}}")
    elif layout == "aflw2000":
        for name, yaw in (("a", 0.5), ("too-far", 1.8)):
            savemat(
                folder / f"{name}.mat",
                {"pt3d_68": np.c_[IBUG + 1, np.zeros(68)].T, "Pose_Para": [[0.1, yaw, 0, 0, 0, 0, 1]]},
            )
    elif layout == "cat-heads":
        (folder / "a.jpg.cat").write_text(f"9 {text(CAT)} ")
    elif layout == "wflw":
        shutil.copytree(folder, folder / "WFLW_images/0--Parade")
        (folder / "annotations/lists").mkdir(parents=True)
        (folder / "annotations/lists/test.txt").write_text(f"{text(WFLW)} 1 2 3 4 0 0 1 0 0 0 0--Parade/a.jpg\n")
        return folder / "annotations/lists/test.txt"
    elif layout in ("dogflw", "ap10k", "human36m"):
        points = {"dogflw": DOG, "ap10k": BODY, "human36m": JOINTS}[layout]
        annotation = {
            "image_id": 1,
            "keypoints": np.c_[points, [2] * len(points)].flatten().tolist(),
            "bbox": [0, 0, 512, 512],
        }
        (folder / "list.json").write_text(
            json.dumps({"images": [{"id": 1, "file_name": "a.jpg"}], "annotations": [annotation]})
        )
        return folder / "list.json"
    else:
        (folder / "list_landmarks_align_celeba.txt").write_text(f"1\ntitles\na.jpg {text(FIVE)}\n")
        (folder / "list.txt").write_text(
            "a.jpg\n" if layout == "mafl" else f" img_align_celeba\\a.jpg {text(FIVE.T + 1)} 1 2 2 3\n \n"
        )
        return folder / "list.txt"
    return folder


@pytest.mark.parametrize("layout", [name for name, layout in LAYOUTS.items() if layout.scheme.anchors])
def test_a_set_becomes_an_image_folder_with_a_head_box_and_anchors(layout, tmp_path):
    source = write(layout, tmp_path / "set")
    assert convert(layout, source, tmp_path / "out") == 1
    (row,) = read_labelled(tmp_path / "out")
    assert row.named(row.names) == pytest.approx(np.array([PERSON.anchors[name] for name in row.names]))
    assert len(row.names) >= 3
    assert reach(PERSON.points, np.array([row.box])).max() < 1
    assert 0.5 < (row.box[2] - row.box[0]) / PERSON.side < 1.3
    assert row.angles == (pytest.approx((28.65, 5.73, 0)) if layout == "aflw2000" else None)
    convert(layout, source, tmp_path / "train", labelled=False)
    assert json.loads((tmp_path / "train/metadata.jsonl").read_text()).keys() == {"file_name", "box"}


def test_celeba_is_found_above_a_list_in_the_current_folder(tmp_path, monkeypatch):
    (lists := tmp_path / "set/MAFL").mkdir(parents=True)
    write("mafl", tmp_path / "set").rename(lists / "testing.txt")
    monkeypatch.chdir(lists)
    assert convert("mafl", Path("testing.txt"), tmp_path / "out") == 1


def test_biwi_gives_angles_and_a_box_around_the_heads_centre(tmp_path):
    (folder := tmp_path / "hpdb/01").mkdir(parents=True)
    PERSON.image.save(folder / "frame_00003_rgb.png", compress_level=0)
    (folder / "rgb.cal").write_text(
        "500 0 320 \n0 500 240 \n0 0 1 \n\n0 0 0 0 \n\n1 0 0 \n0 1 0 \n0 0 1 \n\n-20 10 0 \n\n640 480\n"
    )
    # The usual protocol reads its angles from the transpose, about z, y and x, with the first two negated.
    rotation = Rotation.from_euler("ZYX", [-5, -30, 10], degrees=True).as_matrix().T
    (folder / "frame_00003_pose.txt").write_text("\n".join([*map(text, rotation), "", "-180 -210 1000", ""]))
    convert("biwi", tmp_path / "hpdb", tmp_path / "out")
    (row,) = read_labelled(tmp_path / "out")
    assert row.angles == pytest.approx((30, 10, 5))
    assert row.box == pytest.approx((155, 75, 285, 205), abs=18)
    assert not row.points


def test_bodies_keep_their_joints_and_bbcpose_its_splits(tmp_path):
    joints = JOINTS[:7] + np.arange(21)[:, None, None]
    fields = ["videoName", "type", "source", "train_frames", "train_joints", "test_frames", "test_joints"]
    videos = [
        ("a", "train", "buehler11", np.arange(21.0), joints.T + 1, [], []),
        ("b", "test", "buehler11", np.arange(21.0), joints.T + 1, [5.0], joints[5].T + 1),
    ]
    for name in ("1/0.jpg", "1/20.jpg", "2/5.jpg", "code/a.jpg"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        shutil.copy(PERSON.path, tmp_path / name)
    savemat(listed := tmp_path / "code/bbcpose.mat", {"bbcpose": np.array(videos, [(key, "O") for key in fields])})
    for layout, source, expected in (
        ("bbcpose-train", listed, joints[[0, 20]]),
        ("bbcpose-test", listed, joints[[5]]),
        ("human36m", write("human36m", tmp_path / "set"), JOINTS[None]),
    ):
        convert(layout, source, tmp_path / layout)
        rows = read_labelled(tmp_path / layout)
        assert np.array([row.numbered() for row in rows]) == pytest.approx(expected, abs=0.01)
        assert reach(expected[0], np.array([rows[0].box])).max() < 1


def test_the_command_names_a_folder_that_cannot_be_made(tmp_path, monkeypatch):
    source = write("cat-heads", tmp_path / "set")
    monkeypatch.setattr("sys.argv", ["public_sets", "cat-heads", str(source), str(source / "a.jpg" / "out")])
    with pytest.raises(SystemExit, match=r"error: .*a\.jpg"):
        runpy.run_module("trainers.public_sets")


def test_the_wrong_layout_is_named(tmp_path):
    with pytest.raises(zoo.InputError, match="has 68 points, and animalweb has 9"):
        convert("animalweb", write("300w", tmp_path / "set"), tmp_path / "out")
    with pytest.raises(zoo.InputError, match=r"mtfl takes training\.txt"):
        convert("mtfl", tmp_path / "set", tmp_path / "out")
    assert not (tmp_path / "out").exists()

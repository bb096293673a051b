"""Each layout is written here by its description, around the example photo."""

import json
import shutil

import numpy as np
import pytest
from scipy.io import savemat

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
    elif layout in ("dogflw", "ap10k"):
        points = DOG if layout == "dogflw" else BODY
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


@pytest.mark.parametrize("layout", LAYOUTS)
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


def test_the_wrong_layout_is_named(tmp_path):
    with pytest.raises(zoo.InputError, match="has 68 points, and animalweb has 9"):
        convert("animalweb", write("300w", tmp_path / "set"), tmp_path / "out")
    with pytest.raises(zoo.InputError, match=r"mtfl takes training\.txt"):
        convert("mtfl", tmp_path / "set", tmp_path / "out")
    assert not (tmp_path / "out").exists()

"""The head angles of the shipped `faces-large`, and the measure of their scale."""

import json
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

import zoo
from tests.photos import CAT, PERSON
from tests.solid_head import BOX, rendered
from zoo.cli import main
from zoo.evaluation.labelled import read_labelled
from zoo.evaluation.pose import pose_turns
from zoo.formats.imagefolder import Row
from zoo.geometry.rotations import degrees_apart, to_angles, to_matrices


def test_a_rendered_head_reads_the_angles_that_it_was_turned_by(large):
    truth = np.array(
        [[0, 0, 0], [-50, 0, 0], [-25, 0, 0], [25, 0, 0], [50, 0, 0], [0, 25, 0], [0, -25, 0], [30, 15, 20]]
    )
    found = np.array([large.annotate(rendered(angles), [BOX]).rotations[0] for angles in truth])
    turned = found @ found[0].T
    assert degrees_apart(turned, to_matrices(truth)).max() < 12
    assert np.polyfit(truth[:5, 0], to_angles(turned)[:5, 0], 1)[0] == pytest.approx(1, abs=0.15)


def test_a_person_and_a_cat_in_one_photo_each_get_their_own_angles(large):
    canvas = Image.new("RGB", (1000, 512), "grey")
    canvas.paste(PERSON.image), canvas.paste(CAT.image, (530, 130))
    faces = large.annotate(canvas)
    assert list(faces.kinds) == ["mammal", "person"]
    for angles, photo in zip(faces.angles, (CAT, PERSON), strict=True):
        across, down = photo.points[1] - photo.points[0]
        assert np.abs(angles[:2]).max() < 25
        assert angles[2] == pytest.approx(np.degrees(np.arctan2(down, across)), abs=5)


@pytest.mark.parametrize("degrees", [20, 90, 200])
def test_the_angles_follow_a_turned_photo(large, degrees):
    image, box, _ = PERSON.moved(degrees, 1)
    (upright,), (turned,) = (large.annotate(one, [box]).rotations for one in (PERSON.image, image))
    assert degrees_apart(turned, to_matrices(np.array([0, 0, degrees])) @ upright) < 6


def test_the_score_falls_where_the_pose_cannot_be_told(large):
    blurred = PERSON.image.resize((20, 20), Image.BOX).resize((512, 512), Image.BICUBIC)
    clear, flag = large.annotate(PERSON.path, [PERSON.box, [0, 150, 100, 250]]).angle_scores
    assert clear > 0.8
    assert max(flag, *large.annotate(blurred, [PERSON.box]).angle_scores) < 0.5


def test_another_pose_model_replaces_its_angles_and_their_scores(large):
    faces = large.annotate(CAT.path, pose="headpose-cat")
    assert faces.angles == pytest.approx(zoo.from_pretrained("headpose-cat").annotate(CAT.path, faces.boxes).angles)
    assert faces.angle_scores is None


def test_heads_that_hide_an_eye_are_turned_far(large, shared):
    figures = pose_turns(large, [row for row in read_labelled(shared / "data" / "wild" / "test") if row.hidden][::3])
    assert figures["side"] >= 0.75
    assert figures["side_median"] >= 55


def test_turned_counts_only_turns_the_right_way():
    level, yaws = {"right_eye": (0, 0), "left_eye": (9, 0)}, [70, -50, -80, 30, 65, 0]
    anchors = [{eye: (0, 0)} for eye in ("left_eye", "right_eye", "left_eye")] + [level, level, {"eye": (0, 0)}]
    hidden = [["right_eye"], ["left_eye"], ["right_eye"], [], [], []]
    rows = [
        Row(file_name=str(index), box=[0, 0, 9, 9], anchors=anchors[index], hidden=hidden[index]) for index in range(6)
    ]

    def annotate_many(names, boxes):
        return (zoo.Faces(boxes[0], [], [], angles=[[yaws[int(name)], 0, 0]]) for name in names)

    model = SimpleNamespace(require_angles=lambda: None, annotate_many=annotate_many)
    assert pose_turns(model, rows) == pytest.approx({"side": 2 / 3, "side_median": 50, "front": 0.5, "eye_line": 0})
    with pytest.raises(zoo.InputError, match="no head has both"):
        pose_turns(model, rows[-1:])


def test_the_command_leaves_out_what_a_set_cannot_tell(labelled, capsys):
    assert main(["evaluate", "turned", str(labelled / "person"), "--model", "headpose-human"]) == 0
    figures = json.loads(capsys.readouterr().out)
    assert (figures["side"], figures["side_median"], figures["front"]) == (None, None, 1)
    assert figures["eye_line"] < 5


def test_the_dogs_own_model_turns_as_far_as_a_dog_does(shared):
    dogs = [row for row in read_labelled(shared / "data" / "wild" / "test") if row.species == "dog"]
    figures = pose_turns(zoo.from_pretrained("headpose-dog"), dogs)
    assert figures["side_median"] >= 45
    assert figures["front"] >= 0.9

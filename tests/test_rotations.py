import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import ImageColor, ImageOps
from scipy.spatial.transform import Rotation

import zoo
from tests.photos import CAT, PERSON
from zoo.geometry.boxes import squares
from zoo.geometry.rotations import degrees_apart, levelled, mean_rotation, to_angles, to_matrices
from zoo.media.drawing import AXES
from zoo.nn.rigid import Pose

angles = st.tuples(st.floats(-80, 80), st.floats(-80, 80), st.floats(-179, 179)).map(np.array)


@given(angles)
def test_angles_follow_the_convention_and_come_back(given):
    yaw, pitch, roll = given
    matrix = to_matrices(given)
    assert matrix == pytest.approx(Rotation.from_euler("XYZ", [-pitch, yaw, roll], degrees=True).as_matrix())
    assert to_angles(matrix) == pytest.approx(given, abs=1e-6)


def test_the_signs_mean_what_the_manual_says():
    nose, crown = np.array([0, 0, -1]), np.array([0, -1, 0])
    assert (to_matrices(np.array([20, 0, 0])) @ nose)[0] < 0  # to the image's left
    assert (to_matrices(np.array([0, 20, 0])) @ nose)[1] < 0  # up
    assert (to_matrices(np.array([0, 0, 20])) @ crown)[0] > 0  # clockwise


@pytest.mark.parametrize("side", [1, -1])
@pytest.mark.parametrize(("tilt", "nod"), [(0, 0), (3, 1), (-8, 4), (5, -20)])
def test_nothing_jumps_as_the_head_turns_through_profile(side, tilt, nod):
    turns = Rotation.from_euler("ZYX", [[tilt, side * yaw, nod] for yaw in np.arange(60, 105, 0.25)], degrees=True)
    found = to_angles(turns.as_matrix())
    assert np.abs(np.diff(found, axis=0)).max() < 4
    assert nod != 0 or side * found[-1, 0] > 104
    assert degrees_apart(to_matrices(found), turns.as_matrix())[:120].max() < 5  # as far as profile


def test_planted_rotations_are_recovered_despite_noise_strays_and_hidden_points():
    torch.manual_seed(0)
    planted = to_matrices(np.random.default_rng(0).uniform([-95, -50, -180], [95, 50, 180], (200, 3)))
    shape = 0.35 * torch.randn(40, 3)
    truth = Pose(torch.tensor(planted).float(), 0.7 + torch.rand(200), 0.2 * torch.randn(200, 2))
    points, draw = truth.place(shape)[..., :2] + 0.01 * torch.randn(200, 40, 2), torch.rand(200, 40)
    points[draw < 0.35] = 2 * torch.rand(int((draw < 0.35).sum()), 2) - 1
    found = Pose.fit(shape, points, (draw > 0.25).float())  # it is told of most, but not of every stray
    assert degrees_apart(found.rotation.numpy(), planted).mean() < 1.5
    aligned = Pose.between(shape, truth.place(shape), torch.ones(200, 40))
    torch.testing.assert_close(aligned.place(shape), truth.place(shape), atol=1e-4, rtol=0)


@pytest.mark.parametrize(("photo", "name"), [(PERSON, "headpose-human"), (CAT, "headpose-cat")])
def test_the_shipped_models_follow_a_turned_or_mirrored_photo(photo, name):
    model = zoo.from_pretrained(name)
    (upright,), (image, box, _) = model.annotate(photo.path, [photo.box]).rotations, photo.moved(25, 1)
    turned = model.annotate(image, [box])
    assert np.abs(to_angles(upright)).max() < 25
    assert degrees_apart(turned.rotations[0], to_matrices(np.array([0, 0, 25])) @ upright) < 8
    mirrored = model.annotate(
        ImageOps.mirror(image), [[image.width - 1 - box[2], box[1], image.width - 1 - box[0], box[3]]]
    )
    assert mirrored.angles[0] * [-1, 1, -1] == pytest.approx(turned.angles[0], abs=1)


@pytest.mark.parametrize(("photo", "name"), [(PERSON, "headpose-human"), (CAT, "headpose-cat")])
def test_the_pose_hardly_depends_on_the_box(photo, name):
    rng = np.random.default_rng(0)
    boxes = squares(photo.box + photo.side * np.tile(rng.uniform(-0.08, 0.08, (12, 2)), 2), rng.uniform(0.9, 1.1, 12))
    found = zoo.from_pretrained(name).annotate(photo.path, boxes).rotations
    assert degrees_apart(found, found[0]).max() < 6


def test_any_models_points_share_a_result_with_the_angles(model, blank):
    pose = zoo.from_pretrained("headpose-human")
    both = model.annotate(PERSON.path, pose=pose)
    assert both.points == pytest.approx(model.annotate(PERSON.path).points)
    assert both.angles == pytest.approx(pose.annotate(PERSON.path).angles)
    assert model.annotate(blank, pose=pose).angles.shape == (0, 3)
    with pytest.raises(zoo.InputError, match=r"cannot give head angles.*faces-large"):
        pose.annotate(PERSON.path, pose=model)


def test_the_drawn_gaze_points_where_the_nose_does(blank):
    drawn = zoo.Faces([[60, 20, 260, 220]], [], [], angles=[[60, 0, 0]]).draw(blank)
    up, forward = (np.argwhere((np.asarray(drawn) == ImageColor.getrgb(axis)).all(2))[:, 1] for axis in AXES[1:])
    assert forward.min() == pytest.approx(up.mean() - 0.2 * 200 * np.sin(np.radians(60)), abs=5)
    assert forward.max() < up.mean() + 3


def test_the_mean_of_rotations_that_are_far_apart_is_no_reflection():
    flips, weights = to_matrices(np.array([[175.0, 0, 5], [0, 170, 0], [10, 0, 180]])), np.array([1.2, 1, 0.9])
    assert mean_rotation(flips, weights) == pytest.approx(Rotation.from_matrix(flips).mean(weights).as_matrix())


@given(st.floats(-180, 180), st.floats(-40, 40))
def test_the_eyes_level_a_frontal_head_and_leave_a_profile_alone(roll, error):
    eye_line = to_matrices(np.array([0, 0, roll]))[:2, 0]
    frontal, profile = to_matrices(np.array([[0, 0, roll + error], [90, 0, 0]]))
    assert degrees_apart(levelled(frontal, eye_line, 1), to_matrices(np.array([0, 0, roll]))) < 0.01
    assert levelled(frontal, eye_line, 0) == pytest.approx(frontal)
    assert levelled(profile, eye_line, 1) == pytest.approx(profile)

import numpy as np
import pytest
import torch
from transformers import DepthAnythingConfig, DepthAnythingForDepthEstimation, Dinov2Config

import zoo
from tests.photos import PERSON
from trainers.headpose.method import HeadPoseMethod, HeadPoseRecipe
from trainers.headpose.parts import recover_from_parts
from trainers.loop import train
from trainers.posing import Posed, calibrated, new_views
from trainers.rendering import DEPTH_CELLS, depth_between, render
from trainers.teachers.depth import DepthModel
from zoo.fitting.augment import CONTEXT
from zoo.geometry.rotations import degrees_apart, to_matrices, turns
from zoo.nn.matching import grid, sample
from zoo.nn.rigid import Pose
from zoo.runtime.networks import build

MIRROR = [*range(15, 30), *range(15)]


@pytest.fixture
def heads():
    """A symmetric dome in 150 planted poses, of which the first is level."""
    torch.manual_seed(0)
    half = torch.rand(15, 2) * torch.tensor([0.5, 1]) + torch.tensor([0.04, -0.5])
    flat = torch.cat([half, half * torch.tensor([-1, 1])])
    shape = torch.cat([flat, 1.2 * flat.square().sum(1, keepdim=True) - 0.2], 1)
    angles = np.random.default_rng(0).normal([0, -12, 0], [30, 12, 12], (150, 3))
    angles[0] = 0
    rotations = torch.tensor(to_matrices(angles)).float()
    return Pose(rotations, 0.9 + 0.2 * torch.rand(150), 0.1 * torch.randn(150, 2)).place(shape), rotations


@pytest.mark.parametrize("mirror", [MIRROR, None], ids=["symmetric", "free"])
@pytest.mark.parametrize("with_depth", [False, True], ids=["shape", "depth"])
def test_poses_are_recovered_from_noisy_and_hidden_landmarks_alone(heads, mirror, with_depth):
    placed, rotations = heads
    seen = torch.rand(150, 30) > 0.2
    points = (placed[..., :2] + 0.005 * torch.randn(150, 30, 2)).where(seen[..., None], torch.rand(150, 30, 2) - 0.5)
    depths = 7 - 3 * depth_between(placed) if with_depth else None  # as a depth model gives it: near is large
    posed = Posed.estimate(points, seen.float(), mirror, [0], depths)
    assert np.median(degrees_apart(posed.rotations.numpy(), rotations.numpy())) < (6 if with_depth else 3)


def test_poses_as_far_as_profile_are_recovered_from_parts_that_do_not_know_their_side():
    torch.manual_seed(0)
    half = torch.nn.functional.normalize(torch.rand(14, 3) * torch.tensor([1, 2, -1]) - torch.tensor([0, 1, 0]))
    normals = torch.cat([half, half * torch.tensor([-1, 1, 1])])
    planted = to_matrices(np.random.default_rng(0).uniform([-85, -15, -10], [85, 15, 10], (120, 3)))
    poses = Pose(torch.tensor(planted).float(), 0.9 + 0.2 * torch.rand(120), 0.05 * torch.randn(120, 2))
    gaps = torch.cdist(poses.place(normals * torch.tensor([0.55, 0.6, 0.8]))[..., :2], grid(16)[None])
    blobs = (-((gaps / 0.12) ** 2)).exp() * ((normals @ poses.rotation.mT)[..., 2:] < 0.1)
    found = recover_from_parts(blobs.unflatten(1, (2, -1)).amax(1))[0].poses.rotation
    assert np.abs(turns(found.numpy()) - turns(planted)).mean() < 5


def test_rendered_landmarks_stay_on_their_pixels(heads):
    placed, rotations = heads
    posed, points = Posed(placed[0], rotations, placed, torch.ones(150)), placed[..., :2]
    # Each pixel's colour tells where it was.
    crops = torch.cat([127.5 * (grid(144) + 1), torch.zeros(144**2, 1)], 1).round().byte().view(1, 144, 144, 3)
    angles = np.array([[25.0, 0, 0], [-20, 15, 10], [0, -20, 0]])
    new = new_views(crops, points, posed, None, angles, torch.zeros(3, dtype=torch.long))
    sources = CONTEXT * (sample(new.crops.permute(0, 3, 1, 2).float(), new.points / CONTEXT)[..., :2] / 127.5 - 1)
    assert (sources - points[0]).norm(dim=-1).quantile(0.9) < 0.02  # a pixel
    assert (new.points - points[0]).norm(dim=-1).mean() > 0.08
    assert degrees_apart(new.rotations.numpy(), to_matrices(angles)).max() < 0.1


def test_the_near_surface_hides_the_far_one():
    crops = torch.zeros(1, 144, 144, 3, dtype=torch.uint8)
    depths = torch.zeros(1, 1, DEPTH_CELLS, DEPTH_CELLS)
    crops[:, :, 60:84, 0], depths[..., 15:21] = 255, -1
    for yaw, column in ((30, 48), (-30, 96)):
        turn = torch.tensor(to_matrices(np.array([[yaw, 0, 0]]))).float()
        assert render(crops, depths, turn, torch.zeros(1, 1, 3))[0, 72, column, 0] == 255


def test_a_depth_model_is_scaled_to_the_shape(heads, tmp_path):
    backbone = Dinov2Config(
        hidden_size=16,
        num_hidden_layers=4,
        num_attention_heads=2,
        out_indices=[1, 2, 3, 4],
        reshape_hidden_states=False,
    )
    sizes = {"reassemble_hidden_size": 16, "neck_hidden_sizes": [8] * 4, "fusion_hidden_size": 8, "head_hidden_size": 8}
    network = DepthAnythingForDepthEstimation(
        DepthAnythingConfig(backbone_config=backbone, initializer_range=0.3, **sizes)
    )
    network.head.conv3.weight.data.abs_()
    network.save_pretrained(tmp_path)
    depths = DepthModel(str(tmp_path), torch.device("cpu"))(torch.tensor(np.asarray(PERSON.image))[None], DEPTH_CELLS)
    points = heads[0][:1, :, :2]
    theirs = sample(depths, points / CONTEXT)
    ours = 0.1 - 0.2 * (theirs - theirs.mean()) / theirs.std()
    fitted = sample(calibrated(depths, torch.cat([points, ours], -1)), points / CONTEXT)
    torch.testing.assert_close(fitted, ours, atol=0.01, rtol=0)


def test_the_network_learns_the_turns_that_it_is_shown(labelled, tmp_path):
    sources = [{"species": "human", "path": "person"}] * 2
    settings = {"steps": 80, "batch_size": 12, "learning_rate": 0.002, "steadiness": 1}
    recipe = HeadPoseRecipe(sources=sources, rendered=0.7, widest_turn=(35, 20), **settings)
    method = HeadPoseMethod(recipe, labelled, torch.device("cpu"))
    views, _, truth, _ = (
        torch.cat(parts)
        for parts in zip(*(method.batch(np.random.default_rng(seed)) for seed in range(4)), strict=True)
    )
    trained = zoo.from_pretrained(train(HeadPoseMethod, recipe, labelled, tmp_path))
    with torch.no_grad():
        before, after = (
            np.median(degrees_apart(model.orient(views)[0].numpy(), truth.numpy()))
            for model in (method.model, build(trained.blueprint))
        )
    assert after < min(8, 0.7 * before)
    assert "No labelled point or angle" in trained.card

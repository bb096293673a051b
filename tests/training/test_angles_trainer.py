"""`trainers.pose`: that shapes and poses are recovered at their true scale, and that the decoder learns them."""

import numpy as np
import pytest
import torch

import zoo
from tests.photos import PERSON
from trainers.loop import train
from trainers.pose.method import AnglesMethod
from trainers.pose.recipe import AnglesRecipe
from trainers.viewpoints import Landmarks, Solid
from zoo.geometry.rotations import degrees_apart, to_matrices, turns
from zoo.nn.rigid import Pose
from zoo.registry import read


def test_a_long_head_is_recovered_as_far_as_profile_from_the_landmarks_that_show():
    torch.manual_seed(0)
    half = torch.nn.functional.normalize(
        torch.randn(16, 3).abs() * torch.tensor([1, 1, -1]) - torch.tensor([0, 0.8, 0])
    )
    normals = torch.cat([half, half * torch.tensor([-1, 1, 1])])
    planted = to_matrices(np.random.default_rng(0).uniform([-90, -20, -15], [90, 20, 15], (200, 3)))
    poses = Pose(torch.tensor(planted).float(), 0.9 + 0.2 * torch.rand(200), 0.1 * torch.randn(200, 2))
    seen = ((normals @ poses.rotation.mT)[..., 2] < 0).float()
    points = poses.place(normals * torch.tensor([0.4, 0.6, 0.9]))[..., :2] + 0.02 * torch.randn(200, 32, 2)
    landmarks = Landmarks(points.where(seen[..., None] > 0, torch.rand(200, 32, 2)), seen, seen, 1 - seen)
    too_small = 0.6 * torch.tensor(turns(planted)).float() + 8 * torch.randn(200)
    found, spreads = Solid.recover(landmarks, [*range(16, 32), *range(16)], too_small).find(landmarks)
    assert np.abs(turns(found.rotation.numpy()) - turns(planted)).mean() < 5
    assert spreads.median() < 10


def test_the_decoder_learns_and_the_rest_of_its_parent_stays(labelled, teacher, tmp_path):
    sources = [{"species": "human", "path": "person", "kind": "person", "views": 2, "held_back": 0}] * 2
    recipe = AnglesRecipe(sources=sources, groups={"people": ["person"]}, rendered=8, steps=60, batch_size=12)
    folder = train(AnglesMethod, recipe, labelled, tmp_path)
    model, parent, weights = zoo.from_pretrained(folder), read("faces-large").weights, read(folder).weights
    left, right = (model.annotate(image, [box]).rotations[0] for image, box, _ in map(PERSON.moved, (-20, 20), (1, 1)))
    assert degrees_apart(right, to_matrices(np.array([0, 0, 40])) @ left) < 15
    changed = {name for name in weights if not np.array_equal(weights[name], parent.get(name))}
    assert {name.partition(".")[0] for name in changed} == {"orienter"}
    assert sum(weights[name].nbytes for name in changed) < 250_000
    assert (model.card.count("## Head angles"), model.card.count("## Supervision")) == (1, 1)
    assert "(people)" in model.card

    with pytest.raises(zoo.InputError, match="the group bird has 0 heads"):
        AnglesMethod(recipe.model_copy(update={"groups": {"bird": ("bird",)}}), labelled, torch.device("cpu"))

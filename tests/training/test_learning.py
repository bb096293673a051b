"""Each method, from random weights, must learn something that can be measured."""

import numpy as np
import torch
import torch.nn.functional as F

import zoo
from tests.photos import CAT, PERSON, gaps
from trainers.dife.atlas import Atlas
from trainers.dife.kin import Kin
from trainers.dife.matches import Taught, match
from trainers.dife.method import DifeMethod
from trainers.dife.naming import MAX_EXAMPLES, labelled_examples
from trainers.dife.recipe import DifeRecipe
from trainers.finder.method import FinderMethod, FinderRecipe
from trainers.loop import train
from trainers.recipe import Source
from zoo.fitting.losses import matching_loss
from zoo.geometry.boxes import iou
from zoo.nn.matching import grid, sample

SOURCES = [{"species": name, "path": name} for name in ("person", "cat")]
SMALL = {"down": [[16, 0], [32, 0], [48, 1], [64, 1]], "up": [48, 32]}


def test_the_embedding_learns_to_cross_species(labelled, teacher, tmp_path):
    settings = {"steps": 200, "batch_size": 12, "learning_rate": 0.01, "model": {"encoder": SMALL}}
    recipe = DifeRecipe(sources=SOURCES, naming=SOURCES[:1], teacher=teacher, **settings)
    model = zoo.from_pretrained(train(DifeMethod, recipe, labelled, tmp_path), precision="float32")
    assert "ranges" in model.stored.weights
    source, source_box, start = PERSON.moved(-20, 1)
    target, target_box, truth = CAT.moved(20, 1)
    unmoved = (start - source_box[:2]) / PERSON.side * CAT.side + target_box[:2]
    moved = model.transfer(source, start, target, source_box, target_box).points[0]
    assert gaps(moved, truth).mean() < gaps(unmoved, truth).mean() / 2
    assert gaps(model.annotate(source, [source_box]).points[0], start).mean() < 0.04 * PERSON.side


def test_the_finder_learns_to_find_heads(labelled, tmp_path):
    settings = {"steps": 300, "batch_size": 6, "scene_size": 144, "clutter": 50, "learning_rate": 0.006}
    recipe = FinderRecipe.read("finder", "finder", settings | {"sources": SOURCES, "backgrounds": []})
    finder = zoo.from_pretrained(train(FinderMethod, recipe, labelled, tmp_path))
    assert "scout.ranges" in finder.stored.weights
    for photo in (PERSON, CAT):
        faces = finder.annotate(photo.path)
        assert iou(faces.boxes, photo.box[None])[faces.box_scores.argmax()] > 0.5


def test_the_atlas_tells_left_from_right_where_looks_alone_cannot():
    torch.manual_seed(0)
    angles, shifts = 0.35 * torch.randn(60), 0.15 * torch.randn(60, 1, 2)
    turns = torch.stack([angles.cos(), angles.sin(), -angles.sin(), angles.cos()], 1).view(-1, 2, 2)
    places = (grid(16) - shifts) @ turns.mT
    folded = torch.stack([places[..., 0].abs(), places[..., 1]], -1)  # both sides look exactly alike
    on_face = (places.norm(dim=-1, keepdim=True) < 0.8).float()
    cells = on_face * (folded @ (4 * torch.randn(2, 64)) + 7 * torch.rand(64)).cos() + 0.3 * torch.randn(60, 256, 64)
    features, species = F.normalize(cells, dim=-1).mT.unflatten(2, (16, 16)), torch.arange(60) % 2
    faces = Taught(features, Atlas.learn(features, species).place(features, species))
    queries = torch.tensor([[-0.2, -0.3], [0.2, -0.3], [-0.15, 0.4], [0.15, 0.4]]) @ turns + shifts

    def misses(use_atlas):
        found, _ = match(queries, faces, faces.rolled(1), use_atlas)
        return ((found - queries.roll(1, 0)).norm(dim=-1) > 0.15).float().mean()

    assert misses(True) < 0.1
    assert misses(True) < misses(False) / 2


def test_kin_face_the_same_way_whatever_their_species():
    torch.manual_seed(0)
    turns, species = 1.6 * torch.rand(200) - 0.8, torch.arange(200) % 2
    nose = (-(grid(16) - F.pad(turns[:, None, None], (0, 1))).square().sum(-1, keepdim=True) / 0.15).exp()
    cells = nose * torch.randn(32) + torch.randn(200, 1, 32) / 2 + torch.randn(200, 256, 32) / 4  # each has its coat
    kin = Kin.of(F.normalize(cells, dim=-1).mT.unflatten(2, (16, 16)), species, np.full(200, 1 / 200))
    chain = kin.chain(0, 100, np.random.default_rng(0))
    assert turns[chain].diff().abs().mean() < turns.diff().abs().mean() / 3
    assert 30 < species[chain].sum() < 70


def test_kept_faces_draw_a_disturbed_embedding_back(labelled, tiny_teacher):
    settings = {"start_from": "dife-all", "teacher": tiny_teacher, "steps": 12, "batch_size": 4, "kept_batch": 4}
    recipe = DifeRecipe(sources=SOURCES[:1], kept=SOURCES[1:] * 2, kin=True, use_atlas=False, **settings)
    method, rng = DifeMethod(recipe, labelled, torch.device("cpu")).eval(), np.random.default_rng(0)
    kept, optimizer = method.batch(rng).kept, torch.optim.Adam(method.model.projection.parameters(), 0.003)
    assert kept.loss(*method.model(kept.views)) < 0.01
    for parameter in method.model.projection.parameters():
        parameter.data += 0.5 * parameter.std() * torch.randn_like(parameter)
    disturbed = kept.loss(*method.model(kept.views))
    for _ in range(recipe.steps):
        optimizer.zero_grad()
        method(method.batch(rng))["keeping"].backward()
        optimizer.step()
    assert kept.loss(*method.model(kept.views)) < 0.7 * disturbed


def test_the_matching_loss_is_least_at_the_true_place():
    torch.manual_seed(0)
    maps, points = F.normalize(torch.randn(1, 32, 8, 8)), grid(8)[None, 20:21]
    losses = [matching_loss(sample(maps, points), maps, place[None, None], torch.ones(1, 1)) for place in grid(8)]
    assert np.argmin(losses) == 20


def test_naming_takes_few_faces_of_each_species(labelled):
    sources = [
        Source(species="one", path="person"),
        Source(species="one", path="cat"),
        Source(species="two", path="cat"),
    ]
    assert len(labelled_examples(sources, labelled, 32).crops) == MAX_EXAMPLES + 12

"""StyleGAN2, and DIFE's terms on its faces."""

import math
import os

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from safetensors.torch import save_file

import zoo
from tests.photos import CAT, PERSON
from trainers.catalogue import TRAINERS
from trainers.dife.exploration import Domain, most_alike
from trainers.dife.method import DifeMethod
from trainers.dife.recipe import DifeRecipe
from trainers.dife.synthesis import Synthesis, semantic_matching_loss
from trainers.dife.views import loose_views
from trainers.loop import train
from trainers.recipe import RECIPES
from trainers.stylegan.alignment import aligned
from trainers.stylegan.discriminator import augment_some
from trainers.stylegan.method import StyleGanMethod, StyleGanRecipe
from trainers.stylegan.padding import without_padding
from trainers.teachers.cache import Teacher
from trainers.teachers.stylegan import Generator, StyledConv
from zoo.fitting.augment import context_crop
from zoo.fitting.losses import in_view
from zoo.geometry.crops import PADDING, crop
from zoo.models.embedding import Embedding
from zoo.nn.matching import grid
from zoo.registry import blueprint, read
from zoo.runtime.networks import build

SOURCES = [{"species": name, "path": name} for name in ("person", "cat")]
TINY = {"encoder": {"down": [[8, 0], [16, 0], [16, 0]], "up": [16]}, "crop_size": 32, "channels": 16}
CPU = torch.device("cpu")


def generator(seed=0):
    torch.manual_seed(seed)
    return Generator((16, 16, 16, 8), latent=16, mapping_layers=2)


@pytest.fixture
def recipe(tmp_path, tiny_teacher):
    paths = {name: tmp_path / f"{name}.safetensors" for name in ("person", "cat")}
    for seed, path in enumerate(paths.values()):
        save_file(generator(seed).state_dict(), path)
    synthesis = {"generators": {name: str(path) for name, path in paths.items()}, "layer": 8, "latents": 6}
    synthesis |= {"paired": 3, "warm_up": 2, "refresh": 2, "search_steps": 3, "batch_size": 2}
    settings = {"steps": 6, "batch_size": 4, "model": TINY, "synthesis": synthesis}
    return DifeRecipe(sources=SOURCES, naming=SOURCES, teacher=tiny_teacher, **settings)


@pytest.mark.parametrize("double", [False, True])
def test_a_styled_convolution_equals_the_papers_formula(double):
    torch.manual_seed(0)
    layer, maps, w = StyledConv(5, 7, latent=4), torch.randn(1, 5, 6, 6), torch.randn(1, 4)
    for parameter in layer.parameters():
        parameter.data.normal_()
    noise = torch.randn(1, 1, *[12 if double else 6] * 2)
    style = w @ layer.conv.modulation.weight.T / 2 + layer.conv.modulation.bias
    kernel = layer.conv.weight[0] * style[0, :, None, None]
    kernel = kernel / kernel.square().sum((1, 2, 3), keepdim=True).sqrt()
    if double:  # zeros between the cells, the flipped kernel, then the binomial filter
        spread = torch.zeros(1, 5, 11, 11)
        spread[..., ::2, ::2] = maps
        taps = torch.tensor([1.0, 3, 3, 1])
        wide = F.conv2d(spread, kernel.flip(2, 3), padding=2).transpose(0, 1)
        expected = F.conv2d(wide, (4 * taps.outer(taps) / 64)[None, None], padding=1).transpose(0, 1)
    else:
        expected = F.conv2d(maps, kernel, padding=1)
    expected = F.leaky_relu(expected + layer.noise["weight"] * noise + layer.activate["bias"][:, None, None], 0.2)
    torch.testing.assert_close(layer(maps, w, noise), math.sqrt(2) * expected, atol=1e-4, rtol=1e-4)


def test_a_public_checkpoint_loads_by_its_tensors_alone(tmp_path):
    shapes = {"input.input": (1, 8, 4, 4), "style.1.weight": (6, 6), "style.1.bias": (6,)}
    for name, outputs, inputs in (
        ("conv1", 8, 8),
        ("convs.0", 4, 8),
        ("convs.1", 4, 4),
        ("to_rgb1", 3, 8),
        ("to_rgbs.0", 3, 4),
    ):
        rgb = name.startswith("to_rgb")
        shapes |= {f"{name}.conv.modulation.weight": (inputs, 6), f"{name}.conv.modulation.bias": (inputs,)}
        shapes[f"{name}.conv.weight"] = (1, outputs, inputs, *[1 if rgb else 3] * 2)
        shapes |= (
            {f"{name}.bias": (1, 3, 1, 1)}
            if rgb
            else {f"{name}.noise.weight": (1,), f"{name}.activate.bias": (outputs,)}
        )
    shapes |= {"convs.0.conv.blur.kernel": (4, 4), "to_rgbs.0.upsample.kernel": (4, 4)}
    torch.save({"g_ema": {name: torch.randn(shape) for name, shape in shapes.items()}}, tmp_path / "g.pt")
    first, second = (Generator.load(tmp_path / "g.pt") for _ in range(2))
    w = first.map(torch.randn(2, 6))
    assert (first(w).images.shape, first(w, up_to=4).features.shape) == ((2, 3, 8, 8), (2, 8, 4, 4))
    assert torch.equal(first(w).images, second(w).images)


def test_a_checkpoint_that_holds_code_is_refused_unrun(tmp_path):
    class Code:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    torch.save({"g_ema": Code()}, tmp_path / "g.pt")
    with pytest.raises(zoo.InputError, match="plain tensors"):
        Generator.load(tmp_path / "g.pt")
    assert not (tmp_path / "ran").exists()


def test_the_generator_learns_a_face_and_its_child_keeps_the_mapping(labelled, tmp_path):
    settings = {"batch_size": 8, "learning_rate": 0.012, "widths": (32, 32, 16), "latent": 16}
    recipe = StyleGanRecipe(sources=SOURCES[:1], steps=600, **settings)
    parent = Generator.load(folder := train(StyleGanMethod, recipe, labelled, tmp_path / "parent"))
    real = StyleGanMethod(recipe, labelled, CPU).crops.float().mean(0).mean(-1)
    made = parent(parent.map(torch.randn(64, 16))).images.detach().mean((0, 1))
    assert np.corrcoef((real + real.flip(1)).flatten(), made.flatten())[0, 1] > 0.7
    recipe = StyleGanRecipe(sources=SOURCES[1:], steps=3, start_from=str(folder), **settings)
    child = Generator.load(train(StyleGanMethod, recipe, labelled, tmp_path / "child"))
    z = torch.randn(2, 16)
    assert torch.equal(child.map(z), parent.map(z))
    assert not torch.equal(child.conv1.conv.weight, parent.conv1.conv.weight)


def test_ada_strengthens_only_while_the_discriminator_is_sure_of_the_real_faces(labelled):
    method = StyleGanMethod(StyleGanRecipe(sources=SOURCES, steps=9, batch_size=4, widths=(8, 8), ada=4), labelled, CPU)
    reals, seen = method.batch(np.random.default_rng(0)), []
    torch.testing.assert_close(augment_some(reals, method.probability), reals)
    for verdict in (99, 99, 99, 99, 99, -99):
        method.discriminator.verdict.bias.data.fill_(verdict)
        losses = method(reals)
        seen.append(float(method.probability))
    assert seen == [0.25, 0.5, 0.75, 1, 1, 0.75]
    assert (augment_some(reals, method.probability) - reals).abs().mean() > 0.1
    losses["generator"].backward()
    assert method.generator.conv1.conv.weight.grad.any()


def test_alignment_undoes_tilts_and_loose_boxes(labelled):
    def spread(**changes):
        recipe = StyleGanRecipe(sources=SOURCES[:1] * 2, steps=1, batch_size=2, widths=(8,) * 4, **changes)
        return StyleGanMethod(recipe, labelled, CPU).crops.float().std(0).mean()

    assert spread(align_by="dife-all") < spread() / 2


def test_padding_takes_the_colours_beside_it_and_crops_that_are_mostly_padding_go():
    crops = torch.zeros(3, 32, 32, 3, dtype=torch.uint8)
    crops[:, :, 16:] = 250
    crops[0, 9, 9] = crops[1, 28:] = crops[2, 8:] = crops.new_tensor(PADDING)
    whole, filled = without_padding(crops)
    assert torch.equal(whole, crops[0])
    assert torch.equal(filled[:26], crops[1, :26])
    assert filled[28:, :8].max() < 10 < 240 < filled[28:, 24:].min()


def test_a_childs_faces_are_laid_where_its_parent_has_them():
    model = build(blueprint(read("dife-all")))
    crops = torch.tensor(context_crop(CAT.image, CAT.box, 96))[None].repeat(3, 1, 1, 1)
    person = torch.tensor(crop(PERSON.image, PERSON.box, 96))[None]

    def gap(like):
        return (model.locate(aligned(crops, model, 96, like))[0] - model.locate(person)[0])[:, :2].norm(dim=-1).max()

    assert gap(person) < gap(None) / 2


def test_views_of_one_face_differ_in_place_are_never_mirrored_and_show_no_edge():
    torch.manual_seed(0)
    places = 0.3 * grid(3).expand(200, -1, -1)
    views, shown = loose_views(torch.full((200, 32, 32, 3), 200, dtype=torch.uint8), places)
    whole = in_view(shown).all(1)
    assert torch.linalg.lstsq(F.pad(places, (0, 1), value=1)[whole], shown[whole]).solution[:, :2].det().min() > 0
    assert shown[whole].std(0).min() > 0.1
    assert views.std((1, 2)).mean(1).quantile(0.25) < 5  # but for shade and noise; grey padding would give 20


def test_fresh_faces_are_new_at_every_step_and_are_learned(recipe, labelled):
    synthesis = Synthesis(recipe.synthesis.model_copy(update={"fresh": True}), recipe.model, 0, CPU)
    synthesis.consult(Teacher(recipe.teacher, CPU))
    _, faces, surfaces = synthesis._new_faces(6, 0)  # the fixed faces' seed
    assert torch.equal(faces, synthesis.faces)
    assert (surfaces - synthesis.surfaces).norm(dim=2).mean() < 0.05
    model, rng, history = Embedding(recipe.model), np.random.default_rng(0), []
    optimizer = torch.optim.Adam([*model.parameters(), *synthesis.parameters()], 0.01)
    for step in [0] * 49 + [2]:
        losses = synthesis(batch := synthesis.batch(rng, step), model(batch.views)[0])
        optimizer.zero_grad()
        sum(losses.values()).backward()
        optimizer.step()
        history.append(losses["generator"].item())
    assert not torch.equal(*(synthesis._new_faces(6, seed)[1] for seed in (1, 2)))
    assert len(batch.views) == 4 * len(batch.queries)
    assert "inter" in losses
    assert np.mean(history[-5:]) < 0.9 * np.mean(history[:2])


@pytest.mark.parametrize("method", ["stylegan", "dife", "selftrain", "sgll"])
def test_the_papers_recipes_are_valid(method):
    recipes = [TRAINERS[method][1].read(path.stem, method, {}) for path in RECIPES.glob(f"{method}-*.toml")]
    assert len(recipes) > 2
    assert not any("test" in source.path for recipe in recipes for source in recipe.sources)


def test_latents_owe_nothing_to_the_weights_that_their_seed_gave():
    network = generator(seed=0)
    assert F.cosine_similarity(network.draw(16, seed=0), network.style["1"].weight).mean() < 0.3


def test_exploration_starts_from_the_other_species_face_that_is_posed_alike():
    torch.manual_seed(0)
    poses, order = torch.randn(30, 4, 7, 7), torch.randperm(30)
    species, looks = 5 * torch.randn(2, 1, 4, 7, 7), torch.randn(2, 30, 4, 7, 7)
    alike = most_alike(torch.stack([poses, poses[order]]) + species + 0.7 * looks)
    assert torch.equal(alike[1, 0], order)
    assert torch.equal(alike[0, 1], order.argsort())
    assert torch.equal(alike[0, 0], torch.arange(30))


def test_exploration_reaches_a_planted_geometry():
    domain = Domain(generator(), layer=8)
    start, planted = domain.latents(torch.randn(8, 16)).chunk(2)
    target = domain.features(planted)
    before, after = (
        (domain.features(w) - target).square().mean() for w in (start, domain.explore(start, target - domain.usual, 80))
    )
    assert after < before / 10


def test_the_semantic_matching_loss_is_least_at_the_true_correspondence():
    torch.manual_seed(0)
    source, points = F.normalize(torch.randn(1, 32, 8, 8)), 0.5 * grid(4)[None]
    moved = points + torch.tensor([0.25, 0])  # by one cell
    shifts = [(y, x) for y in (-1, 0, 1) for x in (-1, 0, 1)]
    losses = [semantic_matching_loss(source, source.roll(shift, (2, 3)), points, moved) for shift in shifts]
    assert shifts[torch.stack(losses).argmin()] == (0, 1)
    assert min(losses) < 0.01


def test_each_loss_reaches_only_its_own_parameters(recipe, labelled):
    method = DifeMethod(recipe, labelled, CPU)
    method.step = 1
    unpaired = method.synthesis.pairs.clone()
    assert "inter" not in method(method.batch(np.random.default_rng(0)))
    method.stepped()
    assert not torch.equal(method.synthesis.pairs, unpaired)
    assert all(parameter.grad is None for parameter in method.parameters())
    method.step = 2
    batch = method.batch(np.random.default_rng(0))
    parts = {"encoder": method.model.encoder, "head": method.to_teacher, **dict(enumerate(method.synthesis.converters))}

    def gradients(loss):
        method.zero_grad()
        loss.backward(retain_graph=True)
        found = {name: next(part.parameters()).grad for name, part in parts.items()}
        return {name: grad.clone() for name, grad in found.items() if grad is not None and grad.any()}

    losses = method(batch)
    assert {name: set(gradients(loss)) for name, loss in losses.items()} == {
        "distillation": {"encoder", "head"},
        "generator": {"encoder", 0, 1},
        **{name: {"encoder"} for name in ("equivariance", "matching", "surface", "intra", "inter")},
    }
    before = gradients(losses["generator"])
    batch.generated.features[1].neg_()
    after = gradients(method(batch)["generator"])
    assert torch.equal(before[0], after[0])
    assert not torch.equal(before[1], after[1])
    assert all(p.grad is None for domain in method.synthesis.domains for p in domain.generator.parameters())


def test_precomputed_maps_stand_in_for_the_teacher(recipe, labelled, tmp_path):
    recipe = recipe.model_copy(update={"surface_maps": str(tmp_path / "maps"), "teacher": "none"})
    with pytest.raises(zoo.InputError, match="36 crops have no map"):
        train(DifeMethod, recipe, labelled, tmp_path / "run")
    for file in (tmp_path / "maps").glob("*.png"):
        np.save(file.with_suffix(".npy"), np.random.default_rng(0).normal(size=(40, 40, 16)))
    card = zoo.from_pretrained(train(DifeMethod, recipe, labelled, tmp_path / "run")).card
    assert "precomputed surface maps" in card
    assert "M2 0.3" in card
    assert "DINOv2" not in card

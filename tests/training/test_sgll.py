import json
import string

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from diffusers import (
    AutoencoderKL,
    DDIMScheduler,
    StableDiffusionPipeline,
    StableDiffusionXLPipeline,
    UNet2DConditionModel,
)
from PIL import Image, ImageOps
from safetensors.torch import load_file
from transformers import CLIPTextConfig, CLIPTextModel, CLIPTextModelWithProjection, CLIPTokenizer

import zoo
from tests.photos import PERSON, gaps
from trainers.loop import train
from trainers.sgll.localisation import Landmarks, survivors
from trainers.sgll.method import SgllMethod
from trainers.sgll.recipe import SgllRecipe
from trainers.sgll.whitening import whitened
from zoo.backbones.attention import load_backbone
from zoo.backbones.stable_diffusion import MAP_SIZE
from zoo.geometry.rotations import to_matrices
from zoo.models.sgll import Sgll
from zoo.nn.matching import grid, locate, sample, similarity
from zoo.nn.pose_head import PoseHead
from zoo.store.configs import SgllConfig

CPU = torch.device("cpu")
TWICE = [{"species": "human", "path": "person"}] * 2


def small_pipeline(version):
    torch.manual_seed(0)
    letters = [*string.ascii_lowercase, *(f"{letter}</w>" for letter in string.ascii_lowercase)]
    vocabulary = {word: index for index, word in enumerate(["<|startoftext|>", "<|endoftext|>", *letters])}
    tokenizer = CLIPTokenizer(vocabulary, [], model_max_length=12)
    sizes = {"hidden_size": 16, "projection_dim": 16, "intermediate_size": 16, "num_attention_heads": 2}
    text = CLIPTextConfig(vocab_size=54, num_hidden_layers=2, bos_token_id=0, eos_token_id=1, **sizes)
    options = {
        "1.5": {"cross_attention_dim": 16},
        "2.1": {"cross_attention_dim": 16, "use_linear_projection": True, "upcast_attention": True},
        "xl": {"cross_attention_dim": 32, "use_linear_projection": True, "transformer_layers_per_block": 2}
        | {
            "addition_embed_type": "text_time",
            "addition_time_embed_dim": 4,
            "projection_class_embeddings_input_dim": 40,
        },
    }[version]
    blocks = {"down_block_types": ["CrossAttnDownBlock2D"] * 2, "up_block_types": ["CrossAttnUpBlock2D"] * 2}
    small = {"block_out_channels": (16, 32), "norm_num_groups": 8, "layers_per_block": 1}
    parts = {
        "unet": UNet2DConditionModel(sample_size=16, attention_head_dim=2, **small, **blocks, **options),
        "vae": AutoencoderKL(
            down_block_types=["DownEncoderBlock2D"] * 2, up_block_types=["UpDecoderBlock2D"] * 2, **small
        ),
        "scheduler": DDIMScheduler(steps_offset=1, clip_sample=False),
        "text_encoder": CLIPTextModel(text),
        "tokenizer": tokenizer,
    }
    if version == "xl":
        return StableDiffusionXLPipeline(
            text_encoder_2=CLIPTextModelWithProjection(text), tokenizer_2=tokenizer, **parts
        )
    return StableDiffusionPipeline(safety_checker=None, feature_extractor=None, requires_safety_checker=False, **parts)


@pytest.fixture(scope="module")
def diffusion(tmp_path_factory):
    folders = {version: tmp_path_factory.mktemp("diffusion") for version in ("1.5", "2.1", "xl")}
    for version, folder in folders.items():
        small_pipeline(version).save_pretrained(folder)
    return {version: str(folder) for version, folder in folders.items()}


def face(size):
    return torch.tensor(np.asarray(PERSON.image.crop(PERSON.box.tolist()).resize((size, size))))[None]


def attention(queries, keys, heads):
    queries, keys = (values[0].unflatten(1, (heads, -1)) for values in (queries, keys))
    return (torch.einsum("mhc,thc->hmt", queries, keys) / keys.shape[-1] ** 0.5).softmax(-1).mean(0)


@pytest.mark.parametrize("version", ["1.5", "2.1", "xl"])
def test_the_captured_attention_equals_the_value_computed_directly(diffusion, version):
    backbone, inputs = load_backbone("stable-diffusion", diffusion[version], CPU), {}
    layers = {
        name: layer for name, layer in backbone.unet.named_modules() if name.startswith("up") and "attn" in name[-5:]
    }
    hooks = [
        layer.register_forward_pre_hook(lambda layer, given: inputs.update({layer: given[0]}))
        for layer in layers.values()
    ]
    (tokens, words), latents = backbone.read("eye"), backbone.encode(face(32))
    captured, expected = backbone.cross_attention(latents, tokens[None]).exp(), []
    for layer in [layer for name, layer in layers.items() if name.endswith("2")][:4]:
        side = round(inputs[layer].shape[1] ** 0.5)
        cells = F.interpolate(inputs[layer].mT.reshape(1, -1, side, side), MAP_SIZE, mode="bicubic").flatten(2).mT
        expected.append(attention(layer.to_q(cells), layer.to_k(tokens[None]), layer.heads))
    torch.testing.assert_close(captured[0].flatten(1).T, torch.stack(expected).mean(0))
    assert words == slice(1, 4)
    rows = backbone.self_attention(latents)
    layer = [layer for name, layer in layers.items() if name.endswith("1")][3]
    torch.testing.assert_close(
        rows[0].flatten(1), attention(layer.to_q(inputs[layer]), layer.to_k(inputs[layer]), layer.heads)
    )
    assert not torch.equal(captured, backbone.cross_attention(latents, tokens[None], noisy=True).exp())
    for hook in hooks:
        hook.remove()


@pytest.mark.parametrize("version", ["1.5", "xl"])
def test_text_encoders_that_were_saved_in_float16_run_in_float32(version, tmp_path):
    pipeline = small_pipeline(version)
    for name, part in pipeline.components.items():
        if name.startswith("text_encoder"):
            part.half()
    pipeline.save_pretrained(tmp_path)
    assert "float16" in (tmp_path / "text_encoder" / "config.json").read_text()
    backbone = load_backbone("stable-diffusion", str(tmp_path), CPU)
    tokens, _ = backbone.read("eye")
    assert tokens.dtype == torch.float32
    assert backbone.cross_attention(backbone.encode(face(32)), tokens[None]).isfinite().all()


def test_training_moves_a_tokens_peak_to_a_planted_spot(diffusion):
    config = SgllConfig(
        kind="stable-diffusion",
        backbone=diffusion["1.5"],
        landmarks=2,
        other_tokens=4,
        sizes=(16, 4, 16),
        adapter_width=16,
    )
    torch.manual_seed(0)
    model, planted = Sgll(config).eval(), torch.tensor([[[-0.44, 0.31], [0.56, -0.44]]])
    latents, optimizer = model.backbone.encode(face(32)), torch.optim.Adam([model.tokens], 0.5)
    cells = torch.cdist(planted[0], grid(MAP_SIZE)).argmin(1)
    assert (locate(model(latents))[0] - planted).norm(dim=-1).min() > 0.2
    assert torch.equal(model(latents), model(latents, adapted=False))  # a new adapter changes nothing
    for _ in range(120):
        optimizer.zero_grad()
        F.cross_entropy(model(latents)[0].flatten(1), cells).backward()
        optimizer.step()
    assert (locate(model(latents))[0] - planted).norm(dim=-1).max() < 0.07


def test_stable_diffusion_trains_from_text_prompts_and_resumes(diffusion, labelled, tmp_path):
    model = {
        "kind": "stable-diffusion",
        "backbone": diffusion["1.5"],
        "crop_size": 32,
        "landmarks": 4,
        "other_tokens": 2,
        "pose": True,
    }
    recipe = SgllRecipe(
        sources=TWICE, prompts=("eye", "nose", "ear"), model=model, steps=6, epochs=2, batch_size=2, views=1
    )

    class Interrupted(SgllMethod):
        def batch(self, rng):
            if self.step == 4:
                assert self.odds[len(self.real.points) :].sum() == pytest.approx(recipe.rendered * self.odds.sum())
                raise KeyboardInterrupt
            return super().batch(rng)

    whole = train(SgllMethod, recipe, labelled, tmp_path / "whole")
    with pytest.raises(KeyboardInterrupt):
        train(Interrupted, recipe, labelled, tmp_path / "cut", save_every=3)
    expected, found = (
        load_file(run / "model.safetensors") for run in (whole, train(SgllMethod, recipe, labelled, tmp_path / "cut"))
    )
    assert all(torch.equal(found[name], tensor) for name, tensor in expected.items())
    faces = zoo.from_pretrained(whole).annotate(PERSON.path, [PERSON.box])
    assert np.isfinite(np.r_[faces.points.ravel(), faces.angles[0]]).all()
    with pytest.raises(zoo.InputError, match="needs text prompts"):
        SgllMethod(recipe.model_copy(update={"prompts": ()}), labelled, CPU)


def test_cycles_keep_the_consistent_candidates_and_sort_out_twins():
    torch.manual_seed(0)
    shifts = 0.1 * torch.randn(40, 1, 2)
    features = F.normalize(((grid(16) - shifts) @ (5 * torch.randn(2, 64)) + 7 * torch.rand(64)).cos(), dim=-1)
    eyes = torch.tensor([[-0.4, -0.3], [0.4, -0.3]]) + shifts
    found = 2 * torch.rand(40, 3, 2, 2) - 1
    found[:, 0], found[:, 2, 0] = eyes.where(torch.rand(40, 1, 1) < 0.5, eyes.flip(1)), shifts[:, 0]
    (points, weights), partners, prompts = survivors(features.mT.unflatten(2, (16, 16)), found, 3, by_cycles=True)
    torch.testing.assert_close(points, torch.cat([eyes, shifts], 1))
    assert weights.mean() > 0.9
    assert (partners, prompts) == ([1, 0, 2], [0, 0, 2])


def test_a_stray_that_follows_its_part_is_no_landmark_of_its_own():
    torch.manual_seed(0)
    shifts = 0.1 * torch.randn(40, 1, 2)
    features = F.normalize(((grid(16) - shifts) @ (5 * torch.randn(2, 64)) + 7 * torch.rand(64)).cos(), dim=-1)
    found = torch.stack([shifts + torch.tensor([[0, 0], [0, 0.3]]), 2 * torch.rand(40, 2, 2) - 1], 1)
    found[:30, 1, 0] = shifts[:30, 0] + 0.5
    (points, _), *_ = survivors(features.mT.unflatten(2, (16, 16)), found, 2, by_cycles=True)
    torch.testing.assert_close(points, found[:, :, 0])


def test_whitening_brings_a_landmark_back_from_the_part_that_stands_out_beside_it():
    torch.manual_seed(0)
    corners = 0.15 * torch.randn(60, 1, 2)
    lips = corners + torch.tensor([0.15, 0]) + 0.02 * torch.randn(60, 1, 2)
    blobs = [(-(grid(24) - at).square().sum(-1) / 0.12**2 / 2).exp() for at in (corners, lips)]
    features = torch.stack([0.3 * blobs[0], blobs[1]], 1).unflatten(2, (24, 24))
    features = F.pad(features, (0, 0, 0, 0, 0, 30)) + 0.003 * torch.randn(60, 32, 24, 24)
    prompt = sample(features, corners).mean(0)
    plain, _ = locate(30 * similarity(prompt[None], features))
    placed = whitened(features, Landmarks(plain, torch.ones(60, 1)), prompt).points
    assert (plain - corners).norm(dim=-1).mean() > 0.1
    assert (placed - corners).norm(dim=-1).mean() < 0.05
    with pytest.raises(ValueError, match="whitening is for DINOv2"):
        SgllRecipe.read("paper", "sgll", {"whitening": True})


@pytest.mark.usefixtures("teacher")
def test_the_shipped_model_reads_a_mirror_image_as_the_mirror_of_its_face():
    model, image = zoo.from_pretrained("sgll-human", device="cpu"), Image.fromarray(face(336)[0].numpy())
    plain, mirrored = (model.annotate(one, [[-0.5, -0.5, 335.5, 335.5]]) for one in (image, ImageOps.mirror(image)))
    assert gaps(plain.points[0], [335, 0] + mirrored.points[0, model.config.mirror] * [-1, 1]).max() < 1
    assert plain.angles == pytest.approx(mirrored.angles * [-1, 1, -1], abs=0.5)


def test_dinov2_learns_landmarks_from_one_example(labelled, teacher, tmp_path):
    row = json.loads((labelled / "cat" / "metadata.jsonl").read_text().splitlines()[0])
    example = {"photo": "first.jpg", "points": row["points"][::2]}
    (tmp_path / "first.jpg").write_bytes((labelled / "cat" / "0.jpg").read_bytes())
    (tmp_path / "metadata.jsonl").write_text(
        json.dumps({"file_name": "first.jpg", "box": row["box"]})
        + "\n"
        + json.dumps(
            {
                "file_name": str(labelled / "cat" / "1.jpg"),
                "box": json.loads((labelled / "cat" / "metadata.jsonl").read_text().splitlines()[1])["box"],
            }
        )
    )
    sources = [{"species": "any", "path": str(path)} for path in (tmp_path, labelled / "cat", labelled / "person")]
    model = {"backbone": teacher, "landmarks": 3}
    recipe = SgllRecipe(
        sources=sources,
        example=example,
        model=model,
        mirror_image=True,
        steps=90,
        epochs=2,
        batch_size=6,
        views=1,
        learning_rate=0.001,
    )
    trained = zoo.from_pretrained(train(SgllMethod, recipe, None, tmp_path / "run"))
    image, box, truth = PERSON.moved(-17, 1.1)
    assert gaps(trained.annotate(image, [box]).points[0], truth[:3]).max() < 0.07 * PERSON.side


def test_the_pose_network_learns_the_turn_that_the_landmarks_understate():
    torch.manual_seed(0)
    head, angles = PoseHead(8, 16), np.random.default_rng(0).uniform(-1, 1, (96, 3)) * [60, 15, 20]
    head.shape.uniform_(-0.5, 0.5)
    truth, shown = (torch.from_numpy(to_matrices(angles * [share, 1, 1])).float() for share in (1, 0.5))
    inputs = (torch.zeros(96, 16, 2, 2), (head.shape @ shown.mT)[..., :2], torch.ones(96, 8))
    optimizer, errors = torch.optim.Adam(head.parameters(), 0.03), []
    for _ in range(40):
        misses = (head(*inputs) - truth).square().sum((1, 2))
        optimizer.zero_grad()
        misses[:64].mean().backward()
        optimizer.step()
        errors.append(misses[64:].mean().item())
    assert errors[-1] < errors[0] / 10
    with pytest.raises(ValueError, match="at least 4 landmarks"):
        SgllConfig(landmarks=3, pose=True)

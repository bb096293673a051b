from pathlib import Path

import datasets
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import zoo
from tests.photos import CAT, PERSON
from trainers.boxes import BoxedPhotos
from trainers.data import photos
from trainers.finder.scenes import NEIGHBOURS, Portrait, Scenes
from trainers.recipe import Recipe, Source
from trainers.teachers.cache import Teacher
from trainers.teachers.heads import HeadTemplate
from zoo.fitting.augment import Warp
from zoo.geometry.boxes import iou
from zoo.nn.matching import grid, sample

CPU = torch.device("cpu")


def test_a_hub_dataset_gives_its_images_and_boxes(monkeypatch):
    rows = {"image": [{"bytes": CAT.path.read_bytes(), "path": None}], "box": [CAT.box.tolist()], "breed": ["tabby"]}
    stored = {"someone/cats": datasets.Dataset.from_dict(rows).cast_column("image", datasets.Image())}
    monkeypatch.setattr(datasets, "load_dataset", lambda name, split: stored[name])
    (photo,) = photos(Source(species="cat", path="someone/cats"), None)
    assert (photo.image.size, photo.box.tolist()) == (CAT.image.size, CAT.box.tolist())


@pytest.mark.parametrize(
    ("path", "cause"), [("nowhere", "no such folder"), ("empty", "no images"), ("sky", "found 0 heads")]
)
def test_unusable_sources_say_why(tmp_path, blank, path, cause):
    for name in ("empty", "sky"):
        (tmp_path / name).mkdir()
    blank.save(tmp_path / "sky" / "a.png")
    source = Source(species="cat", path=path)
    with pytest.raises(zoo.InputError, match=cause):
        list(BoxedPhotos(Recipe(sources=[source], steps=1, batch_size=2), tmp_path, CPU)(source))


def test_features_are_computed_once(tiny_teacher):
    first, second = Teacher(tiny_teacher, CPU), Teacher(tiny_teacher, CPU)
    features = first.look(CAT.image, CAT.box, (56, 28))
    assert features.shape == (2, 4, 32)
    assert torch.equal(second.look(CAT.image, CAT.box, (56, 28)), features)
    assert "backbone" not in vars(second)
    assert not torch.equal(second.look(CAT.image, CAT.box + 30, (56, 28)), features)


def test_the_teacher_finds_a_head_in_a_new_place(teacher):
    template = HeadTemplate(Teacher(teacher, CPU), [(photo.image, photo.box) for photo in (PERSON, CAT)])
    image, box, _ = PERSON.moved(10, 0.7)
    canvas = Image.new("RGB", (500, 380), "grey")
    canvas.paste(image, (130, 20))
    assert iou(template.find(canvas), box[None] + [130, 20, 130, 20]).item() > 0.5


@given(st.integers(0, 10_000), st.booleans())
def test_warped_points_stay_on_their_pixels(seed, mirrored):
    torch.manual_seed(seed)
    warp, points = Warp.random(3, 1, mirrored, CPU), torch.rand(3, 20, 2) - 0.5
    ramp = (1.5 * grid(72)).view(1, 72, 72, 2)[..., [0, 1, 1]].expand(3, -1, -1, -1)
    moved = warp.to_view(points)
    errors = (sample(warp.render(ramp, 1.5, 48), moved)[..., :2] - points).norm(dim=-1)
    assert errors[moved.abs().amax(-1) < 0.9].max() < 0.01


@given(st.integers(0, 10_000))
def test_a_scene_shows_each_head_where_it_says(seed):
    image = Image.new("RGB", (400, 300))
    image.paste("white", (140, 110, 200, 170))
    scenes = Scenes(
        [Portrait.of(image, np.array([109.5, 79.5, 229.5, 199.5]))], np.ones(1), [Image.new("RGB", (9, 9))], 176
    )
    scene, heads = scenes.compose(np.random.default_rng(seed))
    for x, y, _, _ in heads[heads[:, 3] > 0.6]:
        assert scene[round(y), round(x)].min() > 200


@given(st.integers(0, 10_000))
def test_and_no_neighbour_of_that_head_passes_for_background(seed):
    image, boxes = Image.new("RGB", (500, 300)), np.array([[100, 90, 220, 210], [250, 100, 350, 200]]) - 0.5
    image.paste("white", (285, 135, 315, 165))
    portrait = Portrait.of(image, boxes[0], boxes[1:])
    scene, heads = Scenes([portrait], np.ones(1), [Image.new("RGB", (9, 9))], 176).compose(np.random.default_rng(seed))
    neighbours = heads[1 :: 1 + NEIGHBOURS]
    for x, y, side, _ in neighbours[neighbours[:, 3] > 0.6]:
        assert scene[round(y), round(x)].min() > 150
        assert side >= 20


def test_a_limit_takes_from_every_subfolder(tmp_path, blank):
    for name in ("goat/a", "goat/b", "goat/c", "yak/d", "yak/e"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        blank.save(tmp_path / f"{name}.png")
    source = Source(species="any", path=str(tmp_path), limit=2)
    assert {Path(photo.name).parent.name for photo in photos(source, None)} == {"goat", "yak"}
    assert len(list(photos(source.model_copy(update={"limit": 4, "most": 3}), None))) == 3

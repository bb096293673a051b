"""`trainers.distil`: which pictures are labelled, and that a student learns what its teacher knows."""

import re

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import zoo
from tests.photos import CAT, PERSON, gaps
from trainers.distil.footage import Footage, _shares
from trainers.distil.method import DistilMethod
from trainers.distil.recipe import DistilRecipe
from trainers.loop import train


@given(st.lists(st.integers(0, 500), min_size=1, max_size=8), st.integers(0, 900))
def test_pictures_are_shared_evenly(counts, limit):
    shares = np.array(_shares(counts, limit))
    assert shares.sum() == min(limit, sum(counts))
    assert (shares <= counts).all()
    assert (shares[shares < counts] >= shares.max() - 1).all()


def test_a_videos_end_is_held_back_and_a_broken_photo_is_left_out(tmp_path, capsys):
    first, *rest = (Image.new("RGB", (40, 30), (4 * index,) * 3) for index in range(60))
    first.save(tmp_path / "clip.gif", save_all=True, append_images=rest, duration=40)
    first.save(tmp_path / "still.png"), (tmp_path / "broken.jpg").touch()
    read = list(Footage(tmp_path, 12).read(held_back=0.2))
    shades = [(photo.image().getpixel((0, 0))[0], held) for photo, held in read if photo.path.suffix == ".gif"]
    assert [photo.path.name for photo, _ in read] == ["still.png"] + ["clip.gif"] * 10
    assert [held for _, held in shades] == [False] * 8 + [True] * 2
    assert (shades[0][0], shades[-1][0]) == (0, 236)
    assert "broken.jpg" in capsys.readouterr().err


@pytest.mark.parametrize(("count", "message"), [(17, "17 photos or frames are too few"), (20, "finds only 0 heads")])
def test_unfit_footage_is_refused_before_any_training(count, message, blank, tmp_path):
    for index in range(count):
        blank.save(tmp_path / f"{index}.png")
    recipe = DistilRecipe.read("adapt", "distil", {"teacher": "faces-small"}).on([("goat", str(tmp_path))])
    with pytest.raises(zoo.InputError, match=message):
        DistilMethod(recipe, None, torch.device("cpu"))


def test_a_student_learns_heads_points_and_kinds_from_its_teacher_alone(labelled, tmp_path):
    """Its last layers start from random weights, and the folders' labels are not read."""
    sources = [{"species": name, "path": name} for name in ("person", "cat")]
    starts = {"start_from": "dife-all", "scout_from": "finder", "teacher": "faces-small"}
    recipe = DistilRecipe(sources=sources, steps=100, batch_size=6, scene_batch=3, learning_rate=0.004, **starts)
    student = zoo.from_pretrained(train(DistilMethod, recipe, labelled, tmp_path))
    for photo, kind in ((PERSON, "person"), (CAT, "mammal")):
        image, _, truth = photo.moved(12, 0.9)
        faces = student.annotate(image)
        assert list(faces.kinds) == [kind]
        assert gaps(faces.points[0, :3], truth[:3]).max() < 0.06 * photo.side
    assert re.search(r"\n2\d heads were model-labelled", student.card)  # in 22 photos
    assert "it finds 2 of the 2 heads" in student.card

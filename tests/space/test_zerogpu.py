"""What runs on ZeroGPU, and how much of a visitor's allowance it asks for."""

import importlib

import gradio as gr
import pytest
import torch
from spaces.config import Config

from space import calls
from space.calls import heads, teaching, transfer
from space.models import gpu, shipped
from space.ui import build
from tests.photos import CAT, PERSON, gaps
from tests.space.conftest import forget
from tests.space.zerogpu import StandInZeroGpu
from zoo.fitting.reader import Schedule
from zoo.fitting.teaching import Effort
from zoo.runtime.onnx_engine import OnnxEngine

ALLOWANCE = 120  # an anonymous visitor's seconds a day
find_heads, match_points, fit_model = map(calls.served, (heads.find_heads, transfer.match_points, teaching.fit_model))


@pytest.fixture
def zero(monkeypatch):
    """Backbones and optimisers are what touches CUDA there."""
    zero = StandInZeroGpu()
    with monkeypatch.context() as patch:
        patch.setattr("spaces.GPU", zero.decorator)
        patch.setattr(Config, "zero_gpu", True)
        backbones = zero.only_in_a_worker(OnnxEngine.run, lambda engine, *_: not engine.blueprint.config.small)
        patch.setattr(OnnxEngine, "run", backbones)
        patch.setattr(torch.optim.Optimizer, "__init__", zero.only_in_a_worker(torch.optim.Optimizer.__init__))
        importlib.reload(gpu)
        forget()
        yield zero
    importlib.reload(gpu)


def test_a_photo_costs_one_short_call_and_a_small_model_none(large, zero, sent):
    build()
    searches = [{"file": sent(photo.path)} for photo in (CAT, PERSON)]
    find_heads({"model": shipped.PLAIN, "searches": searches})
    assert zero.asked == []
    for some in (searches[:1], searches[:1], searches):
        cat = find_heads({"model": shipped.ACCURATE, "searches": some})["results"][0]["frames"][0]["heads"][0]
    assert gaps([point[:2] for point in cat["points"][:4]], CAT.points).max() < 0.05 * CAT.side
    assert zero.asked[0] == zero.asked[1] <= ALLOWANCE / 20
    assert len(zero.asked) == 2


def test_clicks_are_served_from_kept_embeddings(large, zero, sent):
    photos = {"model": shipped.ACCURATE, "source": {"file": sent(PERSON.path)}, "target": {"file": sent(CAT.path)}}
    for count in range(3):
        (cat,) = match_points(photos | {"points": PERSON.points[:count].tolist()})["target"]
    assert gaps([point[:2] for point in cat["points"]], CAT.points[:2]).max() < 0.05 * CAT.side
    assert len(zero.asked) == 1
    assert zero.asked[0] <= ALLOWANCE / 10


def test_the_cause_of_an_error_survives_the_worker(large, zero, sent, tmp_path):
    (notes := tmp_path / "notes.jpg").write_text("not a photo")
    photo = {"file": sent(notes)}
    with pytest.raises(gr.Error) as raised:
        match_points({"model": shipped.ACCURATE, "source": photo, "target": photo, "points": []})
    assert raised.value.message.startswith("notes.jpg: not an image")
    assert len(zero.asked) == 1


def test_a_fit_runs_in_the_worker_once_even_if_its_answer_was_lost(large, zero, sent, monkeypatch):
    monkeypatch.setattr(Effort, "usual", lambda *_: Effort(views=1, schedule=Schedule(2)))
    head = {"box": PERSON.box.tolist(), "points": [[*point, 1] for point in PERSON.points[2:].tolist()]}
    photo, scheme = {"file": sent(PERSON.path)}, {"names": ["tip", "lip"], "skeleton": [[0, 1]]}
    for _ in range(2):
        fitted = fit_model({"model": shipped.ACCURATE, "photos": [photo | {"heads": [head]}], **scheme})
    assert fitted["report"] == {"errors": [], "doubts": []}
    assert len(zero.asked) == 1
    assert zero.asked[0] <= ALLOWANCE / 4

    (found,) = find_heads({"model": sent(fitted["file"]["offer"]), "searches": [photo]})["results"]
    assert {key: found[key] for key in scheme} == scheme
    assert (len(found["frames"][0]["heads"]), len(zero.asked)) == (1, 2)

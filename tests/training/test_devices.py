"""What a GPU refuses, what MPS lacks and what their users keep, checked without either."""

import numpy as np
import pytest
import torch
from accelerate.state import AcceleratorState
from torch.overrides import TorchFunctionMode

from tests.photos import PERSON
from tests.training.other_device import DEVICE, OtherDevice, is_there
from tests.training.small_recipes import on_a_tiny_teacher
from trainers.catalogue import TRAINERS
from trainers.finder.method import FinderMethod, FinderRecipe
from trainers.loop import train
from zoo import Faces
from zoo.evaluation.labelled import read_labelled
from zoo.evaluation.probe import probe_error
from zoo.nn.shapes import ShapePrior


class NoFloat64(TorchFunctionMode):
    moved = 0

    def __torch_function__(self, function, types, args=(), kwargs=None):
        result = function(*args, **kwargs or {})
        if function is torch.Tensor.to and any(isinstance(one, torch.device) for one in args):
            self.moved += 1
            assert result.dtype != torch.float64
        return result


class WithoutEigh(torch.Tensor):
    @classmethod
    def __torch_function__(cls, function, types, args=(), kwargs=None):
        assert function is not torch.linalg.eigh
        result = super().__torch_function__(function, types, args, kwargs)
        return result.as_subclass(torch.Tensor) if function is torch.Tensor.cpu else result


@pytest.fixture
def other_device(monkeypatch):
    monkeypatch.setenv("ACCELERATE_TORCH_DEVICE", str(DEVICE))
    AcceleratorState._reset_state(reset_partial_state=True)
    with OtherDevice():
        yield
    AcceleratorState._reset_state(reset_partial_state=True)


@pytest.mark.usefixtures("other_device")
def test_the_papers_trainers_never_mix_devices(labelled, tiny_teacher, tmp_path):
    with pytest.raises(AssertionError, match="add mixes devices"):
        torch.ones(2).to(DEVICE) + torch.ones(2)
    recipes, devices = on_a_tiny_teacher(labelled, tiny_teacher, tmp_path), []
    for name in ("stylegan", "dife", "selftrain", "sgll"):
        method_class, recipe_class, _ = TRAINERS[name]

        class Watched(method_class):
            def finish(self):
                devices.append(all(map(is_there, self.parameters())))
                return super().finish()

        train(Watched, recipe_class(**recipes[name]), None, tmp_path / name)
    assert devices == [True] * 4


def test_the_finders_batches_send_no_float64_to_the_device(labelled):
    recipe = FinderRecipe(sources=[{"species": "cat", "path": "cat"}], steps=1, batch_size=2, scene_size=64, clutter=2)
    method = FinderMethod(recipe, labelled, torch.device("cpu"))
    with NoFloat64() as device:
        method.batch(np.random.default_rng(0))
    assert device.moved >= 2


def test_a_shape_is_learned_on_a_device_without_eigh():
    points = torch.randn(20, 5, 2, generator=torch.Generator().manual_seed(0))
    found, expected = (ShapePrior.of_faces(one, 10, 0.2) for one in (points.as_subclass(WithoutEigh), points))
    assert found.modes.tolist() == expected.modes.tolist()


def test_fitting_and_probing_leave_the_callers_generators_alone(model, labelled, monkeypatch):
    for name in ("tuning.MAX_STEPS", "detectors.STEPS"):
        monkeypatch.setattr(f"zoo.fitting.{name}", 1)
    for name in ("cuda.manual_seed_all", "mps.manual_seed"):
        monkeypatch.setattr(f"torch.{name}", lambda seed: pytest.fail("a GPU was reseeded"))
    before, rows = torch.get_rng_state(), read_labelled(labelled / "cat")[:2]
    model.fit([(PERSON.path, Faces([PERSON.box], [PERSON.points[:1]], ["eye"]))])
    probe_error(model, rows, rows, epochs=1)
    assert torch.equal(torch.get_rng_state(), before)

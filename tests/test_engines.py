"""Which engine runs a network, the PyTorch one's batches, and the cache of graphs."""

import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import ClassVar

import numpy as np
import onnx
import pytest
import torch
from torch import nn

import zoo
from tests.photos import CAT
from zoo.nn.network import Network, Signature
from zoo.registry import assemble
from zoo.runtime.blueprint import Blueprint
from zoo.runtime.cache import MOST_FILES, cached
from zoo.runtime.engines import Placement
from zoo.runtime.graphs import runnable
from zoo.runtime.onnx_engine import OnnxEngine
from zoo.runtime.torch_engine import TorchEngine
from zoo.runtime.workers import serially
from zoo.store.configs import NetworkConfig


class TokensConfig(NetworkConfig):
    dynamic_int8: ClassVar[bool] = True


class Tokens(Network):
    def __init__(self, config):
        super().__init__(config)
        self.layer, self.calls = nn.Linear(16, 8), []

    def signatures(self):
        return {"forward": Signature({"tokens": torch.zeros(1, 5, 16)}, ("mixed",), {"tokens": (1,)})}

    def forward(self, tokens):
        return (self.layer(tokens),)

    def noted(self, tokens):
        self.calls.append((threading.get_ident(), len(tokens)))
        return self(tokens)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("ZOO_CACHE", str(tmp_path))
    return tmp_path / "graphs"


def test_a_small_model_stays_on_the_cpu_where_there_is_a_gpu(monkeypatch):
    monkeypatch.setattr("zoo.nn.hardware.choose_device", lambda name: torch.device(name or "meta"))
    assert isinstance(zoo.from_pretrained().engine, OnnxEngine)
    assert zoo.from_pretrained(device="meta").engine.network.device.type == "meta"
    assert zoo.from_pretrained("sgll-cat").engine.network.device.type == "meta"


def test_requests_from_many_threads_become_batches_on_one():
    engine = TorchEngine(network := Tokens(TokensConfig()), torch.device("cpu"))
    asked = [list(np.random.default_rng(count).random((count, 3 + count % 2, 16), "f4")) for count in range(1, 5)]
    with ThreadPoolExecutor(4) as pool:

        def while_busy():
            answers = [pool.submit(engine.run, "noted", items) for items in asked]
            while len(engine._waiting) < len(asked):
                threading.Event().wait(0.01)
            return answers, threading.get_ident()

        answers, thread = serially(while_busy)
        for items, answer in zip(asked, answers, strict=True):
            assert answer.result()[0] == pytest.approx(network(torch.tensor(np.stack(items)))[0].detach(), abs=1e-5)
    assert sorted(network.calls) == [(thread, 1 + 3), (thread, 2 + 4)]
    with pytest.raises(RuntimeError, match="shapes"):
        engine.run("forward", [np.zeros((2, 3), "f4")])


def test_another_architecture_is_exported_once_and_its_products_run_in_8_bits(folder, monkeypatch):
    tokens, rng = np.random.default_rng(0).normal(size=(2, 9, 16)).astype("f4"), np.random.default_rng(1)
    for _ in range(2):
        weights = {"layer.weight": rng.normal(size=(8, 16)).astype("f4"), "layer.bias": np.ones(8, "f4")}
        blueprint = Blueprint(f"{__name__}:Tokens", TokensConfig(), weights)
        exact, quick = (
            Placement("cpu", one).engine(blueprint).run("forward", tokens)[0] for one in ("float32", "auto")
        )
        assert exact == pytest.approx(tokens @ weights["layer.weight"].T + 1, abs=1e-4)
        assert 0 < np.abs(quick - exact).max() < 0.03 * np.abs(exact).max()
        monkeypatch.delattr("zoo.runtime.export.export", raising=False)
    assert "MatMulInteger" in {
        node.op_type for node in onnx.load_from_string(runnable(blueprint, "forward", True)).graph.node
    }


def test_other_weights_give_other_points_and_never_reach_the_stock_model(folder, model):
    with pytest.raises(ValueError, match="read-only"):
        model.stored.weights["projection.weight"][:] = 0
    weights = {name: array * (name != "projection.weight") for name, array in model.stored.weights.items()}
    edited = assemble(replace(model.stored, weights={k: np.asarray(v) for k, v in weights.items()}), Placement())
    stock, *found = (one.annotate(CAT.path, [CAT.box]).points for one in (model, edited, zoo.from_pretrained()))
    assert np.abs(found[0] - stock).max() > 1
    assert np.array_equal(found[1], stock)
    assert len(list(folder.iterdir())) == 2


def test_a_new_model_leaves_no_copy_of_its_weights_in_the_cache(folder, model):
    assert len(model.with_weights(model.stored).annotate(CAT.path, [CAT.box])) == 1
    assert not folder.exists()


@pytest.mark.parametrize("damage", [lambda old: old[:-9], lambda old: b"", lambda old: old.replace(b"graph", b"grape")])
def test_a_damaged_file_in_the_cache_is_made_again(folder, damage):
    content = b"a graph\nof some length"
    assert cached([b"a"], lambda: content) == cached([b"a"], pytest.fail) == content
    (path,) = folder.iterdir()
    path.write_bytes(damage(path.read_bytes()))
    assert cached([b"a"], lambda: content) == cached([b"a"], pytest.fail) == content


def test_a_cache_that_cannot_be_written_or_found_costs_only_time(folder, monkeypatch):
    def no_home():
        raise RuntimeError("Could not determine home directory.")

    folder.write_text("in the way")
    assert cached([b"a"], lambda: b"graph") == b"graph"
    monkeypatch.delenv("ZOO_CACHE")
    monkeypatch.setattr("pathlib.Path.home", no_home)
    assert cached([b"a"], lambda: b"graph") == b"graph"


def test_the_cache_does_not_grow_without_end(folder):
    for index in range(MOST_FILES + 3):
        cached([bytes([index])], lambda: b"graph")
    assert len(list(folder.iterdir())) == MOST_FILES

"""The fast path must give what the PyTorch definition gives."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from hypothesis import example, given
from hypothesis import strategies as st

import zoo
from tests.photos import CAT, PERSON, gaps
from trainers.graphs import wanted
from zoo.cli import main
from zoo.geometry.boxes import iou, to_photo
from zoo.geometry.crops import crop
from zoo.nn.linear import solve
from zoo.runtime.graphs import SHIPPED_GRAPHS
from zoo.runtime.networks import build, store
from zoo.runtime.onnx_engine import OnnxEngine
from zoo.runtime.torch_engine import TorchEngine

GRAPHS = wanted()


@given(st.integers(1, 32), st.floats(0, 6), st.integers(0, 99))
@example(32, 6, 0)
@example(3, 6, 0)
def test_the_solver_is_as_exact_as_float32_allows(size, digits, seed):
    torch.manual_seed(seed)
    axes, targets = torch.linalg.qr(torch.randn(3, size, size)).Q, torch.randn(3, size, 2)
    system = axes * torch.logspace(0, digits, size) @ axes.mT
    truth = torch.linalg.solve(system.double(), targets.double())
    errors = (solve(system, targets) - truth).norm(dim=(1, 2)) / truth.norm(dim=(1, 2))
    assert errors.max() < 1e-5 + 10**digits * torch.finfo().eps


def test_the_shipped_graphs_are_those_that_the_shipped_models_need():
    assert sorted(path.name for path in SHIPPED_GRAPHS.iterdir()) == sorted(GRAPHS), "run python -m trainers.graphs"
    assert not any(b".py" in path.read_bytes() for path in SHIPPED_GRAPHS.iterdir())


def assert_the_engines_agree(blueprint, method):
    """On two heads, or on random numbers. Each input's free axes are longer than those it was exported with."""
    network, rng = build(blueprint), np.random.default_rng(0)
    (inputs, _, free, *_), arrays = network.signatures()[method], []
    for name, sample in inputs.items():
        shape = [2 * side if axis in free.get(name, ()) else side for axis, side in enumerate(sample.shape)][1:]
        if sample.dtype == torch.uint8:
            arrays.append([crop(photo.image, photo.box, (shape[1], shape[0])) for photo in (PERSON, CAT)])
        else:
            arrays.append(list(rng.uniform(-1.1, 1.1, (2, *shape)).astype("f4")))
    engines = OnnxEngine(blueprint, quantised=False, cached=False), TorchEngine(network, torch.device("cpu"))
    items, shared = arrays[0][: 1 if arrays[1:] else 2], [values[0] for values in arrays[1:]]
    for found, expected in zip(*(engine.run(method, items, *shared) for engine in engines), strict=True):
        np.testing.assert_allclose(
            found, expected, atol=2e-3, rtol=1e-4, err_msg="run python -m trainers.graphs --again"
        )


@pytest.mark.parametrize("name", GRAPHS)
def test_a_shipped_graph_gives_what_its_network_gives(name):
    blueprint, method = GRAPHS[name]
    if method == "locate_with_mirror_image":
        blueprint = blueprint._replace(config=blueprint.config.model_copy(update={"mirror": (1, 0, 2, -1)}))
    assert_the_engines_agree(blueprint, method)


def test_the_shipped_graphs_take_other_points_and_settings(model, monkeypatch):
    monkeypatch.delattr("zoo.runtime.export.export")
    weights, kept = dict(model.stored.weights), np.r_[2, 4:28]  # the nose and the supports
    weights |= {name: weights[name][kept] for name in ("points.looks", "points.mean_shape")}
    weights["points.shape_modes"] = weights["points.shape_modes"].reshape(28, 2, -1)[kept].reshape(50, -1)
    weights["points.corrections"] = weights["points.corrections"][:1, 2:3]
    weights["points.resemblance"] = weights["points.resemblance"][:1]
    changes = {"names": ("nose",), "species": 1, "mirror": (0,), "leeway": 0.02, "pull_reach": 0.5}
    config = model.config.model_copy(update=changes)
    assert_the_engines_agree(model.blueprint._replace(config=config, weights=weights), "locate_with_mirror_image")
    discovered = zoo.from_pretrained("selftrain-cat").blueprint
    assert_the_engines_agree(
        discovered._replace(config=discovered.config.model_copy(update={"least_score": 0.5})), "locate"
    )


def exported(model, folder, *options):
    """The graph that `zoo export` writes, as a function of a batch of crops."""
    model.save_pretrained(folder / "model")
    assert main(["export", "--model", str(folder / "model"), "--out", str(folder / "model.onnx"), *options]) == 0
    session = onnxruntime.InferenceSession(folder / "model.onnx")
    assert json.loads(session.get_modelmeta().custom_metadata_map["names"]) == model.names
    assert (folder / "model.finder.onnx").exists() == (model.config.method != "finder")
    return lambda crops: session.run(None, {"images": crops})


def both_heads(model):
    return np.stack([crop(photo.image, photo.box, model.config.crop_size) for photo in (PERSON, CAT)])


@pytest.mark.parametrize("name", ["dife-all", "faces-small", "finder", "headpose-cat", "selftrain-cat"])
def test_a_float_export_gives_the_results_of_pytorch(name, tmp_path):
    model = zoo.from_pretrained(name)
    network, crops = build(model.blueprint).requires_grad_(False), torch.tensor(both_heads(model))
    expected = getattr(network, model.exported)(crops) if model.exported else network.read(*network.features(crops))
    for found, values in zip(exported(model, tmp_path, "--precision", "float32")(crops.numpy()), expected, strict=True):
        np.testing.assert_allclose(found, values, atol=2e-3)


def test_a_model_inside_a_backbone_is_not_exported(large, tmp_path, capsys):
    assert main(["export", "--model", "faces-large", "--out", str(tmp_path / "model.onnx")]) == 1
    assert ("backbone" in capsys.readouterr().err, list(tmp_path.iterdir())) == (True, [])


def test_an_export_replaces_no_finder(tmp_path):
    (tmp_path / "a.finder.onnx").write_text("mine")
    assert main(["export", "--out", str(tmp_path / "a.onnx")]) == 1
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_an_8_bit_export_gives_the_points_of_annotate(model, tmp_path):
    points, _ = exported(model, tmp_path)(both_heads(model))
    assert "QuantizeLinear" in {node.op_type for node in onnx.load(tmp_path / "model.onnx").graph.node}
    for photo, found in zip((PERSON, CAT), points, strict=True):
        assert to_photo(found, photo.box) == pytest.approx(model.annotate(photo.path, [photo.box]).points[0], abs=1e-3)


def test_the_manuals_onnx_example_needs_no_torch_and_no_box(tmp_path):
    (code,) = re.findall(r"```py\n(.*?)```", (Path(__file__).parents[1] / "docs/onnx.md").read_text("utf-8"), re.DOTALL)
    shutil.copy(PERSON.path, tmp_path)
    assert main(["export", "--model", "faces-small", "--out", str(tmp_path / "faces-small.onnx")]) == 0
    script = f"import sys; sys.modules['torch'] = sys.modules['zoo'] = None\n{code}"
    output = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, check=True)
    found = [[float(value) for value in line.split()[1:3]] for line in output.stdout.splitlines()]
    assert len(found) == 11
    assert gaps(found[:4], zoo.from_pretrained("faces-small").annotate(PERSON.path).points[0, :4]).max() < 2


def moved_by_8_bits(name, result):
    """How far the points or angles lie from those in float32, on tilted views of a head that is 96 px wide."""
    quick, exact = (zoo.from_pretrained(name, precision=precision) for precision in ("auto", "float32"))
    photo = PERSON if "human" in name else CAT
    views = [photo.moved(degrees, 96 / photo.side)[:2] for degrees in range(-40, 41, 10)]
    return gaps(*(np.array([result(one.annotate(image, [box])) for image, box in views]) for one in (quick, exact)))


@pytest.mark.parametrize("name", [name for name in zoo.list_models() if name.startswith("dife-")])
def test_8_bits_move_a_named_point_by_a_fraction_of_a_pixel(name):
    moves = moved_by_8_bits(name, lambda faces: faces.points)
    assert 0 < moves.mean() < 0.15
    assert moves.max() < 0.6


@pytest.mark.parametrize("name", ["selftrain-human", "selftrain-cat"])
def test_8_bits_hardly_move_most_discovered_points(name):
    # One that is out of the picture has several equally poor places, and may take another.
    assert 0 < np.median(moved_by_8_bits(name, lambda faces: faces.points)) < 0.15


@pytest.mark.parametrize("name", ["headpose-human", "headpose-cat"])
def test_8_bits_turn_a_head_by_a_fraction_of_a_degree(name):
    assert 0 < moved_by_8_bits(name, lambda faces: faces.angles).mean() < 0.3


def test_8_bits_bear_a_channel_that_has_only_a_bias(model):
    network, pixels = build(model.blueprint), torch.tensor(crop(CAT.image, CAT.box, 96)[None])
    norm = network.encoder.up[-1].mix[1]
    norm.weight.data[0], norm.bias.data[0] = 0, 8
    quick = model.with_weights(store(network, pixels))
    assert quick.engine.quantised
    assert (network.embed(pixels)[0].detach().numpy() * quick.embed_boxes(CAT.image, CAT.box[None])).sum(
        -1
    ).min() > 0.99


def test_ranges_are_measured_in_the_order_of_the_stored_ones(model):
    views = [photo.moved(degrees, 1)[:2] for photo in (PERSON, CAT) for degrees in range(-30, 31, 12)]
    crops = torch.tensor(np.stack([crop(image, box, 96) for image, box in views]))
    measured, stored = store(build(model.blueprint), crops).weights["ranges"], model.stored.weights["ranges"]
    assert np.array_equal(measured == 0, stored == 0)
    assert measured == pytest.approx(stored, rel=0.4)


def test_the_8_bit_finder_finds_what_the_float_one_finds(finder):
    exact = zoo.from_pretrained("finder", precision="float32")
    assert all(finder.blueprint.ranges(method) is not None for method in ("judge", "scout.maps"))
    for photo in (PERSON, CAT):
        assert iou(*(one.search.candidates(photo.image, [3, 7])[0] for one in (finder, exact)))[:, 0].max() > 0.9
        assert iou(finder.annotate(photo.path).boxes, exact.annotate(photo.path).boxes).max() > 0.95


def test_a_reader_may_reuse_its_buffer(model):
    def frames(buffer):
        for shift in range(0, 80, 10):
            buffer[:] = np.roll(np.asarray(PERSON.image), shift, 1)
            yield buffer

    noses = [faces.points[0, 2, 0] for faces in model.annotate_many(frames(np.empty((512, 512, 3), np.uint8)))]
    assert np.diff(noses) == pytest.approx([10] * 7, abs=2)


def test_onnx_runtime_reports_to_nobody():
    clean = {key: value for key, value in os.environ.items() if key != "ORT_DISABLE_TELEMETRY"}
    script = "import os, sys, zoo; print(os.environ['ORT_DISABLE_TELEMETRY'], 'onnxruntime' in sys.modules)"
    assert (
        subprocess.run([sys.executable, "-c", script], env=clean, capture_output=True, text=True).stdout == "1 False\n"
    )

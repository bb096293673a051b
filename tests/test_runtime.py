"""The fast path must give what the PyTorch definition gives."""

import copy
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
from hypothesis import given
from hypothesis import strategies as st

import zoo
from tests.photos import CAT, PERSON, gaps
from zoo.cli import main
from zoo.geometry.boxes import overlaps, to_photo
from zoo.geometry.crops import crop
from zoo.nn.linear import solve


@given(st.integers(1, 32), st.floats(0, 4), st.integers(0, 99))
def test_the_solver_agrees_with_torchs(size, digits, seed):
    torch.manual_seed(seed)
    axes, targets = torch.linalg.qr(torch.randn(3, size, size)).Q, torch.randn(3, size, 2)
    system = axes * torch.logspace(0, digits, size) @ axes.mT
    torch.testing.assert_close(solve(system, targets), torch.linalg.solve(system, targets), atol=5e-3, rtol=5e-3)


def exported(model, folder):
    """The graph that `zoo export` writes, as a function of a crop."""
    model.save_pretrained(folder / "model")
    assert main(["export", "--model", str(folder / "model"), "--out", str(folder / "model.onnx")]) == 0
    session = onnxruntime.InferenceSession(folder / "model.onnx")
    assert json.loads(session.get_modelmeta().custom_metadata_map["names"]) == model.names
    return lambda pixels: session.run(model.exported[1:], {"images": pixels[None]})


def test_a_float_export_gives_the_results_of_pytorch(each_model, tmp_path, capsys):
    if each_model.config.method == "sgll":
        each_model.save_pretrained(tmp_path / "model")
        status = main(["export", "--model", str(tmp_path / "model"), "--out", str(tmp_path / "model.onnx")])
        assert (status, "backbone" in capsys.readouterr().err) == (1, True)
        return
    model = copy.deepcopy(each_model).train().eval()
    graph = exported(model, tmp_path)
    for photo in (PERSON, CAT):
        pixels = crop(photo.image, photo.box, model.config.crop_size)
        with torch.no_grad():
            expected = getattr(model, model.exported[0])(torch.tensor(pixels[None]))
        for found, wanted in zip(graph(pixels), expected, strict=True):
            assert found == pytest.approx(wanted.numpy(), abs=2e-3)


def test_an_8_bit_export_gives_the_points_of_annotate(model, tmp_path):
    graph = exported(model, tmp_path)
    assert "QuantizeLinear" in {node.op_type for node in onnx.load(tmp_path / "model.onnx").graph.node}
    for photo in (PERSON, CAT):
        points = to_photo(graph(crop(photo.image, photo.box, model.config.crop_size))[0], photo.box)
        assert points == pytest.approx(model.annotate(photo.path, [photo.box]).points, abs=1e-3)


def test_the_manuals_onnx_example_needs_no_torch(model, tmp_path):
    (code,) = re.findall(r"```py\n(.*?)```", (Path(__file__).parents[1] / "docs/onnx.md").read_text("utf-8"), re.DOTALL)
    shutil.copy(PERSON.path, tmp_path)
    assert main(["export", "--out", str(tmp_path / "dife-all.onnx")]) == 0
    script = f"import sys; sys.modules['torch'] = sys.modules['zoo'] = None\n{code}"
    output = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, check=True)
    found = [[float(value) for value in line.split()[1:3]] for line in output.stdout.splitlines()]
    assert gaps(found, model.annotate(PERSON.path, [PERSON.box + 0.5]).points[0]).max() < 0.3


def moved_by_8_bits(name, result):
    """How far the points or angles lie from those in float32, on tilted views of a head that is 96 px wide."""
    quick, exact = (zoo.from_pretrained(name, device="cpu") for _ in range(2))
    assert (quick.ranges is None, exact.train().eval().ranges is None) == (False, True)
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


def test_8_bits_bear_a_channel_that_has_only_a_bias():
    model, pixels = zoo.from_pretrained(device="cpu").train().eval(), crop(CAT.image, CAT.box, 96)
    norm = model.encoder.up[-1].mix[1]
    norm.weight.data[0], norm.bias.data[0] = 0, 8
    (exact,) = model.run("embedding", [pixels])
    model.measure_ranges(torch.tensor(pixels[None]))
    assert (exact * model.run("embedding", [pixels])[0]).sum(-1).min() > 0.99


def test_the_8_bit_finder_finds_what_the_float_one_finds(finder):
    exact = copy.deepcopy(finder).train().eval()
    assert all(network.ranges is not None for network in (finder, finder.scout))
    for photo in (PERSON, CAT):
        assert overlaps(*(one.candidates(photo.image, [3, 7])[0] for one in (finder, exact)))[:, 0].max() > 0.9
        assert overlaps(finder.annotate(photo.path).boxes, exact.annotate(photo.path).boxes).max() > 0.95


def test_the_graphs_of_transfer_take_any_number_of_points_and_agree_with_pytorch():
    model, rng = zoo.from_pretrained(device="cpu").train().eval(), np.random.default_rng(0)
    source, target = (crop(photo.image, photo.box, 96) for photo in (PERSON, CAT))
    for count in (1, 7, 2):
        points = rng.uniform(-1.1, 1.1, (count, 2)).astype(np.float32)
        with torch.no_grad():
            (looks,) = model.looks(torch.tensor(source[None]), torch.tensor(points[None]))
            expected = model.match(*model.embedding(torch.tensor(target[None])), looks)
        found = model.run("match", *model.run("embedding", [target]), model.run("looks", [source], points)[0][0])
        for values, wanted in zip(found, expected, strict=True):
            assert values == pytest.approx(wanted.numpy(), abs=2e-3)


def test_new_weights_replace_the_graph_and_a_used_model_still_copies():
    model, other = (zoo.from_pretrained(name, device="cpu") for name in ("dife-human-cat", "dife-dog-cat"))
    before = model.embed(CAT.path)
    assert np.array_equal(copy.deepcopy(model).embed(CAT.path), before)
    model.adopt(other)
    assert np.array_equal(model.embed(CAT.path), other.train().eval().embed(CAT.path))
    assert not np.array_equal(model.embed(CAT.path), before)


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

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
from zoo.geometry import crop, overlaps
from zoo.linear import solve
from zoo.search import QUICK, quick_path


@given(st.integers(1, 32), st.floats(0, 4), st.integers(0, 99))
def test_the_solver_agrees_with_torchs(size, digits, seed):
    torch.manual_seed(seed)
    axes, targets = torch.linalg.qr(torch.randn(3, size, size)).Q, torch.randn(3, size, 2)
    system = axes * torch.logspace(0, digits, size) @ axes.mT
    torch.testing.assert_close(solve(system, targets), torch.linalg.solve(system, targets), atol=5e-3, rtol=5e-3)


def test_an_export_gives_the_results_of_pytorch(each_model, tmp_path, capsys):
    each_model.save_pretrained(tmp_path / "model")
    status = main(["export", "--model", str(tmp_path / "model"), "--out", str(tmp_path / "model.onnx")])
    if each_model.config.method == "sgll":
        assert (status, "backbone" in capsys.readouterr().err) == (1, True)
        return
    session, (method, *names) = onnxruntime.InferenceSession(tmp_path / "model.onnx"), each_model.exported
    assert json.loads(session.get_modelmeta().custom_metadata_map["names"]) == each_model.names
    for photo in (PERSON, CAT):
        pixels = crop(photo.image, photo.box, each_model.config.crop_size)[None].copy()
        with torch.no_grad():
            expected = getattr(each_model, method)(torch.from_numpy(pixels))
        for found, wanted in zip(session.run(names, {"images": pixels}), expected, strict=True):
            assert found == pytest.approx(wanted.numpy(), abs=2e-3)


def test_the_manuals_onnx_example_needs_no_torch(model, tmp_path):
    (code,) = re.findall(r"```py\n(.*?)```", (Path(__file__).parents[1] / "docs/onnx.md").read_text("utf-8"), re.DOTALL)
    shutil.copy(PERSON.path, tmp_path)
    assert main(["export", "--out", str(tmp_path / "dife-all.onnx")]) == 0
    script = f"import sys; sys.modules['torch'] = sys.modules['zoo'] = None\n{code}"
    output = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, check=True)
    found = [[float(value) for value in line.split()[1:3]] for line in output.stdout.splitlines()]
    assert gaps(found, model.annotate(PERSON.path, [PERSON.box + 0.5]).points[0]).max() < 0.3


def test_the_8_bit_search_is_of_the_shipped_weights_and_agrees_with_them(model, finder):
    for name, methods in QUICK.items():
        for method in methods:
            (stamp,) = [
                item.value for item in onnx.load(quick_path(name, method)).metadata_props if item.key == "fingerprint"
            ]
            assert stamp == zoo.from_pretrained(name).fingerprint(), "run python -m trainers.quantise"
    for photo in (PERSON, CAT):
        assert overlaps(model.annotate(photo.path).boxes, finder.annotate(photo.path).boxes).max() > 0.95


def test_new_weights_replace_the_graph_and_a_used_model_still_copies():
    model, other = (zoo.from_pretrained(name, device="cpu") for name in ("dife-human-cat", "dife-dog-cat"))
    before = model.embed(CAT.path)
    assert np.array_equal(copy.deepcopy(model).embed(CAT.path), before)
    model.adopt(other)
    assert np.array_equal(model.embed(CAT.path), other.embed(CAT.path))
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

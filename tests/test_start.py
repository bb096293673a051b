"""What one photo from a cold start must do without."""

import subprocess
import sys

from PIL import Image

from tests.photos import CAT
from zoo.media import images

SLOW = "torch onnx av pandas yaml h5py huggingface_hub imagecodecs tifffile PIL.PdfImagePlugin zoo.formats.coco"


def test_a_photo_becomes_a_table_without_the_slow_imports(model, tmp_path):
    model.annotate(CAT.path)  # which leaves its graphs in the cache
    script = "import sys, zoo.cli; zoo.cli.main(); print(*sys.modules)"
    line = [sys.executable, "-c", script, "annotate", CAT.path, "--model", "dife-all", "--out", tmp_path / "a.csv"]
    imported = subprocess.run(line, check=True, capture_output=True, text=True).stdout.split()
    assert ",ok," in (tmp_path / "a.csv").read_text()
    assert "onnxruntime" in imported
    assert set(SLOW.split()) & set(imported) == set()


def test_the_suffixes_are_those_that_pillow_knows():
    known = Image.registered_extensions().items()
    assert {suffix for suffix, kind in known if kind in (*images.FORMATS, "MPO")} == images.SUFFIXES

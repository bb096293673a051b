"""The manual's programs run, and find what is on the example photos."""

import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import zoo
from tests.photos import CAT, EXAMPLES, gaps

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def on_the_cat(faces):
    """Whether `faces` is the cat alone, with its eyes and nose in their places."""
    found = [faces.points[0, faces.names.index(name)] for name in ("right_eye", "left_eye", "nose")]
    return len(faces) == 1 and gaps(found, CAT.points[:3]).max() < 0.05 * CAT.side


def readme(made, printed):
    assert on_the_cat(made["faces"])
    assert gaps(printed[-1][0][0], CAT.points[:1]).max() < 0.04 * CAT.side  # the astronaut's right eye, moved


def api(made, printed):
    assert on_the_cat(made["faces"])
    assert gaps(printed[0][0]["nose"], CAT.points[2]) < 0.05 * CAT.side
    assert Image.open("cat-landmarks.jpg").size == CAT.image.size
    assert Image.open("figure.png").width == 3 * CAT.image.width


def head_pose(made, printed):
    (across, down), both = CAT.points[1] - CAT.points[0], made["both"]
    assert on_the_cat(both)
    assert both.angles[0, 2] == pytest.approx(np.degrees(np.arctan2(down, across)), abs=6)  # the line of its eyes


def own_points(made, printed):
    (chin, brow), (right_eye, left_eye, nose, _) = printed[-1][0][0], CAT.points
    assert zoo.from_pretrained("my-model").names == ["chin", "right_brow"]
    assert chin[1] > nose[1]
    assert gaps(brow, right_eye) < min(gaps(brow, left_eye), 0.2 * CAT.side)


CHECKS = {"README.md": readme, "api.md": api, "head-pose.md": head_pose, "own-points.md": own_points}


@pytest.mark.parametrize(
    "page", [page for page in PAGES if "```python" in page.read_text("utf-8")], ids=lambda page: page.name
)
def test_the_examples_do_what_they_say(page, tmp_path, monkeypatch):
    shutil.copytree(EXAMPLES, tmp_path / "space" / "examples")
    monkeypatch.chdir(tmp_path)
    printed = []
    made = {"print": lambda *values: printed.append(values)}
    for code in re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL):
        exec(code, made)
    CHECKS[page.name](made, printed)

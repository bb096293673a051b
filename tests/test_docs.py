import re
import shutil
from pathlib import Path

import pytest

from tests.photos import EXAMPLES

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize(
    "page", [page for page in PAGES if "```python" in page.read_text("utf-8")], ids=lambda page: page.name
)
def test_the_examples_run(page, tmp_path, monkeypatch, capsys):
    shutil.copytree(EXAMPLES, tmp_path / "space" / "examples")
    monkeypatch.chdir(tmp_path)
    for code in re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL):
        exec(code, {})
    assert re.search(r"\d+\.\d+", capsys.readouterr().out)

"""./run, with stand-ins for Python that only note what they were asked."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
OLD = "#!/bin/sh\nexit 1\n"
NEW = """#!/bin/sh
echo "$0 $*" >> calls
if [ "$2" = venv ]; then mkdir -p "$(dirname {inside})" && cp "$0" {inside}; fi
"""


def script(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)


@pytest.fixture
def run(tmp_path):
    for name in ("run", "pyproject.toml", ".python-version"):
        shutil.copy(ROOT / name, tmp_path)
    script(tmp_path / "tools/python3", OLD)
    script(tmp_path / ".venv/bin/python", OLD)
    variables = os.environ | {"PATH": f"{tmp_path / 'tools'}{os.pathsep}{os.environ['PATH']}", "PYTHON": ""}
    return lambda **more: subprocess.run(
        ["bash", "run", "test", "-q"], cwd=tmp_path, env=variables | more, capture_output=True, text=True
    )


@pytest.mark.parametrize("inside", [".venv/bin/python", ".venv/Scripts/python.exe"])
def test_an_old_environment_is_set_aside_and_the_new_one_is_found_on_any_system(tmp_path, run, inside):
    script(tmp_path / "tools/python", NEW.format(inside=inside))
    assert (run().returncode, run().returncode) == (0, 0)
    calls = (tmp_path / "calls").read_text()
    assert (calls.count(f"{inside} -m pip install -e .[dev]"), calls.count(f"{inside} -m pytest -q")) == (1, 2)
    assert [path.read_text() for path in tmp_path.glob(".venv-old-*/.venv/bin/python")] == [OLD]


def test_another_python_is_named_and_changes_nothing(tmp_path, run):
    result = run(PYTHON="python3")
    assert (result.returncode, "needs Python 3.14; tried python3" in result.stderr) == (1, True)
    assert [path.name for path in tmp_path.glob(".venv*")] == [".venv"]

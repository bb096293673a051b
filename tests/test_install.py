"""Outside the checkout, offline, and with only the dependencies that the package declares."""

import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from importlib.metadata import distribution
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from space.deploy import assemble
from tests.photos import CAT

ROOT = Path(__file__).parents[1]
SERVE = """
from gradio_client import Client, handle_file
from space.ui import build, launch
client = Client(launch(build(), prevent_thread_lock=True, quiet=True), verbose=False, analytics_enabled=False)
print(client.predict(handle_file("cat.jpg"), "dife-all", api_name="/annotate")[2])
"""


def closure(requirements, extras=("",)):
    """The names of the installed distributions that `requirements` need."""
    seen, waiting = set(), [(Requirement(line), extras) for line in requirements]
    while waiting:
        wanted, parents = waiting.pop()
        key = canonicalize_name(wanted.name), frozenset(wanted.extras)
        if key not in seen and (
            not wanted.marker or any(wanted.marker.evaluate({"extra": extra}) for extra in parents)
        ):
            seen.add(key)
            waiting += [(Requirement(line), ("", *wanted.extras)) for line in distribution(wanted.name).requires or ()]
    return {name for name, _ in seen} - {"face-zoo"}


class Environment:
    """A new virtual environment, into which this one's copies of some packages are linked, to save downloading them."""

    def __init__(self, folder, requirements):
        venv.create(folder, symlinks=True)
        self.folder, self.python = folder, folder / "bin" / "python"
        self.packages = Path(sysconfig.get_path("purelib", vars={"base": folder}))
        self.add(requirements)
        shutil.copy(CAT.path, folder)

    def add(self, requirements):
        for package in map(distribution, closure(requirements)):
            for top in {file.parts[0] for file in package.files} - {"..", "__pycache__"}:
                if not (self.packages / top).exists():
                    (self.packages / top).symlink_to(package.locate_file(top))

    def install(self, source):
        options = [
            "--no-deps",
            "--no-build-isolation",
            "--no-index",
            "--no-compile",
            "--ignore-installed",
            "--prefix",
            self.folder,
        ]
        subprocess.run(
            [sys.executable, "-m", "pip", "install", "-q", *options, source], check=True, capture_output=True
        )

    def run(self, *arguments, cwd=None):
        variables = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
        variables |= {"HF_HUB_OFFLINE": "1", "ZOO_CACHE": str(self.folder / "cache"), "NO_PROXY": "127.0.0.1"}
        output = subprocess.run(
            [self.python, *arguments], cwd=cwd or self.folder, env=variables, capture_output=True, text=True
        )
        assert output.returncode == 0, output.stderr
        return output.stdout


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A git repository of the project's files as they are now."""
    folder = tmp_path_factory.mktemp("source")
    for name in ("zoo", "trainers", "space", "model_cards"):
        shutil.copytree(ROOT / name, folder / name, symlinks=True, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, folder)
    author = ["-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "core.hooksPath=/dev/null"]
    for command in (["init", "-q"], ["add", "."], [*author, "commit", "-qm", "Snapshot"]):
        subprocess.run(["git", *command], cwd=folder, check=True)
    return folder


def annotates(environment):
    found = environment.run(
        "-c", "import zoo; print(zoo.__file__, len(zoo.from_pretrained().annotate('cat.jpg')))"
    ).split()
    environment.run(
        environment.folder / "bin/zoo",
        "annotate",
        "cat.jpg",
        "--pose",
        "headpose-cat",
        "--format",
        "deeplabcut",
        "--out",
        "dlc",
    )
    return (
        found == [str(environment.packages / "zoo/__init__.py"), "1"]
        and ",ok," in (environment.folder / "dlc.csv").read_text()
    )


def test_from_a_git_url(source, tmp_path):
    environment = Environment(tmp_path, ["face-zoo"])
    environment.install(f"git+{source.as_uri()}")
    assert annotates(environment)
    assert not (environment.packages / "gradio").exists()


def test_from_a_wheel_with_each_extra(source, labelled, tmp_path):
    build = ["wheel", "-q", "--no-deps", "--no-build-isolation", "--no-index", "-w", tmp_path / "dist", source]
    subprocess.run([sys.executable, "-m", "pip", *build], check=True, capture_output=True)
    environment = Environment(tmp_path / "env", ["face-zoo"])
    environment.install(*(tmp_path / "dist").glob("face_zoo-*.whl"))
    assert annotates(environment)
    environment.add(["face-zoo[train]"])
    settings = ["--set", "steps=2", "batch_size=2", "scene_size=96", "clutter=5"]
    assert "The model is in" in environment.run(
        "-m", "trainers.finder", "--data", labelled / "cat", "--out", "run", *settings
    )
    environment.add(["face-zoo[space]"])
    assert "Found 1 face" in environment.run("-c", SERVE)


def test_the_assembled_space_starts_with_its_requirements_alone(tmp_path):
    assemble(tmp_path / "space")
    environment = Environment(tmp_path / "env", (tmp_path / "space/requirements.txt").read_text().split())
    shutil.copy(CAT.path, tmp_path / "space")
    script = SERVE.replace("import build, launch", "import launch; from app import demo").replace("build()", "demo")
    assert "Found 1 face" in environment.run("-c", script, cwd=tmp_path / "space")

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

import zoo
from space.deploy import assemble
from tests.photos import CAT, gaps

ROOT = Path(__file__).parents[1]
ANNOTATE = """
import sys, zoo
(nose,) = zoo.from_pretrained(sys.argv[1], device="cpu").annotate("cat.jpg")["nose"]
print(zoo.__file__, *nose, sep="\\n")
"""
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

    def run(self, *arguments, cwd=None, **more):
        variables = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
        variables |= {"HF_HUB_OFFLINE": "1", "NO_PROXY": "127.0.0.1"} | more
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


@pytest.fixture(scope="module")
def from_git(source, tmp_path_factory):
    environment = Environment(tmp_path_factory.mktemp("git"), ["face-zoo"])
    environment.install(f"git+{source.as_uri()}")
    return environment


@pytest.fixture(scope="module")
def from_wheel(source, tmp_path_factory):
    dist = tmp_path_factory.mktemp("dist")
    build = ["wheel", "-q", "--no-deps", "--no-build-isolation", "--no-index", "-w", dist, source]
    subprocess.run([sys.executable, "-m", "pip", *build], check=True, capture_output=True)
    environment = Environment(tmp_path_factory.mktemp("wheel"), ["face-zoo"])
    environment.install(*dist.glob(f"face_zoo-{zoo.__version__}-*.whl"))
    return environment


@pytest.mark.parametrize("name", [name for name in ("faces-small", "faces-large") if name in zoo.list_models()])
@pytest.mark.parametrize("way", ["from_git", "from_wheel"])
def test_the_core_install_annotates_with_each_faces_model(way, name, request):
    environment = request.getfixturevalue(way)
    if name == "faces-large":
        request.getfixturevalue("large")  # which downloads its backbone
    offline = {"HF_HUB_CACHE": str(environment.folder / "empty")} if name == "faces-small" else {}
    file, *nose = environment.run("-c", ANNOTATE, name, **offline).splitlines()
    assert file == str(environment.packages / "zoo/__init__.py")
    assert gaps([float(value) for value in nose], CAT.anchors["nose"]) < 0.05 * CAT.side


def test_the_core_installs_command_exports_and_reports_from_an_empty_cache(from_git):
    command, cache = from_git.folder / "bin/zoo", str(from_git.folder / "cache")
    options = ["--model", "dife-all", "--pose", "headpose-cat", "--format", "deeplabcut", "--out", "dlc"]
    from_git.run(command, "annotate", "cat.jpg", *options, ZOO_CACHE=cache)
    from_git.run(command, "report", "dlc.csv")
    assert not (from_git.packages / "gradio").exists()
    assert ",ok," in (from_git.folder / "dlc.csv").read_text()
    assert "data:image/jpeg" in (from_git.folder / "dlc.html").read_text("utf-8")


def test_a_wheel_with_each_extra(from_wheel, labelled):
    environment = from_wheel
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

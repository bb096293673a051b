"""A model that costs nothing, and inputs for it, for tests of what surrounds a model."""

import csv
import io
import os
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

import zoo.cli
from zoo.media.images import load_image
from zoo.media.video import write_video


class FakeModel:
    """It sees a rider and a horse, whose noses are at the picture's brightness. The model "kinds" tells them apart."""

    names, config = ("nose",), SimpleNamespace(method="fake")
    gives_angle_scores, skeleton, following = False, (), None

    def __init__(self, name, seen, finder=None):
        self.name, self.seen, self.finder, self.gives_kinds = name, seen, finder, name == "kinds"

    def fingerprint(self):
        return self.name

    def finder_fingerprint(self):
        return self.finder

    def annotate_many(self, images, boxes=None, errors="raise", pose=None):
        for index, image in enumerate(images):
            self.seen.append(image if isinstance(image, str) else "frame")
            try:
                nose = np.mean(load_image(image)) / 10
            except zoo.InputError as error:
                yield error
                continue
            heads = boxes[index] if boxes else [[0, 0, 15, 15], [16, 16, 30, 30]]
            kinds = ["person", "mammal"][: len(heads)] if self.gives_kinds else None
            faces = zoo.Faces(heads, np.full((len(heads), 1, 2), nose), self.names)
            faces.kinds = kinds if kinds is None else np.array(kinds, object)
            yield faces


@pytest.fixture
def seen(tmp_path, monkeypatch):
    """What the fake model has been shown. Commands run in a new folder, which holds `album`."""
    seen = []
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("os.fsync", lambda _: None)  # only a power cut could tell, and these tests would wait for it
    monkeypatch.setattr(
        "zoo.cli.annotate.from_pretrained", lambda name, finder=None, **_: FakeModel(name, seen, finder)
    )
    for shade, name in enumerate("bdf"):
        photo(f"album/{name}.png", 40 * shade)
    return seen


def photo(path, shade):
    """Of one size in bytes, whatever the shade."""
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Image.new("L", (32, 32), shade).save(path, compress_level=0)


def clip(path, count=6):
    write_video(Path(path), ((index / 10, Image.new("RGB", (32, 32), (20 * index,) * 3)) for index in range(count)))


def main(arguments):
    """With the small model, unless another is named."""
    named = arguments[0] not in ("annotate", "evaluate") or "--model" in arguments
    return zoo.cli.main([*arguments, *["--model", "dife-all"] * (not named)])


def run(command):
    words = command.split()
    return zoo.cli.main([*words, *["--model", "fake"] * (words[0] == "annotate" and "--model" not in words)])


class Killed(BaseException):
    pass


def run_killed(command, after, to=""):
    """Leave this folder as `kill -9` would, after so many changes to files whose names end in `to`.

    Returns whether the command got that far. What it tidies on its way out is undone.
    """
    left = iter(range(after))
    with TemporaryDirectory() as elsewhere, pytest.MonkeyPatch.context() as patch:

        def counted(function):
            def call(path, *rest, **options):
                reads = function.__name__ == "open" and "r" in (rest[0] if rest else options.get("mode", "r"))
                if not reads and str(path).endswith(to) and next(left, None) is None:
                    patch.undo()
                    shutil.copytree(".", elsewhere, symlinks=True, dirs_exist_ok=True)
                    raise Killed
                return function(path, *rest, **options)

            return call

        patch.setattr("zoo.jobs.journal.SAVE_EVERY", 0)
        for module, name in ((io, "open"), (os, "rename"), (os, "replace"), (os, "unlink")):
            patch.setattr(module, name, counted(getattr(module, name)))
        try:
            run(command)
        except Killed:
            for path in list(Path().iterdir()):
                shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink()
            shutil.copytree(elsewhere, ".", symlinks=True, dirs_exist_ok=True)
            return True
    return False


def rows(path="landmarks.csv"):
    with open(path, encoding="utf-8", newline="") as stream:
        return list(csv.DictReader(stream))


def files_in(path="landmarks.csv"):
    return list(dict.fromkeys(row["file"] for row in rows(path)))


def contents(folder="."):
    """Of every file but the jobs' notes and locks."""
    files = (path for path in Path(folder).rglob("*") if path.is_file() and not path.name.endswith((".job", "lock")))
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}

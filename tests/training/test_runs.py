"""A run's folder, when its command is repeated."""

import json
import runpy
import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest
import torch
from PIL import Image

import zoo
from tests.fakes import contents, photo
from trainers.loop import Method, train
from trainers.recipe import Recipe

RECIPE = Recipe(sources=[{"species": "goat", "path": "goats"}], steps=4, batch_size=2)


@dataclass
class Count:
    photos: int
    card: str = ""

    def save_pretrained(self, folder):
        (folder / "photos.txt").write_text(str(self.photos))
        (folder / "README.md").write_text(self.card)


class Counting(Method):
    """Its model is the number of photos that its last step saw."""

    stop = None

    def __init__(self, recipe, root, device):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.zeros(1))
        self.register_buffer("photos", torch.zeros(1, dtype=int))

    def optimizer(self, recipe):
        return torch.optim.SGD(self.parameters())

    def batch(self, rng):
        if self.step == self.stop:
            raise KeyboardInterrupt
        self.photos.fill_(len(list(Path("goats").glob("*.png"))))

    def forward(self, batch):
        return {"loss": self.weight.sum()}

    def picture(self):
        return Image.new("RGB", (4, 4))

    def facts(self):
        return {}

    def finish(self):
        return Count(self.photos.item())


@pytest.fixture(autouse=True)
def goats(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("trainers.loop.trained_card", lambda *_: "")
    photo("goats/a.png", 1)


def trained(renew=False):
    return (train(Counting, RECIPE, None, Path("run"), 2, renew=renew) / "photos.txt").read_text()


def test_adapt_trains_again_when_photos_are_added(monkeypatch, capsys):
    monkeypatch.setattr("trainers.distil.method.DistilMethod", Counting)
    monkeypatch.setattr("sys.argv", ["adapt", "--data", "goats", "--out", "run", "--set", "steps=2"])
    runpy.run_module("trainers.adapt")
    photo("goats/b.png", 2), Path("goats/c.cr2").touch()
    runpy.run_module("trainers.adapt")
    assert Path("run/model/photos.txt").read_text() == "2"
    assert "c.cr2: camera RAW" in capsys.readouterr().out
    shutil.copy("goats/a.png", "a.png"), shutil.move("a.png", "goats/a.png")
    monkeypatch.setattr(Counting, "stop", 0)
    runpy.run_module("trainers.adapt")  # with no step


def test_a_long_run_goes_on_with_new_photos_but_is_not_passed_off_as_theirs(monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):  # noqa: PT012
        patch.setattr(Counting, "stop", 3)
        trained()
    photo("goats/b.png", 2)
    assert trained() == trained() == "2"
    photo("goats/b.png", 3)
    with pytest.raises(zoo.InputError, match="finished run on other photos"):
        trained()


def test_an_edited_card_and_a_kept_checkpoint_stay(monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):  # noqa: PT012
        patch.setattr(Counting, "stop", 3)
        trained()
    kept = contents(shutil.copytree("run/checkpoints/step-2", "run/checkpoints/step-2-best"))
    trained()
    assert sorted(path.name for path in Path("run/checkpoints").iterdir()) == ["step-2-best", "step-4"]
    Path("run/model/README.md").write_text("mine")
    trained()
    photo("goats/b.png", 2)
    with pytest.raises(zoo.InputError, match=r"would replace run.model.README\.md"):
        trained(renew=True)
    assert (Path("run/model/README.md").read_text(), contents("run/checkpoints/step-2-best")) == ("mine", kept)


def test_a_run_that_did_not_note_its_photos_still_tells_of_new_ones():
    trained()
    record = json.loads(Path("run/run.json").read_text())
    Path("run/run.json").write_text(json.dumps({key: record[key] for key in ("format_version", "recipe")}))
    photo("goats/b.png", 2)
    with pytest.raises(zoo.InputError, match="the photos have changed"):
        trained(renew=True)


def test_another_programs_run_json_is_refused():
    Path("run").mkdir(), Path("run/run.json").write_text("[]")
    with pytest.raises(zoo.InputError, match="not zoo's"):
        trained()

import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import zoo
from tests.photos import PERSON, gaps
from trainers.dife.method import DifeMethod
from trainers.dife.recipe import DifeRecipe
from trainers.finder.method import FinderMethod, FinderRecipe
from trainers.loop import train
from trainers.recipe import RECIPES

SOURCES = [{"species": name, "path": name} for name in ("person", "cat")]
RECIPE = FinderRecipe(sources=SOURCES, steps=20, batch_size=2, scene_size=96, clutter=5)


class Interrupted(FinderMethod):
    steps = 0

    def batch(self, rng):
        self.steps += 1
        if self.steps == 15:
            raise KeyboardInterrupt
        return super().batch(rng)


def test_an_interrupted_run_resumes_to_the_same_weights(labelled, tmp_path):
    whole = train(FinderMethod, RECIPE, labelled, tmp_path / "whole")
    with pytest.raises(KeyboardInterrupt):
        train(Interrupted, RECIPE, labelled, tmp_path / "cut", save_every=6)
    checkpoints = tmp_path / "cut" / "checkpoints"
    assert [path.name for path in checkpoints.iterdir()] == ["step-12"]
    (checkpoints / ".1-step-18").mkdir()  # as a kill while saving leaves it
    resumed = train(Interrupted, RECIPE, labelled, tmp_path / "cut")  # which has too few steps left to interrupt
    expected, found = (load_file(folder / "model.safetensors") for folder in (whole, resumed))
    assert all(torch.equal(found[name], tensor) for name, tensor in expected.items())
    assert [path.name for path in checkpoints.iterdir()] == ["step-20"]

    tags = EventAccumulator(str(tmp_path / "whole" / "tensorboard")).Reload().Tags()
    assert (tags["images"], sorted(tags["scalars"])) == (["samples"], ["loss/box", "loss/missed", "loss/stray"])
    with pytest.raises(zoo.InputError, match="another steps"):
        train(FinderMethod, RECIPE.model_copy(update={"steps": 30}), labelled, tmp_path / "cut")


@pytest.mark.parametrize("name", zoo.list_models())
def test_every_shipped_model_has_the_recipe_that_its_card_describes(name):
    recipe = (FinderRecipe if name == "finder" else DifeRecipe).read(str(RECIPES / f"{name}.toml"), name, {})
    assert f"{recipe.steps:,} steps of {recipe.batch_size}" in zoo.from_pretrained(name).card
    assert not any("test" in source.path for source in (*recipe.sources, *getattr(recipe, "naming", ())))


@pytest.mark.parametrize(
    ("name", "changes", "cause"),
    [("al", {}, "one of all, "), ("all", {"stepz": 3}, "stepz"), ("all", {"losses.matching": -1}, "matching.*got -1")],
)
def test_bad_recipes_name_the_cause(name, changes, cause):
    with pytest.raises(zoo.InputError, match=cause):
        DifeRecipe.read(name, "dife", changes)


def test_fine_tuning_needs_a_model_of_the_same_method(labelled, tmp_path):
    with pytest.raises(zoo.InputError, match="is a finder model"):
        train(DifeMethod, DifeRecipe(sources=SOURCES, steps=1, batch_size=2, start_from="finder"), labelled, tmp_path)


def test_the_command_makes_a_model_from_a_raw_folder(labelled, tiny_teacher, tmp_path):
    raw = shutil.copytree(labelled / "person", tmp_path / "raw", ignore=shutil.ignore_patterns("*.jsonl"))
    (raw / "broken.jpg").write_bytes(b"")
    launch = [shutil.which("accelerate", path=Path(sys.executable).parent), "launch", "--cpu", "-m", "trainers.dife"]
    changes = ["steps=2", "batch_size=4", "learning_rate=1e-5", f"teacher={tiny_teacher}"]
    options = ["--recipe", "human-cat", "--data", raw, "--out", tmp_path / "run", "--set", *changes]
    output = subprocess.run([*launch, *options], capture_output=True, text=True)
    assert output.returncode == 0, output.stderr
    assert "broken.jpg: the file is empty" in output.stdout
    model = zoo.from_pretrained(tmp_path / "run" / "model")
    assert gaps(model.annotate(PERSON.path).points[0], PERSON.points).max() < 0.06 * PERSON.side
    assert "model-labelled" in model.card

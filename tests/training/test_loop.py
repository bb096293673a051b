import runpy

import pytest
import torch
from safetensors.torch import load_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import zoo
from model_cards.render import runs
from trainers.catalogue import TRAINERS
from trainers.dife.method import DifeMethod
from trainers.dife.recipe import DifeRecipe
from trainers.finder.method import FinderMethod, FinderRecipe
from trainers.fitted.recipe import FittedRecipe
from trainers.loop import train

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
    method = zoo.registry.read(name).config.method
    for trainer, run in runs(name, method):
        recipe = (FittedRecipe if method == "fitted" else TRAINERS[trainer][1]).read(run, trainer, {})
        sources = [source for key in ("sources", "naming", "kept") for source in getattr(recipe, key, ())]
        assert not any("test" in source.path for source in sources)
    assert f"{recipe.steps:,} steps of {recipe.batch_size}" in zoo.from_pretrained(name).card


@pytest.mark.parametrize(
    ("name", "changes", "cause"),
    [
        ("al", {}, "one of adapt, all, "),
        ("all", {"stepz": 3}, "stepz"),
        ("all", {"losses.matching": -1}, "matching.*got -1"),
    ],
)
def test_bad_recipes_name_the_cause(name, changes, cause):
    with pytest.raises(zoo.InputError, match=cause):
        DifeRecipe.read(name, "dife", changes)


def test_fine_tuning_needs_a_model_of_the_same_method(labelled, tmp_path):
    with pytest.raises(zoo.InputError, match="is a finder model"):
        train(DifeMethod, DifeRecipe(sources=SOURCES, steps=1, batch_size=2, start_from="finder"), labelled, tmp_path)


def test_the_command_takes_a_folder_and_options(labelled, tmp_path, monkeypatch, capsys):
    options = ["--data", labelled / "person", labelled / "cat", "--out", tmp_path, "--landmarks", 3]
    changes = ["--set", "steps=2", "spares=0", "clusters=4", "batch_size=2", "credits=Ours"]
    monkeypatch.setattr("sys.argv", ["selftrain", *map(str, options), *changes])
    runpy.run_module("trainers.selftrain")
    model = zoo.from_pretrained(capsys.readouterr().out.removeprefix("The model is in ").strip())
    assert len(model.names) == 3
    assert "## Data\n\nOurs" in model.card

"""What users have stored must open in every later release. Never regenerate these folders: add new ones."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from safetensors.numpy import load_file

import zoo
from tests.photos import CAT
from trainers.finder.method import FinderMethod, FinderRecipe
from trainers.loop import train
from zoo.formats.table import read
from zoo.geometry.crops import crop
from zoo.jobs.note import Note

STORED = Path(__file__).parent / "stored"
# The crop of CAT.box that the tiny models saw. Pillow's versions round a reduction differently, which they magnify.
CROP = STORED / "cat-32.png"


def test_a_version_1_model_gives_its_results():
    model = zoo.from_pretrained(STORED / "dife-1")
    faces = model.annotate(CAT.path, boxes=[CAT.box])
    expected = json.loads((STORED / "dife-1" / "expected.json").read_text())
    assert faces.names == expected["names"]
    assert faces.points == pytest.approx(np.array(expected["points"]), abs=0.1)
    assert faces.scores == pytest.approx(np.array(expected["scores"]), abs=0.002)


def test_a_finished_version_1_run_gives_its_model_again(labelled, tmp_path):
    run = shutil.copytree(STORED / "run-1", tmp_path / "run", ignore=shutil.ignore_patterns("model"))
    recipe = FinderRecipe.model_validate(json.loads((run / "run.json").read_text())["recipe"])
    resumed, stored = map(zoo.from_pretrained, (train(FinderMethod, recipe, labelled, run), STORED / "run-1" / "model"))
    assert all(np.array_equal(array, resumed.stored.weights[name]) for name, array in stored.stored.weights.items())


def test_an_unfinished_version_1_run_goes_on_as_it_would_have(labelled, tmp_path):
    run = shutil.copytree(STORED / "run-1-unfinished", tmp_path / "run")
    recipe = FinderRecipe.model_validate(json.loads((run / "run.json").read_text())["recipe"])
    halfway, expected = load_file(run / "checkpoints/step-3/model.safetensors"), load_file(run / "expected.safetensors")
    found = load_file(train(FinderMethod, recipe, labelled, run) / "model.safetensors")
    learned = [name for name in expected if name.endswith(("weight", "bias"))]
    way, miss = (
        np.concatenate([(expected[name] - other[prefix + name].astype(float)).ravel() for name in learned])
        for prefix, other in (("model.", halfway), ("", found))
    )
    assert np.linalg.norm(miss) < 0.2 * np.linalg.norm(way)  # not zero, since some CPUs train in bfloat16
    assert found.keys() == expected.keys()
    assert found["ranges"] == pytest.approx(expected["ranges"], rel=0.1)


@pytest.mark.parametrize("name", ["selftrain-1", "headpose-1"])
def test_the_other_methods_version_1_models_give_their_results(name):
    faces = zoo.from_pretrained(STORED / name).annotate(CROP, boxes=[[-0.5, -0.5, 31.5, 31.5]])
    found = CAT.box[:2] + (faces.points + 0.5) * CAT.side / 32 if faces.names else faces.rotations * 100
    assert found == pytest.approx(np.array(json.loads((STORED / name / "expected.json").read_text())), abs=0.1)


def test_a_crop_is_what_it_was_but_for_rounding():
    assert np.abs(crop(CAT.image, CAT.box, 32).astype(int) - Image.open(CROP)).max() <= 1


def test_a_version_1_job_note_and_its_table_open():
    table = STORED / "job-1" / "landmarks.csv"
    note = Note(table)
    assert note.is_intact()
    assert (note.state.position.frame, note.state.position.tracker.started, note.tally()["frames"]) == (2, 1, 2)
    assert [(record.frame, record.tracks, record.faces.angles.shape) for record in read(table)] == [
        (frame, (0,), (1, 3)) for frame in (0, 1)
    ]


def test_a_version_2_finder_gives_its_maps_in_8_bits():
    engine, expected = zoo.from_pretrained(STORED / "finder-2").engine, STORED / "finder-2" / "expected.json"
    sides = engine.run("scout.maps", [np.asarray(Image.open(CROP))])[2]
    assert engine.quantised
    assert sides == pytest.approx(np.array(json.loads(expected.read_text())), rel=0.01)

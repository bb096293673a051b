"""What every pipeline shares: its finder, its pose model, its threads and its processes."""

import copy
import os
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import zoo
from tests.photos import CAT, PERSON
from zoo.pipeline.base import Pipeline
from zoo.pipeline.photos import GROUP_PHOTOS, GROUP_PIXELS, Photo, in_groups
from zoo.registry import SHIPPED

IN_PYTORCH = Path(__file__).parent / "stored" / "dife-1"  # of an architecture that has no shipped graphs
FORKED = """
import multiprocessing, sys, torch, zoo
torch.set_num_threads(2)
models = [zoo.from_pretrained(name) for name in sys.argv[2:]]
def noses(_):
    return [[faces.points.tolist() for faces in model.annotate_many([sys.argv[1]] * 2)] for model in models]
expected = noses(0)
(torch.rand(400, 400) @ torch.rand(400, 400)).exp()
with multiprocessing.get_context("fork").Pool(2) as pool:
    assert pool.map_async(noses, range(2)).get(120) == [expected] * 2
"""


class Corner:
    def find(self, image):
        return [[0, 0, image.width / 2, image.height / 2]], [0.4]


def run_python(*arguments, **variables):
    done = subprocess.run(
        [sys.executable, "-c", *map(str, arguments)], env=os.environ | variables, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_calling_a_model_annotates(model):
    assert np.array_equal(model(CAT.path).points, model.annotate(CAT.path).points)


def test_a_finder_is_a_name_a_folder_a_model_or_anything_that_finds(model, finder):
    given = [zoo.from_pretrained(finder=choice) for choice in ("finder", SHIPPED / "finder", finder)]
    assert all(np.array_equal(one.annotate(CAT.path).boxes, finder.annotate(CAT.path).boxes) for one in given)
    other = zoo.from_pretrained(finder=Corner())
    faces = other.annotate(PERSON.path)
    assert (faces.boxes.tolist(), faces.box_scores.tolist()) == ([[0, 0, 256, 256]], [0.4])
    assert other.transfer(PERSON.path, [[200, 100]], PERSON.path).boxes.tolist() == [[0, 0, 256, 256]]
    assert zoo.from_pretrained("finder", finder=other).annotate(PERSON.path).boxes.tolist() == [[0, 0, 256, 256]]
    prints = [one.finder_fingerprint() for one in (*given, other, zoo.from_pretrained(finder=model))]
    assert (model.finder_fingerprint(), finder.finder_fingerprint()) == (None, None)
    assert (len(set(prints[:3])), len(set(prints) - {None})) == (1, 3)


def test_a_pose_model_may_be_named(model):
    pose = zoo.from_pretrained("headpose-cat")
    expected = pose.annotate(CAT.path).angles
    assert all(np.array_equal(model.annotate(CAT.path, pose=one).angles, expected) for one in (pose, "headpose-cat"))
    with pytest.raises(zoo.InputError, match="cannot give head angles"):
        model.annotate(CAT.path, pose="finder")


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"precision": "half"}, "precision must be"), ({"finder": 3}, "a finder is"), ({"device": "abacus"}, "abacus")],
)
def test_bad_options_name_the_cause(options, cause):
    with pytest.raises(zoo.InputError, match=cause):
        zoo.from_pretrained(**options)


def test_a_pipeline_that_finds_heads_itself_needs_only_read(model):
    class Whole(Pipeline):
        def read(self, photos):
            boxes = [[[0, 0, *photo.image.size]] if photo.boxes is None else photo.boxes for photo in photos]
            return [zoo.Faces(one, [], [], box_scores=[0.7], kinds=["bird"]) for one in boxes]

    whole = Whole(model.stored, model.setup._replace(finder=None))
    found, bad, given = whole.annotate_many(
        [CAT.path] * 3, [None, [[9, 9, 1, 1]], [CAT.box]], "yield", pose="headpose-cat"
    )
    assert (found.box_scores.tolist(), given.box_scores.tolist(), type(bad)) == ([0.7], [1], zoo.InputError)
    assert (list(given.kinds), given.angles.shape) == (["bird"], (1, 3))
    assert whole.find(PERSON.path)[0].tolist() == [[0, 0, 512, 512]]


def test_groups_end_at_a_count_or_at_a_size():
    small, large = Photo(PERSON.image), Photo(PERSON.image.convert("1").resize((4000, GROUP_PIXELS // 8000)))
    assert [len(group) for group in in_groups([large] * 2 + [small] * (GROUP_PHOTOS + 1))] == [2, GROUP_PHOTOS, 1]


@pytest.mark.parametrize("name", ["dife-all", IN_PYTORCH], ids=["onnx", "torch"])
def test_a_used_model_copies_and_pickles(name):
    model = zoo.from_pretrained(name)
    before = model.annotate(CAT.path).points
    for other in (copy.deepcopy(model), pickle.loads(pickle.dumps(model))):
        assert np.array_equal(other.annotate(CAT.path).points, before)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_forked_workers_annotate_with_a_used_model():
    run_python(FORKED, CAT.path, "dife-all", IN_PYTORCH, OMP_NUM_THREADS="2", MKL_NUM_THREADS="2")


def test_a_shipped_small_model_needs_no_pytorch_even_on_a_cold_cache(tmp_path):
    script = (
        "import sys, zoo.cli; model, photo = zoo.from_pretrained(), sys.argv[1];"
        "model.annotate(photo, pose='headpose-cat'); model.transfer(photo, [[171, 115]], photo); model.fingerprint();"
        "print(*sys.modules)"
    )
    loaded = set(run_python(script, CAT.path, ZOO_CACHE=str(tmp_path)).split())
    assert "onnxruntime" in loaded
    assert not {"torch", "transformers", "trainers", "space", "gradio", "accelerate", "datasets", "sklearn"} & loaded

"""The trainers under Accelerate's launcher."""

import json
import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest

import zoo
from tests.photos import PERSON, gaps
from tests.training.small_recipes import on_a_real_backbone, on_a_tiny_teacher
from trainers.catalogue import TRAINERS

ACCELERATE = shutil.which("accelerate", path=Path(sys.executable).parent)


def launch(*arguments, processes=1):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    several = ["--multi_gpu", "--num_processes", processes, "--main_process_port", port] if processes > 1 else []
    environment = os.environ | {"ACCELERATE_USE_CPU": "true", "OMP_NUM_THREADS": "1"}
    command = map(str, [ACCELERATE, "launch", *several, "-m", *arguments])
    return subprocess.run([*command], capture_output=True, text=True, env=environment, cwd=Path(__file__).parents[2])


def test_every_trainer_keeps_two_replicas_equal(labelled, tiny_teacher, tmp_path):
    recipes = on_a_tiny_teacher(labelled, tiny_teacher, tmp_path)
    assert {*recipes, "faces", "faces_finder", "pose"} == TRAINERS.keys()
    assert_replicas_stay_equal(recipes, tmp_path)


def test_so_do_those_on_a_real_backbone(labelled, teacher, tmp_path):
    assert_replicas_stay_equal(on_a_real_backbone(labelled, teacher), tmp_path)


def assert_replicas_stay_equal(recipes, tmp_path):
    (tmp_path / "recipes.json").write_text(json.dumps(recipes))
    output = launch("tests.training.replicas", tmp_path / "recipes.json", processes=2)
    assert output.returncode == 0, output.stderr
    for name in recipes:
        first, second = (json.loads((tmp_path / f"{name}-{rank}-of-2.json").read_text()) for rank in (0, 1))
        assert first == second, name
        assert len(set(first)) == 4, name


@pytest.fixture
def raw(labelled, tmp_path):
    folder = tmp_path / "raw"
    for copy in ("one", "two"):
        shutil.copytree(labelled / "person", folder / copy, ignore=shutil.ignore_patterns("*.jsonl"))
    (folder / "broken.jpg").write_bytes(b"")
    return folder


def test_adapt_makes_a_model_with_angles_from_a_raw_folder_and_a_failed_push_costs_nothing(raw, tmp_path, hub):
    changes = ["steps=2", "batch_size=4", "scene_batch=2", "learning_rate=1e-5"]
    options = ["--out", tmp_path / "run", "--teacher", "faces-small", "--pose", "--push-to-hub", "me/goat"]
    command = ["trainers.adapt", "--data", raw, *options, "--set", *changes]
    hub.refuse_commits = True
    output = launch(*command, processes=2)
    assert "broken.jpg: the file is empty" in output.stderr
    assert "it finds 2 of the 2 heads" in output.stderr
    assert "from 2 processes" in output.stdout
    assert "Storage limit reached" in output.stderr
    assert "The model is safe in" in output.stderr
    hub.refuse_commits = False
    assert launch(*command).returncode == 0
    model, pose = (zoo.from_pretrained(name) for name in ("me/goat", "me/goat-pose"))
    faces = model.annotate(PERSON.path, pose=pose)
    assert gaps(faces.points[0, :4], PERSON.points).max() < 0.06 * PERSON.side
    assert faces.angles.shape == (1, 3)
    assert all(repo["private"] for repo in hub.repos.values())
    assert "model-labelled" in model.card
    assert str(tmp_path) not in model.card + pose.card

"""`trainers.faces`: how labels are read, what becomes a label, and that both decoders learn."""

import json
import shutil

import numpy as np
import pytest
import torch
from PIL import Image

import zoo
from tests.photos import CAT, PERSON, gaps
from trainers.faces import plans
from trainers.faces.examples import Examples
from trainers.faces.labels import read_split
from trainers.faces.method import FacesMethod
from trainers.faces.recipe import FacesRecipe, FacesSource
from trainers.faces.selftraining import consensus
from trainers.faces.targets import HeadTargets, SceneTargets
from trainers.faces_finder.method import FacesFinderMethod, FacesFinderRecipe
from trainers.loop import train
from zoo.detection.sightings import Sighting
from zoo.fitting.centres import finder_losses
from zoo.geometry.boxes import iou
from zoo.geometry.windows import Window
from zoo.models.faces_scheme import MIRRORED, NAMES
from zoo.nn.decoders import ROLLS, Scan

CPU = torch.device("cpu")


def split_of(folder, *rows, **options):
    Image.new("RGB", (200, 200), "grey").save(folder / "a.png")
    lines = (json.dumps({"file_name": "a.png", "box": [50, 50, 150, 150]} | row) for row in rows)
    (folder / "metadata.jsonl").write_text("\n".join(lines))
    return read_split(FacesSource(species="any", path=str(folder), **options), None)


def test_each_sets_conventions_become_one_scheme(tmp_path):
    projected = {"right_eye": [80, 80], "left_eye": [84, 80], "nose": [65, 100], "mouth": [80, 120]}
    side, farm, profile = (
        split_of(
            tmp_path,
            {"anchors": {"left_eye": [90, 80], "nose": [60, 110]}, "hidden": ["right_eye"], "points": [[1, 2]]},
            {"anchors": {"eye": [90, 80], "muzzle": [60, 120]}, "hidden": [], "points": [None]},
            {"anchors": projected, "points": [[80, 140]]},
            renamed={"muzzle": "mouth"},
            points={"chin": 0},
        )
        .training[0]
        .heads
    )
    assert side.visible[[0, 1, 2, NAMES.index("right_mouth_corner")]].tolist() == [0, 1, 1, 0]
    assert np.isnan(side.visible[NAMES.index("left_ear")])  # merely not labelled
    assert (farm.eye.tolist(), farm.points[NAMES.index("mouth")].tolist()) == ([90, 80], [60, 120])
    assert np.isnan(farm.visible).all()  # such a set labels what is occluded too
    assert (profile.visible[:2].tolist(), profile.points[NAMES.index("chin")].tolist()) == ([0, 1], [80, 140])


def test_a_mirrored_view_swaps_the_sides(tmp_path):
    row = {"anchors": {"left_eye": [90, 80], "nose": [60, 110]}, "hidden": ["right_eye"]}
    views = list(plans.head_views(split_of(tmp_path, row, views=8)))
    mirrored = torch.tensor([view.picture.layers[0].window.mirrored for view in views])
    targets = HeadTargets.of(views, CPU)
    assert 0 < mirrored.sum() < 8
    assert targets.points[:, 0, 0].isfinite().tolist() == mirrored.tolist()
    assert targets.visible[mirrored, 1].sum() == targets.visible[~mirrored, 0].sum() == 0


def test_a_sure_head_without_a_label_is_not_taught_as_background():
    def loss(complete):
        nothing = torch.zeros(1, 4, 4)
        scan = Scan(torch.full((1, 1, 4, 4), 2.0), torch.zeros(1, 2, 4, 4), nothing[None], torch.zeros(1, ROLLS, 4, 4))
        return finder_losses(scan, SceneTargets(nothing, nothing, nothing, nothing + 1, nothing, nothing + complete))

    assert loss(complete=0)["centres"] < loss(complete=1)["centres"] / 10


def test_a_species_that_is_left_out_is_in_no_picture(labelled):
    splits = [
        read_split(FacesSource(species=name, path=name, views=9, bodies=1), labelled) for name in ("person", "cat")
    ]
    parts = [(1, list(plans.head_views(split))) for split in splits], list(plans.headless_views(splits[0]))
    scenes = list(plans.scenes([(1, split.training) for split in splits], 30))
    for left_out, expected in (((), {"person", "cat"}), (("cat",), {"person"})):
        pictures = Examples(*parts, scenes, left_out).pictures
        assert {layer.photo.path.parent.name for picture in pictures for layer in picture.layers} == expected


def test_only_what_the_views_agree_on_becomes_a_label():
    points, visible = np.random.default_rng(0).uniform(0, 100, (11, 2)), np.array([0.05, *[0.9] * 10])

    def sighting(mirrored=False, astray=None, belief=0.9):
        window, order = Window(50, 50, 120, 0, mirrored), list(MIRRORED if mirrored else range(11))
        seen = window.to_view(np.vstack([(points + 12 * (np.arange(11) == astray)[:, None])[order], [50, 50]]))
        chances, kinds = visible[order], np.array([0, 0.2, 0.8, 0])
        return Sighting.of([seen, chances, chances, belief, kinds, np.eye(ROLLS)[0], 100 / 120, None], window)

    head = consensus([sighting(), sighting(mirrored=True), sighting(astray=4)], agreement=0.04)
    assert (head.kind, head.visible[:2].tolist()) == ("bird", [0, 1])
    assert head.points[1:4] == pytest.approx(points[1:4])
    assert np.isnan(head.points[[0, 4]]).all()
    assert np.isnan(consensus([sighting(), sighting(astray=2)], agreement=0.04).points[2:]).all()
    assert consensus([sighting(), sighting(belief=0.1)], agreement=0.04) is None


def test_both_decoders_learn_and_then_label_photos_for_a_second_run(labelled, teacher, tmp_path):
    sources = [
        {"species": "human", "path": "person", "kind": "person", "views": 2, "bodies": 1, "complete": True},
        {"species": "cat", "path": "cat", "views": 1, "complete": True},
    ]
    settings = {"sources": sources, "teacher": teacher, "batch_size": 6, "scene_batch": 2, "scenes": 14}
    first = train(FacesMethod, FacesRecipe(steps=110, learning_rate=0.008, **settings), labelled, tmp_path / "first")
    model, (image, _, truth) = zoo.from_pretrained(first), PERSON.moved(12, 0.9)
    faces = model.annotate(image)
    assert list(faces.kinds) == ["person"]
    assert gaps(faces.points[0, :4], truth).max() < 0.05 * PERSON.side
    assert faces.scores[0, 4:].max() == 0  # no label taught these
    assert gaps(model.transfer(image, truth, CAT.path, None, CAT.box).points[0], CAT.points).mean() < 0.06 * CAT.side

    (tmp_path / "raw" / "owl").mkdir(parents=True)
    for name in ("0.jpg", "1.jpg"):
        shutil.copy(labelled / "person" / name, tmp_path / "raw" / "owl")
    unlabelled = [{"species": "owl", "path": str(tmp_path / "raw"), "kinds": {"bird": ["owl"]}}]
    recipe = FacesRecipe(steps=1, start_from=str(first), unlabelled=unlabelled, agreement=0.08, **settings)
    method = FacesMethod(recipe, labelled, CPU)
    heads = [view.head for view in method.examples.groups[-1].views]
    assert method.facts()["model_labelled"] == len(heads) / 3 > 0
    assert {head.kind for head in heads} == {"bird"}
    assert all(np.isfinite(head.points[:3]).any() and np.isnan(head.points[3:]).all() for head in heads)


def test_a_finder_alone_learns_a_subject_and_the_rest_of_its_parent_stays(labelled, teacher, tmp_path):
    """Its subject is the astronaut's helmet, which is no head."""
    helmet = np.array([275.0, 335, 495, 512])
    PERSON.image.save(tmp_path / "a.png")
    (tmp_path / "metadata.jsonl").write_text(json.dumps({"file_name": "a.png", "box": helmet.tolist()}))
    sources = [{"species": "helmet", "path": str(tmp_path), "labelled": True, "complete": True}]
    recipe = FacesFinderRecipe(sources=sources, scenes=12, steps=40, batch_size=3)
    parent, model = map(zoo.from_pretrained, ("faces-large", train(FacesFinderMethod, recipe, None, tmp_path / "run")))
    before, after = (iou(one.spotter.candidates(PERSON.image)[0].box[None], helmet[None]) for one in (parent, model))
    assert before.item() < 0.1 < 0.5 < after.item()
    changed = [name for name, its in model.stored.weights.items() if (its != parent.stored.weights[name]).any()]
    assert {name.partition(".")[0] for name in changed} == {"finder"}
    assert (model.card.count("## Its finder"), model.card.count("## Supervision")) == (1, 1)

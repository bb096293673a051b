"""The shipped `faces-large`, on the example photos, which it never saw."""

import csv
import multiprocessing
from dataclasses import replace

import numpy as np
import pytest
import torch
from PIL import Image, ImageDraw, ImageOps
from skimage import data

import zoo
from tests.photos import CAT, EXAMPLES, PERSON, both, gaps
from zoo.cli import main
from zoo.fitting.labels import read_labelled
from zoo.geometry.boxes import iou
from zoo.jobs.review import sureness
from zoo.registry import read
from zoo.visibility import VISIBLE


def anchors(faces, photo):
    return np.stack([faces[name] for name in photo.anchors], 1)


@pytest.mark.parametrize(**both)
def test_it_finds_names_and_kinds_in_one_call(large, photo):
    faces = large.annotate(photo.path)
    assert list(faces.kinds) == ["person" if photo is PERSON else "mammal"]
    assert gaps(anchors(faces, photo)[0], photo.points)[: 3 if photo is CAT else 4].max() < 0.04 * photo.side
    assert faces.scores[0, :4].min() > 0.5
    seen = faces.points[0, faces.scores[0] >= VISIBLE]
    assert ((seen > faces.boxes[0, :2]) & (seen < faces.boxes[0, 2:])).all()


def test_the_cats_mouth_is_on_its_upper_lip_not_its_nose(large):
    (mouth,), bottom_of_nose = large.annotate(CAT.path)["mouth"], 259
    to_nose, to_lips = gaps(mouth, CAT.points[2:])
    assert mouth[1] > bottom_of_nose
    assert to_lips < to_nose


@pytest.mark.xfail(reason="the public cat labels put the mouth just under the nose, and the model follows them")
def test_the_cats_mouth_is_where_its_lips_meet(large):
    assert gaps(large.annotate(CAT.path)["mouth"][0], CAT.points[3]) < 0.04 * CAT.side


def test_what_cannot_be_seen_or_was_never_taught_is_hidden_but_finite(large):
    cat, person = large.annotate_many([CAT.path, PERSON.path])
    assert np.isfinite([cat.points, person.points]).all()
    assert cat.scores[0, -2:].max() < VISIBLE  # its ears' tips are above the photo
    assert person.scores[0, -4:].tolist() == [0] * 4


@pytest.mark.parametrize("degrees", [50, 90, 180, 245])
@pytest.mark.parametrize("given", [False, True], ids=["found", "given"])
def test_left_and_right_stay_the_subjects_at_any_roll(large, degrees, given):
    image, box, truth = PERSON.moved(degrees, 1)
    faces = large.annotate(image, [box] if given else None)
    assert gaps(anchors(faces, PERSON)[0], truth).max() < 0.05 * PERSON.side


def test_a_mirror_image_swaps_the_eyes(large):
    faces = large.annotate(ImageOps.mirror(CAT.image))
    truth = CAT.points[[1, 0, 2, 3]] * [-1, 1] + [CAT.image.width - 1, 0]
    assert gaps(anchors(faces, CAT)[0], truth)[:3].max() < 0.04 * CAT.side


def test_a_night_camera_and_bars_do_not_hide_a_head(large):
    barred = CAT.image
    for x in range(40, barred.width, 95):
        ImageDraw.Draw(barred).line([x, 0, x + 15, barred.height], "grey", 12)
    grey = 0.12 * np.asarray(CAT.image.convert("L")) + np.random.default_rng(0).normal(5, 1.5, barred.size[::-1])
    for faces in large.annotate_many([barred, grey.clip(0, 255).astype(np.uint8)]):
        assert gaps(anchors(faces, CAT)[0], CAT.points).max() < 0.06 * CAT.side


def test_a_small_head_in_a_large_photo_and_two_that_touch(large):
    canvas, head = Image.new("RGB", (2400, 1600), "darkkhaki"), PERSON.image.crop((165, 10, 290, 220))
    canvas.paste(PERSON.image.resize((300, 300)), (1800, 1100))
    for left in (300, 550):
        canvas.paste(head.resize((250, 420)), (left, 300))
    noses = [(PERSON.points[2] - [165, 10]) * 2 + [left, 300] for left in (300, 550)]
    found = large.annotate(canvas)["nose"]
    assert len(found) == 3
    assert gaps(found[:, None], [*noses, PERSON.points[2] * 300 / 512 + [1800, 1100]]).min(0).max() < 10


def test_an_object_is_not_a_head(large):
    assert [len(faces) for faces in large.annotate_many([data.rocket(), data.coffee(), data.brick()])] == [0, 0, 0]


def test_the_command_uses_it_by_default_and_keeps_people_out_of_a_table_of_mammals(large, tmp_path):
    assert main(["annotate", str(EXAMPLES), "--only", "mammal", "--out", str(tmp_path / "out.csv")]) == 0
    person, cat = csv.DictReader((tmp_path / "out.csv").read_text().splitlines())
    assert (person["status"], cat["kind"]) == ("no_face", "mammal")
    assert gaps([float(cat["nose_x"]), float(cat["nose_y"])], CAT.points[2]) < 0.04 * CAT.side


def test_a_side_view_or_a_bird_is_not_doubtful_for_its_hidden_points():
    names, scores = ["left_eye", "right_eye", "nose", "chin"], [[0.9, 0.02, 0.9, 0], [0.9, 0.9, 0.4, 0.9]]
    faces = zoo.Faces([PERSON.box] * 2, np.zeros((2, 4, 2)), names, scores, kinds=["bird", "mammal"])
    assert sureness(faces) == pytest.approx([0.9, (0.775 + 0.4) / 2])


def test_fit_does_not_learn_a_point_that_the_head_lacks():
    faces = zoo.Faces([PERSON.box] * 2, [PERSON.points[:2]] * 2, ["eye", "ear"], [[0.9, 0], [0.9, 0.9]])
    _, (photo,) = read_labelled([(PERSON.path, faces)])
    assert np.isnan(photo.faces.points[..., 0]).tolist() == [[False, True], [False, False]]


@pytest.mark.parametrize("size", [(320, 240), (1, 1), (3000, 8)])
def test_a_photo_without_a_head_gives_none(large, size):
    faces = large.annotate(Image.new("RGB", size, "skyblue"))
    assert (faces.points.shape, list(faces.kinds)) == ((0, 11, 2), [])


def test_points_move_between_species_also_onto_a_head_that_lies_down(large):
    for degrees in (0, 100):
        target, _, truth = PERSON.moved(degrees, 1)
        assert gaps(large.transfer(CAT.path, CAT.points, target).points[0], truth).max() < 0.06 * PERSON.side


def test_parts_and_colours_agree_across_species(large):
    embedding = np.concatenate([large.embed(photo.path, [photo.box]) for photo in (PERSON, CAT)])
    assert np.linalg.norm(embedding, axis=1) == pytest.approx(1, abs=1e-4)
    parts, colours, at_points = large.parts(embedding), large.colours(embedding).astype(float), []
    for index, photo in enumerate((PERSON, CAT)):
        x, y = ((photo.points[:3] - photo.box[:2]) / photo.side * embedding.shape[-1]).astype(int).T
        at_points.append((parts[index, y, x], colours[index, y, x]))
    (person_parts, person_colours), (cat_parts, cat_colours) = at_points
    assert person_parts.tolist() == cat_parts.tolist()
    assert len({-1, *person_parts.tolist()}) == 4
    assert gaps(person_colours[:, None], cat_colours).argmin(1).tolist() == [0, 1, 2]
    assert parts[0, -1, 0] == -1


def test_it_lends_its_finder_and_takes_another(large, finder):
    lying = PERSON.moved(180, 1)[0]
    assert zoo.from_pretrained("dife-all", finder=large).annotate(lying).boxes == pytest.approx(large.find(lying)[0])
    faces = zoo.from_pretrained("faces-large", finder="finder", device="cpu").annotate(CAT.path)
    assert faces.boxes == pytest.approx(finder.annotate(CAT.path).boxes)
    assert gaps(anchors(faces, CAT)[0], CAT.points)[:3].max() < 0.04 * CAT.side


def test_float32_gives_the_same_points(large):
    exact, quick = (
        zoo.from_pretrained("faces-large", precision="float32").annotate(PERSON.path),
        large.annotate(PERSON.path),
    )
    assert iou(exact.boxes, quick.boxes) > 0.9
    assert gaps(anchors(exact, PERSON), anchors(quick, PERSON)).max() < 0.01 * PERSON.side


def test_the_backbone_is_dinov2(large):
    from transformers import AutoModel

    from zoo.backbones.dinov2 import standardised
    from zoo.runtime.networks import build

    pixels = torch.tensor(np.array(CAT.image.resize((98, 70))))[None]
    with torch.no_grad():
        states = AutoModel.from_pretrained(large.config.backbone)(standardised(pixels), output_hidden_states=True)
        (found,) = build(large.blueprints[-1]).features(pixels)
    expected = torch.cat([torch.nn.functional.layer_norm(x[:, 1:], (384,)) for x in states.hidden_states[3::3]], 2)
    torch.testing.assert_close(found.flatten(1, 2), expected, atol=1e-3, rtol=1e-3)


def test_once_downloaded_the_backbone_needs_no_network(large, monkeypatch):
    monkeypatch.delattr("zoo.store.hub.download")
    assert len(zoo.from_pretrained("faces-large").annotate(PERSON.path)) == 1


def test_without_the_backbone_the_error_names_a_model_that_needs_none(hub):
    with pytest.raises(zoo.InputError, match=r"facebook/dinov2-small.*faces-small needs no download"):
        zoo.from_pretrained("faces-large")


def test_a_backbone_that_is_cut_off_is_named(tmp_path):
    stored = read("faces-large")
    (tmp_path / "model.safetensors").write_bytes(b"\x10" + bytes(9))
    replace(stored, config=stored.config.model_copy(update={"backbone": str(tmp_path)})).save_pretrained(tmp_path / "m")
    with pytest.raises(zoo.InputError, match=r"model.safetensors: cannot read the weights"):
        zoo.from_pretrained(tmp_path / "m")


def test_a_forked_child_annotates_after_its_parent_used_two_threads(large):
    before, context = torch.get_num_threads(), multiprocessing.get_context("fork")
    torch.set_num_threads(2)
    try:
        expected, answers = large.annotate(PERSON.path).points, context.Queue()
        child = context.Process(target=lambda: answers.put(large.annotate(PERSON.path).points), daemon=True)
        child.start()
        assert answers.get(timeout=60) == pytest.approx(expected, abs=0.5)
    finally:
        torch.set_num_threads(before)


def test_a_head_seen_from_the_side_hides_its_far_eye(large, shared):
    from zoo.evaluation.labelled import read_labelled
    from zoo.evaluation.wild import wild_accuracy

    for name, count in (("wild", None), ("bird", 20)):
        figures = wild_accuracy(
            large, [row for row in read_labelled(shared / "data" / name / "test") if row.hidden][:count]
        )
        assert min(figures["right_side"], figures["hidden"], figures["shown"]) >= 0.8

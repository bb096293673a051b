import numpy as np
import pytest
from PIL import Image, ImageOps
from skimage import data

import zoo
from tests.photos import CAT, PERSON, both, gaps
from zoo.geometry.boxes import iou, sides

MIRRORED = [1, 0, 2, 3]


@pytest.mark.parametrize(**both)
def test_named_points_land_on_real_photos(model, photo):
    faces = model.annotate(photo.path)
    assert len(faces) == 1
    assert faces.names == list(photo.anchors)
    assert (gaps(faces.points[0], photo.points) / photo.side < [0.02, 0.02, 0.04, 0.05]).all()
    assert ((faces.scores > 0.3) & (faces.scores <= 1)).all()


@pytest.mark.parametrize("name", [name for name in zoo.list_models() if name.startswith("dife-")])
def test_every_shipped_embedding_annotates_a_species_that_it_knows(name):
    photo = PERSON if "human" in name else CAT
    faces = zoo.from_pretrained(name).annotate(photo.path, boxes=[photo.box])
    assert faces.names == list(photo.anchors)
    assert gaps(faces.points[0], photo.points).max() < 0.05 * photo.side


@pytest.mark.parametrize(**both)
def test_mirroring_swaps_left_and_right(model, photo):
    plain, mirrored = (model.annotate(image).points[0] for image in (photo.image, ImageOps.mirror(photo.image)))
    expected = plain[MIRRORED] * [-1, 1] + [photo.image.width - 1, 0]
    assert gaps(mirrored, expected).max() < 0.025 * photo.side


@pytest.mark.parametrize(**both)
def test_shifting_moves_the_points(model, photo):
    canvas = Image.new("RGB", (1100, 900), "grey")
    canvas.paste(photo.image, (413, 251))
    assert (
        gaps(model.annotate(canvas).points[0] - [413, 251], model.annotate(photo.image).points[0]).max()
        < 0.025 * photo.side
    )


@pytest.mark.parametrize(**both)
@pytest.mark.parametrize(("degrees", "scale"), [(0, 0.4), (0, 6), (35, 1), (-60, 1)])
def test_scaling_and_tilting_move_the_points(model, photo, degrees, scale):
    image, _, points = photo.moved(degrees, scale)
    assert gaps(model.annotate(image).points[0], points).mean() < 0.04 * photo.side * scale


def test_many_small_heads_come_largest_first(finder):
    canvas, planted = Image.fromarray(data.grass()).convert("RGB").resize((4000, 3000)), []
    for index, size in enumerate((110, 400, 160, 260, 130, 320)):
        photo, corner = (PERSON, CAT)[index % 2], (300 + 1200 * (index % 3), 300 + 1400 * (index // 3))
        image, box, _ = photo.moved(0, size / photo.side)
        canvas.paste(image, corner)
        planted.append(box + np.tile(corner, 2))
    faces = finder.annotate(canvas)
    assert len(faces) == 6
    assert iou(np.array(planted), faces.boxes).max(1).min() > 0.5
    assert (np.diff(sides(faces.boxes)) <= 0).all()


def test_faint_candidates_are_judged_where_no_head_was_found(finder, monkeypatch):
    monkeypatch.setattr("zoo.detection.search.LIKELY", 1)
    assert iou(finder.annotate(CAT.path).boxes, CAT.box[None]).max() > 0.5
    monkeypatch.setattr("zoo.detection.search.MAX_FAINT", 0)
    assert len(finder.annotate(CAT.path)) == 0


def test_a_head_that_fills_the_frame_is_found(model):
    faces = model.annotate(PERSON.image.crop((170, 65, 280, 180)))
    assert gaps(faces.points[0] + [170, 65], PERSON.points).max() < 0.05 * PERSON.side


@pytest.mark.parametrize(
    "image",
    [data.brick(), data.page(), data.rocket(), *(Image.new("RGB", size) for size in [(1, 1), (3, 5000), (5000, 3)])],
)
def test_no_face_gives_an_empty_result(model, image):
    faces = model.annotate(image)
    assert (faces.boxes.shape, faces.points.shape, faces.names) == ((0, 4), (0, 4, 2), model.names)
    assert model.embed(image).shape[0] == 0


def test_the_judge_overrules_a_finder_that_an_object_fools(finder, model):
    assert [len(one.annotate(data.coins())) for one in (finder, model)] == [1, 0]


def test_given_boxes_keep_their_order_and_a_wrong_one_scores_low(model):
    boxes = [[380, 330, 500, 450], [175, 40, 275, 190]]
    faces = model.annotate(PERSON.path, boxes=boxes)
    assert faces.boxes.tolist() == boxes
    assert gaps(faces.points[1], PERSON.points).max() < 0.05 * PERSON.side
    assert faces.scores[0].max() < faces.scores[1].min()


def test_a_hidden_eye_scores_lower(model):
    hidden = PERSON.image
    hidden.paste("green", (180, 78, 224, 124))
    before, after = (model.annotate(image, boxes=[PERSON.box]).scores[0] for image in (PERSON.image, hidden))
    assert after[0] < before[0]
    assert (before - after).argmax() == 0


@pytest.mark.parametrize(("box", "cause"), [([9, 9, 9, 50], "no area"), ([900, 0, 990, 90], "outside the 512×512")])
def test_bad_boxes_name_the_photo(model, box, cause):
    with pytest.raises(zoo.InputError, match=f"astronaut.jpg: .*{cause}"):
        model.annotate(PERSON.path, boxes=[box])


def test_batches_give_what_single_calls_give(model, blank):
    images, boxes = [PERSON.path, blank, CAT.image] * 12, [[PERSON.box] * 3, None, None] * 12
    singles = [model.annotate(*pair) for pair in zip(images[:3], boxes[:3], strict=True)]
    for faces, expected in zip(model.annotate_many(iter(images), boxes), singles * 12, strict=True):
        assert faces.points == pytest.approx(expected.points, abs=0.05)


def test_a_bad_file_waits_for_its_turn(model):
    paths = [PERSON.path, "missing.jpg", CAT.path]
    results = model.annotate_many(paths)
    assert len(next(results)) == 1
    with pytest.raises(zoo.InputError, match=r"missing\.jpg"):
        next(results)
    assert [type(item) for item in model.annotate_many(paths, errors="yield")] == [zoo.Faces, zoo.InputError, zoo.Faces]


@pytest.mark.parametrize(
    ("images", "boxes", "cause"), [("cat.jpg", None, "a list"), ([CAT.path], [], "1 images but 0")]
)
def test_misuse_of_annotate_many(model, images, boxes, cause):
    with pytest.raises(zoo.InputError, match=cause):
        list(model.annotate_many(images, boxes))


def test_a_real_heic_photo(model, shared):
    assert len(model.annotate(shared / "samples" / "images" / "zPug_3.heic")) == 1

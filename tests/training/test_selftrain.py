import json

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from PIL import Image, ImageDraw
from safetensors.torch import load_file
from transformers import SuperPointConfig, SuperPointForKeypointDetection

import zoo
from trainers.landmarks import best_distinct, mirror_partners
from trainers.loop import train
from trainers.selftrain.clusters import assign, merged, pooled, rejoined, split, without_outliers
from trainers.selftrain.method import SelfTrainMethod
from trainers.selftrain.recipe import SelfTrainRecipe
from trainers.teachers.keypoints import Keypoints, SuperPoint, corners
from zoo.fitting.augment import plain_views
from zoo.fitting.losses import in_view
from zoo.geometry.boxes import to_crop
from zoo.nn.matching import grid, maxima

BOX = np.array([11.5, 11.5, 59.5, 59.5])
MARKS = {"red": (-0.5, -0.5), "lime": (0.5, -0.4), "blue": (0, 0.05), "white": (-0.4, 0.55), "yellow": (0.5, 0.5)}
TINY = {"encoder": {"down": [[16, 0], [24, 0], [32, 1]], "up": [32, 24]}, "crop_size": 48, "channels": 16}
SETTINGS = {"sources": [{"species": "shape", "path": "."}], "batch_size": 16, "learning_rate": 0.01, "model": TINY}


@pytest.fixture(scope="module")
def shapes(tmp_path_factory):
    """A folder of pentagons, each with a different mark on every corner, and those corners by file name."""
    folder, rng, planted = tmp_path_factory.mktemp("shapes"), np.random.default_rng(0), {}
    for index in range(80):
        points = 35.5 + 24 * (np.array([*MARKS.values()]) + rng.normal(0, 0.06, (5, 2)) + rng.normal(0, 0.1, 2))
        image = Image.fromarray(rng.integers(60, 90, (72, 72, 3), np.uint8))
        pen = ImageDraw.Draw(image)
        pen.line(points[[0, 1, 4, 3, 0, 2]].flatten().tolist(), "black")
        for number, (point, colour) in enumerate(zip(points, MARKS, strict=True)):
            pen.regular_polygon((*point, 5), 3 + number, fill=colour)
        image.save(folder / f"{index}.png")
        planted[f"{index}.png"] = to_crop(points, BOX)
    (folder / "metadata.jsonl").write_text(
        "\n".join(json.dumps({"file_name": name, "box": BOX.tolist()}) for name in planted)
    )
    return folder, planted


def noisy_start(planted, stop=None):
    class Noisy(SelfTrainMethod):
        """Starts from about 3 planted points and 7 random ones an image, described by the colours around them."""

        def starting_keypoints(self):
            truth = torch.tensor(np.array([planted[name] for name in self.names])).float()
            true = (truth + 0.02 * torch.randn_like(truth)).where(
                torch.rand(80, 5, 1) < 0.6, 2 * torch.rand_like(truth) - 1
            )
            colours = plain_views(self.crops, 48).permute(0, 3, 1, 2) / 128 - 1
            looks = torch.cat([F.avg_pool2d(colours, 3, 1, 1), torch.randn(80, 5, 48, 48) * 0.25], 1)
            return Keypoints.at(torch.cat([true, 2 * torch.rand_like(truth) - 1], 1), looks)

        def batch(self, rng):
            if self.step == stop:
                raise KeyboardInterrupt
            batch = super().batch(rng)
            assert in_view(batch.points[:, self.alive]).any(), "a step has nothing to learn from"
            return batch

    return Noisy


@pytest.mark.parametrize(
    "choice",
    [
        {"landmarks": 11, "spares": 1, "self_labelling": True, "steps": 400, "rounds": 3, "first_round": 2},
        {"steps": 240, "rounds": 3, "first_round": 2},
        {"landmarks": 8, "steps": 400, "rounds": 4},
    ],
    ids=["chosen", "merged", "split"],
)
def test_planted_landmarks_are_recovered_from_mostly_noise(shapes, tmp_path, choice):
    folder, planted = shapes
    recipe = SelfTrainRecipe(stage_two=0.3, clusters=12, keypoints=8, **SETTINGS, **choice)
    model = zoo.from_pretrained(train(noisy_start(planted), recipe, folder, tmp_path))
    found = np.array([to_crop(model.annotate(folder / name, [BOX]).points[0], BOX) for name in planted])
    errors = np.linalg.norm(found[:, :, None] - np.array([*planted.values()])[:, None], axis=-1)
    assert np.median(np.nan_to_num(errors, nan=9), 0).min(0).max() < 0.06  # the mean shape is off by 0.14
    assert 5 <= len(model.names) < 12


@pytest.mark.parametrize(("stop", "save_every"), [(7, 3), (6, 5), (13, 4)], ids=["in-a-round", "between", "stage-two"])
def test_a_killed_run_resumes_to_the_same_weights(shapes, tmp_path, stop, save_every):
    folder, planted = shapes
    recipe = SelfTrainRecipe(steps=20, rounds=2, clusters=12, **SETTINGS)
    whole = train(noisy_start(planted), recipe, folder, tmp_path / "whole")
    with pytest.raises(KeyboardInterrupt):
        train(noisy_start(planted, stop), recipe, folder, tmp_path / "cut", save_every)
    expected, found = (
        load_file(run / "model.safetensors")
        for run in (whole, train(noisy_start(planted), recipe, folder, tmp_path / "cut"))
    )
    assert all(torch.equal(found[name], tensor) for name, tensor in expected.items())


def test_too_little_to_cluster_says_what_to_change(shapes, tmp_path):
    def start(folder, **changes):
        SelfTrainMethod(
            SelfTrainRecipe(**SETTINGS | {"steps": 9, "start_from": "dife-all"} | changes), folder, torch.device("cpu")
        )

    with pytest.raises(zoo.InputError, match=r"5 images are too few.*give at least 20"):
        start(shapes[0], sources=[{"species": "shape", "path": ".", "limit": 5}])
    with pytest.raises(zoo.InputError, match="add images, or lower clusters"):
        start(shapes[0], clusters=5000)
    for index in range(20):
        Image.new("RGB", (64, 64), (124, 116, 104)).save(tmp_path / f"{index}.png")
    with pytest.raises(zoo.InputError, match=r"0\.0 keypoints on an average image.*sharper"):
        start(tmp_path, sources=[{"species": "fog", "path": ".", "unboxed": "whole"}])


def test_corners_are_found_on_corners():
    crops = torch.zeros(1, 144, 144, 3, dtype=torch.uint8)
    crops[:, 48:96, 60:108] = 255
    points = corners(crops, 8, lambda _: torch.ones(1, 2, 4, 4)).points[0]
    wanted = torch.tensor([[-0.25, -0.5], [0.75, -0.5], [-0.25, 0.5], [0.75, 0.5]])
    assert points[4:].isnan().all()
    assert torch.cdist(points[:4], wanted).amin(0).max() < 0.07


def test_a_detection_replaces_only_the_labels_within_the_spacing():
    new, old = torch.tensor([[[0.0, 0.0]]]), torch.tensor([[[0.05, 0.0], [0.0, 0.125]]])
    assert pooled(new, old, 2, 0.09).tolist() == [[[0, 0], [0, 0.125]]]
    assert pooled(new, old, 2, 0.18)[0, 1].isnan().all()


def test_superpoint_reports_points_in_the_boxs_coordinates(tmp_path):
    config = SuperPointConfig(encoder_hidden_sizes=[2] * 4, decoder_hidden_size=2, keypoint_threshold=0.1)
    network = SuperPointForKeypointDetection(config).requires_grad_(False)
    for name, values in network.named_parameters():  # passes brightness on, and fires in the middle of a bright cell
        if "descriptor" not in name:
            values.zero_()
            if values.ndim == 4:
                values[0, 0, values.shape[2] // 2, values.shape[3] // 2] = 1
    network.keypoint_decoder.conv_score_b.weight.zero_()[36, 0] = 6
    network.save_pretrained(tmp_path)
    crops = torch.zeros(2, 144, 144, 3, dtype=torch.uint8)
    crops[:, 46:50, 94:98] = crops[:, 2:6, 2:6] = 255  # the second lies outside the box
    crops[1] = 0
    found = SuperPoint(str(tmp_path), torch.device("cpu"))(crops, 4)
    assert (found.points[0][found.present[0]] - torch.tensor([0.5, -0.5])).norm(dim=1).max() < 0.13
    assert found.present[0].any()
    assert not found.present[1].any()


def test_outliers_go_and_a_cluster_takes_one_point_of_an_image():
    torch.manual_seed(0)
    centres = F.normalize(torch.randn(2, 16))
    near = centres[[0, 0, 1]] + torch.tensor([0.06, 0.01, 0.01])[:, None] * torch.randn(50, 3, 16)
    keypoints = Keypoints(grid(2).expand(50, 4, 2), F.normalize(torch.cat([near, torch.randn(50, 1, 16)], 1), dim=-1))
    kept = without_outliers(keypoints, 0.25)
    assert kept.present.float().mean(0).tolist() == [1, 1, 1, 0]
    members = assign(kept, centres).members
    assert torch.equal(members.points.nanmean(0), grid(2)[1:3])
    assert 0.7 < members.present.float().mean() < 0.95


@pytest.mark.parametrize("clusters", [5, 9, 12])
def test_split_landmarks_are_rejoined_whole_even_if_they_look_alike_or_are_rare(clusters):
    torch.manual_seed(clusters)
    poses = torch.arange(60) % 2
    looks = torch.randn(2, 1, 16)[poses] + 0.1 * torch.randn(60, 4, 16)
    landmarks = Keypoints(torch.rand(60, 4, 2), looks).only(torch.arange(60)[:, None] < torch.tensor([60, 40, 1, 0]))
    points = split(landmarks, clusters)
    present = points[..., 0].isfinite()
    assert present.sum() == landmarks.present.sum()
    assert [len(poses[present[:, column]].unique()) for column in range(2)] == [1, 1]
    whole = rejoined(Keypoints(points, points), 4)
    torch.testing.assert_close(whole.points, landmarks.points, rtol=0, atol=0, equal_nan=True)


def test_doubles_merge_and_mirror_pairs_are_found():
    torch.manual_seed(0)
    shape = torch.tensor([[-0.4, -0.3], [0.4, -0.3], [0, 0.2], [0.6, 0.6], [0.01, 0.21]])
    shifts = 0.1 * torch.randn(40, 1, 2)
    assert merged(shape + shifts, torch.tensor([9, 9, 5, 9, 7])).tolist() == [0, 1, 4, 3, 4]
    assert best_distinct(shape + shifts, torch.tensor([0.5, 0.5, 0.9, 0.1, 0.8]), 4) == [0, 1, 2, 3]
    assert mirror_partners(shape[:4] + shifts, shape[:4] + shifts * torch.tensor([-1, 1])) == [1, 0, 2, -1]


def test_maxima_are_finer_than_a_cell():
    wanted = torch.tensor([[0.31, -0.42], [-0.52, 0.55]])
    heights = (torch.tensor([0.9, 0.5]) * (-torch.cdist(grid(24), wanted).square() / 0.01).exp()).sum(1)
    found = maxima(heights.view(1, 24, 24), 3, least=0.1)[0]
    torch.testing.assert_close(found[:2], wanted, atol=1e-3, rtol=0)
    assert found[2].isnan().all()

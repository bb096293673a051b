import numpy as np
import pytest
import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from zoo.geometry.boxes import boxes_at, iou, to_crop, to_photo
from zoo.geometry.crops import PADDING, crop
from zoo.nn.matching import favour, grid, locate, sample
from zoo.nn.named_points import NamedPoints
from zoo.nn.shapes import LEEWAY, MODES, ShapePrior, Similarity

seeds = st.integers(0, 10_000)
boxes = st.tuples(st.floats(-50, 200), st.floats(-50, 200), st.floats(1, 400), st.floats(1, 400)).map(
    lambda box: np.array([box[0], box[1], box[0] + box[2], box[1] + box[3]])
)


@given(boxes, seeds)
def test_crop_coordinates_lead_back(box, seed):
    points = np.random.default_rng(seed).uniform(-100, 500, (5, 2))
    assert to_photo(to_crop(points, box), box) == pytest.approx(points)


@given(boxes, boxes)
def test_overlap_is_symmetric_and_bounded(a, b):
    table = iou(np.array([a, b]), np.array([a, b]))
    assert np.diag(table) == pytest.approx(1)
    assert 0 <= table[0, 1] == pytest.approx(table[1, 0])
    assert table[0, 1] <= 1 + 1e-9


@given(st.floats(0, 255), st.floats(0, 255), st.floats(30, 600), st.integers(0, 3))
def test_a_crop_shows_the_pixels_that_its_coordinates_name(x, y, side, samples):
    columns, rows = np.meshgrid(np.arange(256), np.arange(256))
    ramp = Image.fromarray(np.dstack([columns, rows, 0 * rows]).astype(np.uint8))
    box = boxes_at(np.array([x, y]), np.array(side))
    pixels, places = crop(ramp, box, 48, samples).reshape(-1, 3), to_photo(grid(48).numpy(), box)
    inside = (np.abs(places - 127.5) < 127 - side / 24).all(1)
    outside = (np.abs(places - 127.5) > 128).any(1)
    assert np.abs((pixels[inside, :2] - places[inside]).mean(0)).max() < 0.8
    assert (pixels[outside] == PADDING).all()


@given(seeds)
def test_sampling_agrees_with_grid_sample(seed):
    torch.manual_seed(seed)
    maps, points = torch.rand(2, 3, 6, 6), 2.6 * torch.rand(2, 9, 2) - 1.3
    expected = F.grid_sample(maps, points[:, None], padding_mode="border", align_corners=False)[:, :, 0].mT
    assert torch.allclose(sample(maps, points), expected, atol=2e-3)


@given(seeds)
def test_peaks_are_found_between_cells_and_doubt_lowers_the_score(seed):
    torch.manual_seed(seed)
    planted, flat = 1.6 * torch.rand(1, 4, 2) - 0.8, torch.zeros(1, 4, 24, 24)
    points, scores = locate(favour(flat, planted, 0.06))
    assert (points - planted).abs().max() < 0.01
    assert (scores > 3 * locate(favour(flat, planted, 0.3))[1]).all()


@given(seeds, st.floats(-3.1, 3.1), st.floats(0.3, 3))
def test_a_planted_similarity_is_recovered_despite_a_weightless_stray(seed, angle, scale):
    torch.manual_seed(seed)
    source, weights = torch.randn(1, 8, 2), torch.ones(1, 8)
    matrix = scale * torch.tensor([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]]).float()
    target = source @ matrix + torch.randn(2)
    target[0, 0], weights[0, 0] = 50, 0
    fit = Similarity.between(source, target, weights)
    assert torch.allclose(fit.matrix, matrix, atol=1e-3)
    assert torch.allclose(fit.undo(target)[:, 1:], source[:, 1:], atol=1e-3)


def test_the_shape_holds_back_a_point_that_looks_better_elsewhere():
    shape, head = 0.7 * grid(4), NamedPoints(names=1, supports=15, species=1, channels=16, features=1)
    head.looks = torch.eye(16)
    head.mean_shape, head.shape_modes = ShapePrior.learn(shape[None], MODES, smoothness=1)
    truth, flat = 0.9 * shape[None] + 0.1, torch.zeros(1, 16, 24, 24)
    embedding = 0.8 * favour(flat, truth, 0.2).exp()
    embedding[0, 0, 20, 20] = 1
    unguided, _ = locate(head.logits(embedding, flat[:, :1]))
    points, scores = head(head.logits(embedding, flat[:, :1]), LEEWAY, LEEWAY)
    assert (unguided[0, 0] - truth[0, 0]).norm() > 1
    assert (points[0, 0] - truth[0, 0]).norm() < 0.03
    assert scores[0, 0] < 0.2

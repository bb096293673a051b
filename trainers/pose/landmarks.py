"""A group of heads' landmarks: the named points, the sets' numbered ones, and mirror pairs read off the embedding."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
import torch
import torch.nn.functional as F
from scipy.optimize import linear_sum_assignment
from torch import Tensor

from trainers.clustering import k_means
from trainers.faces.labels import EYES, NOSE
from trainers.pose.readings import Readings, Subject
from trainers.viewpoints import Landmarks
from zoo.errors import InputError
from zoo.geometry.boxes import to_crop
from zoo.models.faces_scheme import MIRRORED
from zoo.nn.matching import SHARPNESS, peaks, sample, similarity

PAIRS = 24  # read off the embedding
MOST_VIEWS = 4  # of one head
LEAST_NUMBERED = 20  # points; fewer add little to the named ones
# Neighbours err together, so each counts as a part of one landmark.
DENSE_WEIGHT, NUMBERED_WEIGHT = 0.3, 0.5
ALIKE = 0.85  # the cosine from which a descriptor has been found
AGREEMENT = 0.08  # in a box's coordinates, between views
HIDDEN_TURN = 70  # degrees of yaw, to start from


class Surveyor(NamedTuple):
    """Finds one group's landmarks."""

    descriptors: Tensor  # (2 * PAIRS, C): one side's, and then their partners'
    numbered: list[int]  # the mirror partner of each numbered point

    @classmethod
    def of(cls, heads: Sequence[Subject], readings: Readings, outline: Tensor) -> Self:
        """`outline` (C + 1,) has the embedding's cells on a head on its positive side."""
        return cls(_descriptors(heads, readings, outline), _numbered_partners(heads))

    @property
    def mirror(self) -> list[int]:
        named, read = len(MIRRORED), len(MIRRORED) + len(self.descriptors)
        pairs = torch.arange(named, read).roll(len(self.descriptors) // 2).tolist()
        return [*MIRRORED, *pairs, *(read + partner for partner in self.numbered)]

    def __call__(self, heads: Sequence[Subject], readings: Readings) -> Landmarks:
        columns = zip(*(self._landmarks(subject, readings) for subject in heads), strict=True)
        return Landmarks(*(torch.tensor(np.array(column), dtype=torch.float32) for column in columns))

    def _landmarks(self, subject: Subject, readings: Readings) -> tuple[np.ndarray, ...]:
        head, read, named = subject.head, readings.at(subject.views[:MOST_VIEWS]), len(MIRRORED)
        cosines = similarity(self.descriptors[None], _embedding(read, self.descriptors.shape[1]))
        found = (25 * (cosines.amax((2, 3)) - ALIKE)).sigmoid()
        places = torch.cat([read.points, peaks(SHARPNESS * cosines, 2)[0]], 1).numpy()
        sure, shows = (torch.cat([values, found], 1).numpy() for values in (read.scores, read.visible))
        for view, window in enumerate(subject.windows[:MOST_VIEWS]):
            order = self.mirror[: places.shape[1]] if window.mirrored else slice(None)
            places[view] = to_crop(window.to_photo(places[view, order]), head.box)
            sure[view], shows[view] = sure[view, order], shows[view, order]
        points = np.average(places, 0, np.broadcast_to(sure[..., None] + 1e-6, places.shape))
        weights = (sure**2 / (1 + np.square((places - points) / AGREEMENT).sum(-1))).mean(0)
        seen, evidence = shows.mean(0), np.zeros(len(points))
        weights[named:] *= DENSE_WEIGHT
        evidence[EYES], evidence[named:] = 1, DENSE_WEIGHT

        labelled, known = np.flatnonzero(np.isfinite(head.points[:, 0])), np.flatnonzero(np.isfinite(head.visible))
        points[labelled], weights[labelled] = to_crop(head.points[labelled], head.box), 1
        seen[known] = head.visible[known]
        own = head.dense if len(head.dense) == len(self.numbered) else np.full((len(self.numbered), 2), np.nan)
        rest = (0, len(own))
        evidence *= np.isnan(own).all()  # so many labels leave no pose open
        return (
            np.vstack([points, np.nan_to_num(to_crop(own, head.box))]),
            np.concatenate([weights, NUMBERED_WEIGHT * np.isfinite(own[:, 0])]),
            np.pad(evidence * seen, rest),
            np.pad(evidence * (1 - seen), rest),
        )


def rough_turns(landmarks: Landmarks) -> Tensor:
    """Yaws (N,) to start from: large with an eye hidden, and otherwise by the nose's place between the eyes."""
    right, left, nose = landmarks.points[:, [*EYES, NOSE]].unbind(1)
    across = left - right
    aside = (((right + left) / 2 - nose) * across).sum(1) / (across.square().sum(1) + 1e-6)
    hidden = landmarks.hidden[:, EYES[0]] - landmarks.hidden[:, EYES[1]]
    return HIDDEN_TURN * (hidden + (1 - hidden.abs()) * 0.7 * aside.tanh())


def _embedding(readings: Readings, channels: int) -> Tensor:
    return F.normalize(readings.tokens[..., -channels:].float(), dim=-1).permute(0, 3, 1, 2)


def _descriptors(heads: Sequence[Subject], readings: Readings, outline: Tensor) -> Tensor:
    """Clusters of what one place on a head looks like in a view, and in a mirrored one."""
    pairs = [torch.empty(2, 0, len(outline) - 1)]
    for _, head, views, windows in heads:
        sides = dict(zip((window.mirrored for window in windows), zip(views, windows, strict=True), strict=True))
        if len(sides) == 2:
            places = head.box[:2] + torch.rand(40, 2).numpy() * (head.box[2:] - head.box[:2])
            spots = torch.tensor(np.array([window.to_view(places) for _, window in sides.values()])).float()
            looks = sample(_embedding(readings.at([view for view, _ in sides.values()]), len(outline) - 1), spots)
            on_head = (looks @ outline[:-1] + outline[-1] > 0) & (spots.abs().amax(-1) < 1)
            pairs.append(looks[:, on_head.all(0)])
    first, second = torch.cat(pairs, 1)
    if len(first) < PAIRS:
        raise InputError(f"too few heads like {heads[0].photo.path} are seen plain and mirrored; give them more views")
    sideways = torch.linalg.svd(first - second, full_matrices=False).Vh[0]
    ordered = ((first - second) @ sideways > 0)[:, None]
    centres = k_means(torch.cat([first.where(ordered, second), second.where(ordered, first)], 1), PAIRS)
    return F.normalize(torch.cat(centres.chunk(2, 1)))


def _numbered_partners(heads: Sequence[Subject]) -> list[int]:
    """For the commonest set of numbered points. Heads turn both ways, so their mean is symmetric."""
    counts = Counter(len(head.dense) for _, head, *_ in heads if len(head.dense) >= LEAST_NUMBERED)
    if not counts:
        return []
    count = counts.most_common(1)[0][0]
    mean = np.nanmean([to_crop(head.dense, head.box) for _, head, *_ in heads if len(head.dense) == count], 0)
    mean -= mean.mean(0)
    partners = linear_sum_assignment(np.square(mean[:, None] - mean * [-1, 1]).sum(-1))[1]
    return partners.tolist() if (partners[partners] == np.arange(count)).all() else []

"""Training the decoder of the user's points, first with some subjects left out to measure it, and then on all."""

from collections.abc import Iterable, Iterator, Sequence
from copy import deepcopy
from itertools import chain, islice
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor
from tqdm.auto import trange

from zoo.fitting.losses import in_view, weighted_mean
from zoo.fitting.priors import set_anchors, set_components, set_descriptors, set_inheritance
from zoo.fitting.views import View, Views, labels_in
from zoo.geometry.shapes import likeliest_shape
from zoo.models.faces_scheme import Scheme
from zoo.models.fitted import PointReader
from zoo.nn.hardware import fast_dtype
from zoo.nn.matching import cell_centres
from zoo.nn.point_decoder import PointDecoder

FOLDS, MANY = 3, 60  # from so many subjects on, one fold of a tenth measures well enough
SAMPLED = 160  # views whose features give the principal components
LABEL_SPREAD = 0.03  # in a view's coordinates
HIDDEN_WEIGHT = 0.3  # of the place of a point that cannot be seen
DROPOUT = 0.2  # of the tokens' channels
RATES = {"descriptors": 3.0, "coarse": 0.4, "inherited": 3.0}  # relative to the rest's


class Schedule(NamedTuple):
    steps: int
    batch_size: int = 8
    learning_rate: float = 3e-3
    weight_decay: float = 0.05


class Guesses(NamedTuple):
    """What the decoder makes of each of S subjects, in its plain view."""

    points: np.ndarray  # (S, K, 2)
    scores: np.ndarray  # (S, K)
    held_out: np.ndarray  # (S,): whether that decoder had not seen it


@torch.no_grad()
def encode_views(
    decoder: PointDecoder, views: Sequence[View], read: Iterator[tuple[np.ndarray, ...]], scheme: Scheme, fresh: bool
) -> Views:
    """`views`, from what `read_views` gives for them. A `fresh` decoder takes its components from the first."""
    first = [[values.astype("f2") for values in one[:2]] + [one[2]] for one in islice(read, SAMPLED)]
    if fresh:
        set_components(decoder, (features for features, *_ in first))
    device, count = decoder.leeway.device, len(views)
    tokens = torch.empty(count, *first[0][0].shape[:2], decoder.reduce.out_channels, dtype=torch.float16)
    embeddings = torch.empty(count, *first[0][1].shape, dtype=torch.float16)
    marks = torch.empty(count, *first[0][2].shape)
    for index, (features, embedding, found) in enumerate(chain(first, read)):
        tokens[index] = decoder.tokens(torch.tensor(features[None], device=device).float())[0]
        embeddings[index], marks[index] = torch.tensor(embedding), torch.tensor(found)
    labels = zip(*(labels_in(view, scheme) for view in views), strict=True)
    points, visible = (torch.tensor(np.array(values), dtype=torch.float32) for values in labels)
    subjects = torch.tensor([view.number for view in views])
    plain = torch.tensor([view.weather is None for view in views])
    return Views(tokens, embeddings, marks, points, visible, subjects, plain).to(device)


def train_reader(reader: PointReader, views: Views, schedule: Schedule, is_head: bool, fresh: Tensor) -> Guesses:
    """The folds start alike, so their mean is a good start for the last run. `fresh` (K,) marks the new points."""
    count, everything = int(views.subjects.max()) + 1, torch.arange(len(views.subjects), device=views.subjects.device)
    parts = min(FOLDS, count) if count < MANY else 10
    folds = [] if count < 2 else range(parts if count < MANY else 1)
    held_out, states, guesses = np.zeros(count, bool), [], dict[int, tuple[np.ndarray, np.ndarray]]()

    def run(model: PointReader, rows: Tensor, steps: int, start: bool) -> None:
        set_anchors(model.decoder, views, rows, is_head)
        if start:
            set_descriptors(model.decoder, views, rows, fresh)
            set_inheritance(model.decoder, views, rows, is_head, fresh)
        _train(model.decoder, views, rows, schedule._replace(steps=steps))

    share = 0.75 if count >= MANY else 0.2 if folds else 0
    for fold in folds:
        left_out = (views.subjects >= 0) & (views.subjects % parts == fold)
        run(model := deepcopy(reader), everything[~left_out], round(share * schedule.steps), start=True)
        guesses |= _guess(model, views, everything[left_out & views.plain], is_head)
        states.append(model.state_dict())
    held_out[list(guesses)] = True
    if states:
        reader.load_state_dict({name: torch.stack([one[name] for one in states]).mean(0) for name in states[0]})
    run(reader, everything, round((1 - share * len(folds)) * schedule.steps), start=not states)
    guesses = _guess(reader, views, everything[views.plain][torch.from_numpy(~held_out)], is_head) | guesses
    points, scores = (np.array(values) for values in zip(*(guesses[number] for number in range(count)), strict=True))
    return Guesses(points, scores, held_out)


def _train(decoder: PointDecoder, views: Views, rows: Tensor, schedule: Schedule) -> None:
    """What no label contradicts is not trained: a point that is never hidden, or the belief in a head."""
    device, rate = rows.device, schedule.learning_rate
    sometimes_hidden, judges = (views.visible[rows] == 0).any(0), bool((views.subjects[rows] < 0).any())
    groups = [
        {"params": part.parameters(), "lr": rate * RATES.get(name, 1), "weight_decay": schedule.weight_decay * decays}
        for name, part in decoder.named_children()
        for decays in [name not in ("inherited", "seen")]
        if name != "reduce"
    ]
    optimizer = torch.optim.AdamW(groups, betas=(0.9, 0.98), fused=True)
    decay = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda step: min((step + 1) / 10, 1 - step / schedule.steps))
    for _ in trange(schedule.steps, desc="Fitting", unit="step", disable=None, leave=False):
        batch = views.only(rows[torch.randint(len(rows), (schedule.batch_size,))])
        kept = F.dropout(torch.ones(schedule.batch_size, 1, 1, batch.tokens.shape[3]), DROPOUT).to(device)
        dtype = fast_dtype(device)
        with torch.autocast(device.type, torch.bfloat16, enabled=dtype == torch.bfloat16):
            maps = decoder(batch.tokens.to(dtype) * kept.to(dtype), batch.embedding.to(dtype), batch.marks)
        points = batch.points.nan_to_num(9)
        weights = in_view(points) * torch.where(batch.visible == 0, HIDDEN_WEIGHT, 1)
        loss = weighted_mean(_entropy(maps.heatmaps, points), weights)
        hidden = F.binary_cross_entropy_with_logits(maps.visible, batch.visible.nan_to_num(), reduction="none")
        known = batch.visible.isfinite() * sometimes_hidden
        loss = loss + weighted_mean(hidden * (2 - batch.visible.nan_to_num()), known)
        if judges:
            loss = loss + F.binary_cross_entropy_with_logits(maps.belief, 0.01 + 0.98 * (batch.subjects >= 0))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        decay.step()
    optimizer.zero_grad()


def _entropy(heatmaps: Tensor, points: Tensor) -> Tensor:
    """The cross-entropy (N, K) of `heatmaps` (N, K, H, H) with a Gaussian around each of `points` (N, K, 2)."""
    offsets = (cell_centres(heatmaps.shape[-1], heatmaps.device) - points[..., None]) / LABEL_SPREAD
    x, y = (-offsets.square() / 2).softmax(-1).unbind(2)
    return -((heatmaps * x[..., None, :]).sum(-1) * y).sum(-1)


@torch.no_grad()
def _guess(reader: PointReader, views: Views, rows: Tensor, is_head: bool) -> dict[int, tuple[np.ndarray, np.ndarray]]:
    """By the subject of each of `rows`, its points (K, 2) and their scores (K,)."""
    guesses, modes = {}, reader.decoder.modes.cpu().numpy()
    batches: Iterable[Views] = map(views.only, rows.split(16) if len(rows) else ())
    for batch in batches:
        maps = reader.decoder(batch.tokens.float(), batch.embedding.float(), batch.marks)
        results = reader.results(maps, batch.marks)
        columns = (values.cpu().numpy() for values in (batch.subjects, *results[:4]))
        for number, points, spreads, expected, scores in zip(*columns, strict=True):
            guesses[int(number)] = likeliest_shape(points, spreads, expected, modes) if is_head else points, scores
    return guesses

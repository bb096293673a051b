"""`fit` of a `faces` model: frame the labelled subjects, train a decoder of their points, and tune the finder."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import chain
from typing import NamedTuple, Self

import numpy as np
import torch

from zoo.detection.spotter import Spotter
from zoo.detection.widening import Widened, widened_size
from zoo.fitting.card import fitted_card
from zoo.fitting.finder import Augmentation, tuned_finder
from zoo.fitting.labels import LabelledPhoto
from zoo.fitting.mirror import partners, reflection_gaps
from zoo.fitting.reader import Guesses, Schedule, encode_views, train_reader
from zoo.fitting.report import Doubt, PointError, doubts, point_errors
from zoo.fitting.subjects import Scene, body_scenes, context_for, head_scenes
from zoo.fitting.views import BODY_JITTER, HEAD_JITTER, View, labels_in, plan_views, read_views
from zoo.geometry.skeletons import Skeleton, skeleton_of
from zoo.geometry.templates import Template
from zoo.models.faces_scheme import Scheme
from zoo.models.fitted import PointReader
from zoo.nn.hardware import choose_device, seeded
from zoo.runtime.blueprint import Blueprint
from zoo.store.configs import DecoderSizes, FittedConfig, PointReaderConfig, SpottingConfig
from zoo.store.folders import StoredModel, as_stored
from zoo.store.parts import BASE, READER, joined, part

MIRRORED_FACES = 10  # which tell the partners of the points
BODY_THRESHOLD = 0.5
WARM_RATE = 0.3  # of the learning rate, for a decoder that knows some of the points already


class Base(NamedTuple):
    """What is needed of the model to be fitted."""

    blueprint: Blueprint
    spotter: Spotter
    features: Callable[[str, np.ndarray], np.ndarray]
    decode: Callable[[str, np.ndarray], Sequence[np.ndarray]]

    def widened(self, context: float) -> Widened:
        size = self.spotter.view_size
        wide = widened_size(size, context / self.spotter.scheme.context)
        return Widened(partial(self.features, "read"), partial(self.decode, "read"), size, wide)


class Effort(NamedTuple):
    views: int  # of each subject
    schedule: Schedule
    tokens: int = 192
    width: int = 64
    blocks: int = 1
    corrects: bool = True  # whether heads that were missed or removed tune the finder

    @classmethod
    def usual(cls, subjects: int, cost: float) -> Self:
        """Within a minute for twenty. `cost` is that of a view, in those of DINOv2."""
        views = int(np.clip(200 / cost / subjects, 3 if subjects < 1000 else 1, 16 / min(1, cost)))
        return cls(views, Schedule(min(6000, round(100 * subjects**0.5))), blocks=1 if subjects < 100 else 2)


def teach(
    base: Base,
    start: StoredModel,
    names: list[str],
    photos: Sequence[LabelledPhoto],
    pairs: Iterable[Sequence[str]] | None,
    device_name: str | None,
    effort: Effort | None = None,
) -> tuple[StoredModel, tuple[Doubt, ...]]:
    """A fitted model, and the labels that look wrong. `start` was asked: it is `base`, or a model fitted from that."""
    device, pairs = choose_device(device_name), None if pairs is None else list(pairs)
    mirror, template = partners(names, pairs), None
    photos = [photos[index] for index in np.random.default_rng(0).permutation(len(photos)).tolist()]
    # A finder that was tuned to bodies would pass them off as heads.
    of_bodies = isinstance(start.config, FittedConfig) and start.config.layout
    if scenes := None if of_bodies else head_scenes(photos, base.spotter, effort is None or effort.corrects):
        mirror = partners(names, pairs, _reflection_gaps(base, scenes))
    else:
        template = Template.of(np.concatenate([photo.faces.points for photo in photos])).symmetric(mirror)
        scenes = body_scenes(photos, template)
    is_head, subjects = template is None, [subject for scene in scenes for subject in scene.subjects]
    widened = base.widened(context_for(subjects, base.spotter.scheme.context))
    scheme = Scheme(tuple(names), tuple(mirror), base.spotter.scheme.context * widened.size / widened.base_size)
    cost = (0.3 if base.blueprint.config.small else 1) * (2 if widened.size > widened.base_size else 1)
    effort = effort or Effort.usual(len(subjects), cost)
    corrected = any(scene.removed for scene in scenes) or any(subject.missed for subject in subjects)
    empty = min(200, effort.views * len(subjects) // 6) * corrected
    plans = plan_views(scenes, scheme, effort.views, empty, HEAD_JITTER if is_head else BODY_JITTER)
    views, read = list(chain.from_iterable(plans)), read_views(scenes, plans, widened)
    with seeded(0), torch.enable_grad():
        first = next(read)
        reader, fresh = _new_reader(first, names, effort, start if is_head else None, len(subjects))
        encoded = encode_views(reader.to(device).decoder, views, chain([first], read), scheme, bool(fresh.all()))
        rate = effort.schedule.learning_rate * (1 if fresh.all() else WARM_RATE)
        guesses = train_reader(reader, encoded, effort.schedule._replace(learning_rate=rate), is_head, fresh.to(device))
        augmentation = Augmentation(template is not None and template.turns, is_head or max(mirror) >= 0)
        scan = partial(base.features, "scan")
        finder = tuned_finder(base.blueprint, scan, base.spotter.tiling, scenes, is_head, augmentation, device)
    errors, doubtful = _judged(scenes, views, guesses, scheme)
    inherited = base.blueprint.config.model_dump(include={*SpottingConfig.model_fields} - {"method", "crop_size"})
    if not is_head:
        inherited.update(pose=False, threshold=BODY_THRESHOLD)
    config = FittedConfig(
        **inherited,
        crop_size=widened.size,
        base=base.blueprint.config,  # type: ignore[arg-type]
        decoder=reader.config.sizes,
        names=scheme.names,
        mirror=scheme.mirror,
        skeleton=_skeleton(photos, start, names),
        layout=template and template.points.round(4).tolist(),
        turns=augmentation.any_roll,
        subjects=len(subjects),
        errors=errors,  # type: ignore[arg-type]
    )
    own = as_stored({name: tensor.cpu().numpy() for name, tensor in reader.state_dict().items()})
    change = f"A decoder of other points was trained, with `fit`, on {len(subjects):,} labelled "
    change += ("head" if is_head else "subject") + "s" * (len(subjects) > 1) + ", and the finder tuned" * bool(finder)
    weights = joined({BASE: {**base.blueprint.weights, **finder}, READER: own})
    return StoredModel(config, weights, fitted_card(start.card, f"{change}.")), doubtful


def _reflection_gaps(base: Base, scenes: Sequence[Scene]) -> torch.Tensor:
    """In half box widths."""
    scenes, context = [scene for scene in scenes if scene.subjects][:MIRRORED_FACES], base.spotter.scheme.context
    subjects = [scene.subjects[0] for scene in scenes]
    windows = [base.spotter.view(subject.box, subject.roll) for subject in subjects]
    plans = [[View(window, None), View(window._replace(mirrored=True), None)] for window in windows]
    read = read_views(scenes, plans, base.widened(context))
    embeddings = torch.tensor(np.array([embedding for _, embedding, _ in read])).permute(0, 3, 1, 2)
    points = np.array([window.to_view(one.points) for window, one in zip(windows, subjects, strict=True)], "f4")
    points[(np.array([one.visible for one in subjects]) != 1) | (np.abs(points) > 1).any(2)] = np.nan
    return context * reflection_gaps(embeddings[::2], embeddings[1::2], torch.tensor(points))


def _new_reader(
    view: tuple[np.ndarray, ...], names: list[str], effort: Effort, start: StoredModel | None, subjects: int
) -> tuple[PointReader, torch.Tensor]:
    """For what `read_views` gives, with the mask (K,) of the points that it knows nothing of.

    It goes on from a `start` that was fitted to more heads than there are now, as for a few labels on `faces-dog46`.
    """
    earlier = start.config if start else None
    if not (start and isinstance(earlier, FittedConfig) and earlier.subjects > subjects):
        (cells, _, inputs), channels, marks = view[0].shape, view[1].shape[2], len(view[2])
        own = {"tokens": effort.tokens, "width": effort.width, "blocks": effort.blocks}
        sizes = DecoderSizes(inputs=inputs, cells=cells, channels=channels, marks=marks, **own)
        return _built(sizes, len(names)), torch.ones(len(names), dtype=torch.bool)
    reader, weights = _built(earlier.decoder, len(names)), part(start.weights, READER)
    fresh = torch.tensor([name not in earlier.names for name in names])
    rows = [earlier.names.index(name) for name in names if name in earlier.names]
    with torch.no_grad():
        for name, tensor in reader.named_parameters():
            layer, values = name.split(".")[1], torch.tensor(weights[name], dtype=torch.float32)
            if layer in reader.decoder.PER_POINT:
                tensor[: len(names)][~fresh], tensor[len(names) :] = values[rows], values[len(earlier.names) :]
            else:
                tensor.copy_(values)
    return reader, fresh


def _built(sizes: DecoderSizes, points: int) -> PointReader:
    return PointReader(PointReaderConfig(sizes=sizes, points=points)).to(memory_format=torch.channels_last)


def _judged(
    scenes: Sequence[Scene], views: Sequence[View], guesses: Guesses, scheme: Scheme
) -> tuple[list[PointError | None], tuple[Doubt, ...]]:
    plain = [view for view in views if view.weather is None]
    points, visible = (np.array(values) for values in zip(*(labels_in(view, scheme) for view in plain), strict=True))
    points[visible != 1] = np.nan
    labels, guessed = points * scheme.context / 2, guesses.points * scheme.context / 2
    gaps = np.linalg.norm(labels - guessed, axis=-1)
    gaps[~guesses.held_out[:, None] | (np.isfinite(gaps).sum(0) < 2)] = np.nan
    photos = [
        scene.photo.name + f", face {row}" * (len(scene.subjects) > 1)
        for scene in scenes
        for row in range(len(scene.subjects))
    ]
    sides = np.array([view.window.side / scheme.context for view in plain])
    return point_errors(gaps, sides), tuple(sorted(doubts(photos, labels, guessed, guesses.scores, scheme)))


def _skeleton(photos: Sequence[LabelledPhoto], start: StoredModel, names: list[str]) -> Skeleton | None:
    """The labels' own, and what is left of that of `start`; unless it follows from the names."""
    before = getattr(start.config, "names", ())
    named = ((before[first], before[second]) for first, second in getattr(start.config, "skeleton", None) or ())
    kept = [(names.index(first), names.index(second)) for first, second in named if {first, second} <= set(names)]
    lines = tuple(dict.fromkeys(chain(kept, *(photo.faces.skeleton for photo in photos))))
    return None if set(lines) <= set(skeleton_of(names)) else lines

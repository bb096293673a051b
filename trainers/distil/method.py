"""A small finder and reader, trained side by side on what a large model and any labels say."""

import sys
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor

from trainers.distil.agreement import Agreement
from trainers.distil.examples import CELL, Pictures, lesson_targets, more_negatives, rendered
from trainers.distil.footage import FEWEST, Footage, require_enough
from trainers.distil.lessons import Teacher, head_counts, in_memory
from trainers.distil.recipe import DistilRecipe, DistilSource
from trainers.faces.finishing import with_threshold
from trainers.faces.labels import Split, read_split
from trainers.faces.losses import named_matching_loss, reader_losses
from trainers.faces.pictures import Picture
from trainers.faces.plans import View
from trainers.faces.targets import HeadTargets, SceneTargets, stacked
from trainers.loop import Method
from zoo.errors import InputError
from zoo.fitting.centres import finder_losses
from zoo.fitting.losses import weighted_mean
from zoo.media.drawing import point_sheet
from zoo.models.small_faces import SmallFacesNetwork
from zoo.nn.matching import sample
from zoo.pipeline.spotting import SpottingPipeline
from zoo.registry import assemble, blueprint, from_pretrained, read
from zoo.runtime.engines import Placement
from zoo.runtime.networks import store
from zoo.store.configs import SmallFacesConfig
from zoo.store.folders import StoredModel
from zoo.store.parts import packed
from zoo.visibility import VISIBLE

MISTAKES = 1 / 4  # of a batch
MATCHING, EMBEDDING = 0.15, 3.0  # the losses' weights
JUDGING = {"head": 3.0, "side": 2.0}  # and those that count more than in the teacher's training, whose finder is better
ABOUT_RIGHT = 0.5  # the distance between two rotation matrices that are 20° apart
TYPICAL_VIEWS = 200
# Where the tensors of a `dife` or a `finder` model go.
PLACES = {"projection.": "reader.projection.", "scout.encoder.": "finder.encoder."}


class Batch(NamedTuple):
    views: list[View]
    scenes: list[Picture]
    lessons: list[Tensor]  # `lesson_targets`, each with N in front


class DistilMethod(Method):
    """Train a small, fast model that does what its teacher does."""

    def __init__(self, recipe: DistilRecipe, data: Path | None, device: torch.device) -> None:
        super().__init__()
        self.recipe, self.device = recipe, device
        share = max(1, recipe.pictures // max(1, sum(source.limit is None for source in recipe.sources)))
        raw = [source for source in recipe.sources if not (source.labelled or source.empty)]
        footage = {source.path: Footage((data or Path()) / source.path, source.limit or share) for source in raw}
        if len(raw) == len(recipe.sources):
            require_enough(list(footage.values()))
        model = from_pretrained(recipe.teacher, device=device)
        if not isinstance(model, SpottingPipeline):
            raise InputError(f"teacher: {recipe.teacher} is not a faces model, or one that was fitted from it")
        self.teacher, self.scheme = Teacher(model, recipe.agreement), model.scheme
        self.model = self._student(model)
        self.splits = [self._split(source, footage.get(source.path), data) for source in recipe.sources]
        if (heads := sum(len(photo.heads) for split in self.splits for photo in split.training)) < FEWEST // 2:
            raise InputError(
                f"{recipe.teacher} finds only {heads} heads to learn from. Teach it your animal with `zoo fit`, "
                "and give that model as --teacher"
            )
        views, scenes = (
            [(getattr(one.source, key), one.training) for one in self.splits] for key in ("weight", "scenes")
        )
        self.pictures = Pictures(views, scenes, self.model.config.crop_size, self.scheme.context)

    def batch(self, rng: np.random.Generator) -> Batch:
        views = [self.pictures.head_view(rng) for _ in range(round(self.recipe.batch_size * (1 - MISTAKES)))]
        lessons = stacked([lesson_targets(view, self.model.config.channels, rng) for view in views], self.device)
        return Batch(views, [self.pictures.scene(rng) for _ in range(self.recipe.scene_batch)], lessons)

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        model, count = self.model, len(batch.views)
        centres = SceneTargets.of(batch.scenes, self.device, CELL)
        scan = model.finder(model.finder.features(rendered(batch.scenes, self.device))[0])
        # The reader is the finder's judge, so it learns from that one's mistakes.
        views = [
            *batch.views,
            *islice(self.pictures.mistakes(batch.scenes, scan, centres), self.recipe.batch_size - count),
        ]
        targets = HeadTargets.of(views, self.device, self.scheme)
        reading, rotation, sure = model.reader(model.features(rendered([v.picture for v in views], self.device))[0])
        taught_rotation, trust, places, vectors = batch.lessons
        trust = trust * model.config.pose
        gaps = (rotation[:count] - taught_rotation).flatten(1).norm(dim=1)
        right = trust * (-((gaps.detach() / ABOUT_RIGHT) ** 2) / 2).exp()
        embedding, heads = reading.embedding[:count], HeadTargets(*(values[:count] for values in targets))
        unlike = 1 - F.cosine_similarity(sample(embedding, places), vectors, dim=-1)
        losses = reader_losses(reading, targets, self.recipe.hidden_weight)
        return {
            **{name: JUDGING.get(name, 1) * loss for name, loss in losses.items()},
            **finder_losses(scan, centres),
            "named_matches": MATCHING * named_matching_loss(embedding, heads),
            "embedding": EMBEDDING * weighted_mean(unlike, vectors.any(-1).float()),
            "rotation": self.recipe.rotation_weight * weighted_mean(gaps, trust),
            "rotation_score": weighted_mean(
                F.binary_cross_entropy_with_logits(sure[:count], right, reduction="none"), trust.sign()
            ),
        }

    def picture(self) -> Image.Image:
        views = self._typical(14)
        points, scores, *_ = self.model.read(self.model.features(views)[0])
        shown = points[:, :-1].masked_fill(scores[..., None] < VISIBLE, torch.nan)
        return point_sheet(views.cpu().numpy(), shown.cpu().numpy())

    @torch.no_grad()
    def finish(self) -> StoredModel:
        stored = store(self.model, self._typical(TYPICAL_VIEWS))
        held_back = [photo for split in self.splits for photo in split.held_back]
        on_cpu = Placement("cpu", cached=False)
        stored = with_threshold(replace(stored, weights=packed(stored.weights)), held_back, on_cpu)
        self.agreement = Agreement.of(cast(SpottingPipeline, assemble(stored, on_cpu)), held_back)
        print(self.agreement, file=sys.stderr)
        return stored

    def facts(self) -> dict[str, Any]:
        return {**head_counts(self.splits), "teacher": Path(self.recipe.teacher).name, "agreement": self.agreement}

    def _student(self, teacher: SpottingPipeline) -> SmallFacesNetwork:
        """With every tensor of the models that it starts from that fits. It shares its teacher's embedding."""
        shared = teacher.config.model_dump(include={"channels", "kinds", "parts"})
        pose = teacher.gives_angles and self.recipe.angles
        config = SmallFacesConfig(
            **teacher.scheme._asdict(), **shared, pose=pose, skeleton=teacher.skeleton, heads=teacher.gives_kinds
        )
        network = SmallFacesNetwork(config)
        state = network.state_dict()
        readouts = {name: teacher.stored.weights.get(name) for name in ("taught", "part_centres", "outline", "palette")}
        parents = [blueprint(read(name)).weights for name in (self.recipe.scout_from, self.recipe.start_from) if name]
        for weights in (*parents, {"taught": np.ones(state["taught"].shape)}, readouts):
            for name, values in weights.items():
                name = next((new + name.removeprefix(old) for old, new in PLACES.items() if name.startswith(old)), name)
                if values is not None and name in state and state[name].shape == values.shape:
                    state[name].copy_(torch.tensor(values))
        return network

    def _split(self, source: DistilSource, footage: Footage | None, data: Path | None) -> Split:
        if footage is None:
            split = read_split(source, data)
            if source.labelled:
                return split._replace(training=self.teacher.complete(split, source.taught))
            empty = list(map(in_memory, split.training))
            made = more_negatives(empty, self.recipe.made_negatives, np.random.default_rng(self.recipe.seed))
            return split._replace(training=[*empty, *made])
        return self.teacher.label(source, footage, in_memory)

    def _typical(self, count: int) -> Tensor:
        rng = np.random.default_rng(0)
        return rendered([self.pictures.head_view(rng).picture for _ in range(count)], self.device)

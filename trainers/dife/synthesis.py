"""The paper's own four terms, on generated faces: distillation from both teachers, and matching on pseudo-pairs."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor, nn

from trainers.dife.exploration import Domain, most_alike
from trainers.dife.faces import FaceTeacher, principal_axes
from trainers.dife.recipe import SynthesisSettings
from trainers.dife.views import loose_views
from trainers.teachers.cache import Teacher
from zoo.errors import InputError
from zoo.fitting.losses import in_view, matching_loss, weighted_mean
from zoo.geometry.crops import crop
from zoo.media.drawing import contact_sheet
from zoo.nn.matching import sample
from zoo.store.configs import DifeConfig

QUERIES = 96  # points of each face at which the losses are taken
REACH = 0.8  # of those, in crop coordinates
AXES_OF = 60  # faces of each domain, from which the teacher's principal axes come


class Generated(NamedTuple):
    """N faces to distil in each of D domains.

    After the warm-up, three groups of D·P views follow: other faces, their pairs from their own domain, and those from
    another.
    """

    views: Tensor  # (D·N + 3·D·P, S, S, 3)
    queries: Tensor  # (D·N, Q, 2)
    surfaces: Tensor  # (D·N, Q, C), from the shared teacher
    features: list[Tensor]  # D × (N, Q, the generator's channels)
    paired_queries: Tensor | None  # (3·D·P, Q, 2), where a face and its pairs show the same places


def semantic_matching_loss(source: Tensor, target: Tensor, points: Tensor, matches: Tensor) -> Tensor:
    """How unlikely `points` (N, Q, 2) of `source` (N, C, H, W) are to lead to their `matches` in `target`, and back."""
    there = matching_loss(F.normalize(sample(source, points), dim=-1), target, matches, in_view(points))
    back = matching_loss(F.normalize(sample(target, matches), dim=-1), source, points, in_view(matches))
    return (there + back) / 2


def converter(inputs: int, outputs: int) -> nn.Module:
    """From the shared embedding to one generator's features."""
    return nn.Sequential(
        *(nn.Conv2d(inputs, 64, 3, padding=1), nn.GroupNorm(16, 64), nn.ReLU()),
        *(nn.Conv2d(64, 64, 3, padding=1), nn.GroupNorm(16, 64), nn.ReLU()),
        nn.Conv2d(64, outputs, 1),
    )


class Synthesis(nn.Module):
    paired: Tensor  # (P,), the latents that have pseudo-pairs now
    pairs: Tensor  # uint8 (D, D, P, S, S, 3): from the first domain's face, by the second's generator

    def __init__(self, settings: SynthesisSettings, model: DifeConfig, seed: int, device: torch.device) -> None:
        super().__init__()
        self.settings = settings
        self.size = model.crop_size
        self.channels = model.channels
        self.device = device
        self.domains = [
            Domain.load(Path(path), settings.layer, settings.truncation, device)
            for path in settings.generators.values()
        ]
        if len(sizes := {domain.generator.latent for domain in self.domains}) > 1:
            raise InputError(f"the generators must share one z, but their latents have {sorted(sizes)} numbers")
        z = self.domains[0].generator.draw(settings.latents, seed)
        self.w = [domain.latents(z) for domain in self.domains]
        self.faces = torch.from_numpy(
            np.stack([domain.generator.pictures(w, self.size) for domain, w in zip(self.domains, self.w, strict=True)])
        )
        self.converters = nn.ModuleList(
            converter(model.channels, domain.generator.channels(settings.layer)) for domain in self.domains
        )
        count = min(settings.paired, settings.latents)
        self.register_buffer("paired", torch.arange(count))
        self.register_buffer("pairs", self.faces[None, :, :count].repeat(len(self.domains), 1, 1, 1, 1, 1))

    def photos(self) -> Iterator[tuple[Image.Image, np.ndarray]]:
        """Each of the fixed faces that the teacher must see, with its box."""
        for face in self.faces.flatten(0, 1).numpy():
            yield Image.fromarray(face), np.array([0, 0, self.size, self.size]) - 0.5

    def consult(self, teacher: FaceTeacher) -> None:
        """Take the shared teacher's maps of the generated faces, reduced to the embedding's channels."""
        if self.settings.fresh:
            if not isinstance(teacher, Teacher):
                raise InputError("synthesis.fresh makes new faces at every step, which surface_maps cannot cover")
            self.teacher = teacher
        cells = torch.stack([F.normalize(teacher.face(*photo).float(), dim=-1).half() for photo in self.photos()])
        cells = cells.unflatten(0, (len(self.domains), -1))
        self.axes = principal_axes((group[:AXES_OF].float() for group in cells), self.channels)
        self.means = cells.mean((1, 2, 3), keepdim=True, dtype=torch.float32)
        self.surfaces = torch.cat([self._reduced(part) for part in cells.split(16, 1)], 1)
        self.alike = most_alike(self.surfaces)

    def _reduced(self, cells: Tensor) -> Tensor:
        """The teacher's unit vectors (D, N, H, W, T) → (D, N, C, H, W), less each domain's mean."""
        surfaces = F.normalize((cells - self.means.to(cells.device)) @ self.axes.to(cells.device), dim=-1)
        return F.pad(surfaces, (0, self.channels - surfaces.shape[-1])).movedim(-1, 2)

    def _new_faces(self, count: int, seed: int) -> tuple[list[Tensor], Tensor, Tensor]:
        """For `count` new values of z: each domain's w, the faces (D, N, S, S, 3), and their surfaces."""
        z = self.domains[0].generator.draw(count, seed)
        ws = [domain.latents(z) for domain in self.domains]
        faces = np.stack([domain.generator.pictures(w, self.size) for domain, w in zip(self.domains, ws, strict=True)])
        box = np.array([0, 0, self.size, self.size]) - 0.5
        shown = np.stack([crop(Image.fromarray(face), box, self.teacher.face_size) for face in np.concatenate(faces)])
        cells = F.normalize(self.teacher.backbone(torch.from_numpy(shown)), dim=-1)
        return ws, torch.from_numpy(faces), self._reduced(cells.unflatten(0, faces.shape[:2]))

    def is_pairing(self, step: int) -> bool:
        return step >= self.settings.warm_up and self.settings.intra + self.settings.inter > 0

    @torch.no_grad()
    def refresh(self, model: Callable[[Tensor], tuple[Tensor, Tensor]], step: int) -> None:
        """When they are due, make new pseudo-pairs from every domain to every domain."""
        if not self.is_pairing(step) or (step - self.settings.warm_up) % self.settings.refresh:
            return
        self.paired.copy_((self.paired + len(self.paired)) % self.settings.latents)
        embeddings = [model(faces[self.paired.cpu()].to(self.device))[0] for faces in self.faces]
        for target, (domain, convert, w) in enumerate(zip(self.domains, self.converters, self.w, strict=True)):
            starts = w[self.alike[:, target, self.paired.cpu()].flatten()]
            # A converter gives nearly the usual face for any. What is left without that is the pose.
            unusual = torch.cat([features - features.mean(0) for features in map(convert, embeddings)])
            found = domain.explore(starts, unusual, self.settings.search_steps)
            self.pairs[:, target] = torch.from_numpy(domain.generator.pictures(found, self.size)).view_as(self.pairs[0])

    def batch(self, rng: np.random.Generator, step: int) -> Generated:
        domains, count = len(self.domains), self.settings.batch_size
        if self.settings.fresh:
            ws, faces, surfaces = self._new_faces(count, int(rng.integers(2**62)))
        else:
            chosen = torch.randint(self.settings.latents, (count,))
            ws, faces, surfaces = [w[chosen] for w in self.w], self.faces[:, chosen], self.surfaces[:, chosen]
        views, places, queries = self._views(faces)
        paired_queries = None
        if self.is_pairing(step):
            slots = torch.from_numpy(rng.integers(len(self.paired), size=self.settings.pair_batch))
            own = torch.arange(domains)[:, None]
            other = (own + torch.randint(1, max(2, domains), (domains, len(slots)))) % domains
            sources = self.faces[:, self.paired.cpu()[slots]]
            pairs, _, paired_queries = self._views(sources, self.pairs[own, own, slots], self.pairs[own, other, slots])
            views = torch.cat([views, pairs])
        return Generated(
            views,
            queries,
            sample(surfaces.flatten(0, 1).to(self.device), places),
            [sample(d.features(w), at) for d, w, at in zip(self.domains, ws, places.chunk(domains), strict=True)],
            paired_queries,
        )

    def _views(self, *groups: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Views of `groups` of faces (D, N, S, S, 3); random places (D·N, Q, 2), and those in each view."""
        places = REACH * (2 * torch.rand(groups[0].shape[:2].numel(), QUERIES, 2, device=self.device) - 1)
        faces = torch.cat([group.flatten(0, 1).to(self.device) for group in groups])
        views, queries = loose_views(faces, places.repeat(len(groups), 1, 1))
        return views, places, queries

    def forward(self, batch: Generated, embedding: Tensor) -> dict[str, Tensor]:
        """`embedding` is that of `batch.views`. The converters learn from their own generator's features alone."""
        weights, shown, domains = self.settings, in_view(batch.queries), len(self.domains)
        faces, paired = embedding.tensor_split([len(batch.queries)])
        errors = [
            (sample(convert(maps).float(), points) - wanted).norm(dim=-1) / wanted.shape[-1] ** 0.5
            for convert, maps, points, wanted in zip(
                self.converters, faces.chunk(domains), batch.queries.chunk(domains), batch.features, strict=True
            )
        ]
        surface = (sample(faces, batch.queries) - batch.surfaces).norm(dim=-1)
        losses = {
            "surface": weights.surface * weighted_mean(surface, shown),
            "generator": weights.generator * weighted_mean(torch.cat(errors), shown),
        }
        if batch.paired_queries is not None:
            (source, points), *pairs = zip(paired.chunk(3), batch.paired_queries.chunk(3), strict=True)
            for name, (pair, matches) in zip(("intra", "inter"), pairs, strict=True):
                losses[name] = getattr(weights, name) * semantic_matching_loss(source, pair, points, matches)
        return losses

    def picture(self) -> Image.Image:
        """In each row, for every domain: a face, then its pseudo-pair from each generator."""
        shown = self.paired.cpu()[:4]
        rows = torch.cat([self.faces[:, None, shown], self.pairs[:, :, : len(shown)].cpu()], 1).movedim(2, 0)
        return contact_sheet(
            [Image.fromarray(face) for face in rows.flatten(0, 2).numpy()], rows[0, ..., 0, 0, 0].numel()
        )

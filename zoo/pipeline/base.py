"""What every loaded model can be asked."""

import hashlib
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self, overload

import numpy as np
from numpy.typing import ArrayLike

from zoo.detection.search import HeadFinder
from zoo.errors import InputError
from zoo.faces import KINDS, Faces
from zoo.geometry.skeletons import Skeleton, skeleton_of
from zoo.media.images import ImageInput, describe, is_one_image, load_image
from zoo.media.source import Source
from zoo.pipeline.photos import Photo, decode, in_groups, paired
from zoo.pipeline.smoothing import require_window
from zoo.pipeline.video import Following, Task, annotate_video, video_file
from zoo.runtime.blueprint import Blueprint
from zoo.runtime.engines import Placement
from zoo.runtime.workers import in_parallel
from zoo.store.configs import ModelConfig
from zoo.store.folders import StoredModel
from zoo.store.parts import expanded

Name = str | PathLike[str]  # of a shipped model, a folder or a repository on the Hub
Labelled = str | PathLike[str] | Iterable[str | PathLike[str] | tuple[ImageInput, Faces]]


class Setup(NamedTuple):
    """All that a pipeline is made of, but for its weights."""

    network: str  # its class, as "module:Name"
    placement: Placement
    finder: HeadFinder | None  # None where the pipeline finds heads itself
    finder_chosen: bool  # by the user, in place of the model's default
    load: Callable[[Name], "Pipeline"]  # another model, with the same placement


class Pipeline:
    """A finder, networks and an engine. A subclass gives `read`, and whatever else its model can do."""

    config: ModelConfig
    gives_angles = False
    gives_angle_scores = False
    gives_kinds = False
    finds_heads = False  # whether `read` takes photos without boxes; otherwise the default finder gives them

    def __init__(self, stored: StoredModel, setup: Setup) -> None:
        self.stored, self.setup, self.config, self.card = stored, setup, stored.config, stored.card
        self.blueprint = self._own_network()
        self.engine = setup.placement.engine(self.blueprint)
        self._poses: dict[Name, Pipeline] = {}
        self._fingerprint = ""

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.config.method}, {len(self.names)} points)"

    @property
    def names(self) -> list[str]:
        """The names of the points that `annotate` gives."""
        return []

    @property
    def skeleton(self) -> Skeleton:
        """The pairs of points that a drawing joins: the config's, or else by their names."""
        return tuple(getattr(self.config, "skeleton", None) or skeleton_of(self.names))

    @property
    def blueprints(self) -> list[Blueprint]:
        """Every network that it runs, apart from its finder's."""
        return [self.blueprint]

    @property
    def exported(self) -> str | None:
        """The network's method that `zoo export` writes."""
        return None

    @property
    def following(self) -> Following | None:
        """How it follows heads from frame to frame. With None, it searches every frame."""
        return None

    def read(self, photos: Sequence[Photo]) -> list[Faces]:
        """Each photo's faces: one for each of its boxes, or where those are None, every head, largest first.

        Several threads call it at once.
        """
        raise NotImplementedError

    def annotate(
        self, image: ImageInput, boxes: ArrayLike | None = None, *, pose: "Pipeline | Name | None" = None
    ) -> Faces:
        """The landmarks of every head in an image.

        Args:
            image: A path, a file's bytes, a PIL image, or an RGB array or tensor. For BGR, see `zoo.from_bgr`.
            boxes: Heads (N, 4) as x0, y0, x1, y1, which keep their order. Otherwise they are found, largest first.
            pose: A model, or its name, whose head angles are added.
        """
        return next(self.annotate_many([image], [boxes], pose=pose))

    __call__ = annotate

    @overload
    def annotate_many(
        self,
        images: Iterable[ImageInput],
        boxes: Iterable[ArrayLike | None] | None = None,
        *,
        pose: "Pipeline | Name | None" = None,
    ) -> Iterator[Faces]: ...
    @overload
    def annotate_many(
        self,
        images: Iterable[ImageInput],
        boxes: Iterable[ArrayLike | None] | None = None,
        errors: Literal["raise", "yield"] = "raise",
        *,
        pose: "Pipeline | Name | None" = None,
    ) -> Iterator[Faces | InputError]: ...
    def annotate_many(
        self,
        images: Iterable[ImageInput],
        boxes: Iterable[ArrayLike | None] | None = None,
        errors: Literal["raise", "yield"] = "raise",
        *,
        pose: "Pipeline | Name | None" = None,
    ) -> Iterator[Faces | InputError]:
        """One `Faces` per image, in order, working on several at once.

        Args:
            images: Any number, such as the frames of a long video: they are taken a few at a time.
            boxes: For each image, its boxes (N, 4) or None.
            errors: A bad input raises when its turn comes. With "yield", its `InputError` takes its place.
            pose: A model, or its name, whose head angles are added.
        """
        if errors not in ("raise", "yield"):
            raise InputError(f'errors must be "raise" or "yield", got {errors!r}')
        if is_one_image(images):
            raise InputError(f"{describe(images)}: annotate_many takes a list of images; for one, use annotate")
        poser, inputs = self._pose_model(pose), paired(images, boxes)
        results: Iterator[list[Faces | InputError]]
        if self.engine.batches:
            results = (self._annotate(group, poser) for group in in_groups(in_parallel(decode, inputs)))
        else:
            results = in_parallel(lambda given: self._annotate([decode(given)], poser), inputs)
        for result in chain.from_iterable(results):
            if isinstance(result, InputError) and errors == "raise":
                raise result
            yield result

    def annotate_video(
        self,
        path: str | PathLike[str],
        *,
        smooth: float | None = None,
        only: str | Collection[str] = (),
        pose: "Pipeline | Name | None" = None,
        every_frame: bool = False,
    ) -> Iterator[Faces]:
        """One `Faces` per frame, in order, with its `frame`, `time` and `tracks`: the rows of `zoo annotate`.

        Damage in the file raises after the last frame that could be read.

        Args:
            path: A video, or an image with several frames.
            smooth: The standard deviation in seconds, such as 0.06, of a Gaussian window over each track.
            only: The kinds of head to keep, such as "mammal".
            pose: A model, or its name, whose head angles are given.
            every_frame: Search each frame as if it were a photo. By default, a model that finds heads itself searches
                key frames, and follows the heads in between.
        """
        require_window(smooth, "smooth")
        kinds = {only} if isinstance(only, str) else set(only)
        if not kinds <= set(KINDS):
            raise InputError(f"only takes any of {', '.join(KINDS)}, got {only!r}")
        if kinds and not self.gives_kinds:
            raise self._cannot("tell kinds of head apart")
        task = Task(self, self._pose_model(pose), kinds, every_frame)
        return annotate_video(video_file(path), task, smooth)

    def find(self, image: ImageInput) -> tuple[np.ndarray, np.ndarray]:
        """The head boxes (N, 4) in `image`, largest first, and their scores (N,)."""
        if self.setup.finder is not None:
            boxes, scores = self.setup.finder.find(load_image(image))
            return np.asarray(boxes, float).reshape(-1, 4), np.asarray(scores, float)
        (faces,) = self.read([Photo(load_image(image))])
        return faces.boxes, faces.box_scores

    def embed(self, image: ImageInput, boxes: ArrayLike | None = None) -> np.ndarray:
        raise self._cannot("embed")

    def transfer(
        self,
        source: ImageInput,
        points: ArrayLike,
        target: ImageInput,
        source_box: ArrayLike | None = None,
        target_box: ArrayLike | None = None,
    ) -> Faces:
        raise self._cannot("transfer points")

    def fit(self, labelled: Labelled, mirror_pairs: Iterable[Sequence[str]] | None = None) -> "Pipeline":
        raise self._cannot("be fitted to your points")

    def require_angles(self) -> None:
        if not self.gives_angles:
            raise self._cannot("give head angles")

    def with_weights(self, stored: StoredModel) -> Self:
        """A pipeline like this one for a new model, of which nothing reaches the disk until it is saved."""
        return type(self)(stored, self.setup._replace(placement=self.setup.placement._replace(cached=False)))

    def fingerprint(self) -> str:
        """A digest of the config and the weights."""
        self._fingerprint = self._fingerprint or self.stored.fingerprint()
        return self._fingerprint

    def finder_fingerprint(self) -> str | None:
        """A digest of a finder that was chosen in place of the model's default."""
        if not self.setup.finder_chosen:
            return None
        finder = self.setup.finder
        identity = (finder.fingerprint(), finder.finder_fingerprint()) if isinstance(finder, Pipeline) else finder
        return hashlib.sha256(repr(identity).encode()).hexdigest()

    def save_pretrained(self, save_directory: str | Path, *, push_to_hub: bool = False, **options: Any) -> str | None:
        """Write the model's folder. An earlier model there is replaced, but no file that somebody wrote or edited is.

        Args:
            save_directory: The folder, which is made if need be.
            push_to_hub: Also upload it, and return the address.
            options: Those of `push_to_hub`. `repo_id` is the folder's name by default.
        """
        replace(self.stored, card=self.card).save_pretrained(save_directory)
        return self.push_to_hub(**{"repo_id": Path(save_directory).name, **options}) if push_to_hub else None

    def push_to_hub(
        self, repo_id: str, *, private: bool = True, token: str | None = None, commit_message: str = "Upload with zoo"
    ) -> str:
        """Upload the model's folder in one commit, and return its address.

        Args:
            repo_id: "user/name". The repository is made if need be.
            private: Only False lets anyone see it.
            token: One with write access. By default, that of `hf auth login` or HF_TOKEN.
            commit_message: The commit's title.
        """
        return replace(self.stored, card=self.card).push_to_hub(repo_id, private is not False, token, commit_message)

    def _own_network(self) -> Blueprint:
        return Blueprint(self.setup.network, self.config, expanded(self.stored.weights))

    def _cannot(self, task: str) -> InputError:
        return InputError(f'a {self.config.method} model cannot {task}; zoo.from_pretrained("faces-large") can')

    def _pose_model(self, pose: "Pipeline | Name | None") -> "Pipeline | None":
        if isinstance(pose, str | PathLike):
            pose = self._poses[pose] = self._poses.get(pose) or self.setup.load(pose)
        if pose is not None:
            if not isinstance(pose, Pipeline):
                raise InputError(f'pose takes a model or its name, such as "headpose-cat"; got {pose!r:.60}')
            pose.require_angles()
        return None if pose is self else pose

    def _annotate(self, group: list[Photo | InputError], pose: "Pipeline | None") -> list[Faces | InputError]:
        photos = [item for item in group if isinstance(item, Photo)]
        unboxed = [photo for photo in photos if photo.boxes is None] if self.setup.finder is not None else []
        for photo, found in zip(unboxed, in_parallel(self.find, [photo.image for photo in unboxed]), strict=True):
            photo.boxes, photo.box_scores = found
        results = self.read(photos) if photos else []
        for photo, faces in zip(photos, results, strict=True):
            if photo.box_scores is not None:
                faces.box_scores = photo.box_scores.astype(float)
            photo.boxes, faces.skeleton = faces.boxes, self.skeleton
            faces.source = Source(photo.file, None if photo.file else photo.image)
        for faces, posed in zip(results, pose.read(photos), strict=True) if pose and photos else ():
            faces.angles, faces.angle_scores = posed.angles, posed.angle_scores
        return [item if isinstance(item, InputError) else results.pop(0) for item in group]

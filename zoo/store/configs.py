"""What describes each network, as config.json holds it. Nothing here needs PyTorch."""

from typing import Annotated, ClassVar, Literal, Self

import numpy as np
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PositiveFloat, PositiveInt, model_validator

from zoo.faces import KINDS

FORMAT_VERSION = 2
LEEWAY = 0.12  # how far a point may stray from where the face's shape puts it, in crop coordinates

BackboneKind = Literal["dinov2", "stable-diffusion"]


class Settings(BaseModel):
    """A validated config in which a mistyped key is an error."""

    model_config = ConfigDict(extra="forbid", frozen=True)


class NetworkConfig(Settings):
    small: ClassVar[bool] = True  # so that it stays on the CPU unless a device is asked for
    dynamic_int8: ClassVar[bool] = False  # whether its matrix products run in 8 bits on a CPU, as suits a transformer

    def architecture(self) -> Self:
        """The config whose graphs serve this one: the same for all that differ only in `constants` and free axes."""
        return self

    def constants(self) -> dict[str, np.ndarray]:
        """Values that the network reads as buffers of these names, so that they are not fixed in its graphs."""
        return {}


class ModelConfig(NetworkConfig):
    # Version 2 only added keys with defaults, and tensors that may be absent.
    format_version: Annotated[Literal[2], BeforeValidator(lambda version: 2 if version == 1 else version)] = 2
    method: str
    crop_size: PositiveInt = 96  # pixels across the square around a head's box, as the network sees it


class EncoderConfig(Settings):
    down: tuple[tuple[PositiveInt, int], ...] = Field(min_length=2)  # channels and residual blocks after each halving
    up: tuple[PositiveInt, ...] = Field(min_length=1)  # channels after each doubling on the way back
    first_stride: Literal[2, 4] = 2

    @property
    def stride(self) -> int:
        return self.deepest_stride >> len(self.up)

    @property
    def deepest_stride(self) -> int:
        return self.first_stride << (len(self.down) - 1)


class FinderConfig(ModelConfig):
    method: Literal["finder"] = "finder"
    encoder: EncoderConfig = EncoderConfig(down=((16, 0), (32, 0), (64, 1), (128, 2)), up=(64,))
    scout: EncoderConfig | None = None  # a smaller network that takes over the first pass
    box_scale: PositiveFloat = 1  # below 1, it takes away a margin that the training boxes had
    threshold: float = Field(default=0.65, gt=0, lt=1)

    # Head sizes that the networks know, in their input's pixels.
    SMALLEST: ClassVar[int] = 20
    TYPICAL: ClassVar[int] = 48
    LARGEST: ClassVar[int] = 104

    def architecture(self) -> Self:
        return self.model_copy(update={"box_scale": 1.0, "threshold": 0.65})


class EmbeddingConfig(ModelConfig):
    encoder: EncoderConfig = EncoderConfig(down=((16, 0), (48, 1), (96, 2), (160, 2)), up=(96, 64))
    channels: PositiveInt = 48


class DifeConfig(EmbeddingConfig):
    method: Literal["dife"] = "dife"
    names: tuple[str, ...] = ()
    supports: PositiveInt = 24  # unnamed points that tell the face's shape
    species: PositiveInt = 1  # that have their own idea of where the named points lie
    parts: PositiveInt = 9
    leeway: PositiveFloat = LEEWAY  # how far a named point may stray from where the face's shape puts it
    pull_reach: PositiveFloat = LEEWAY  # within about this of that place, it is drawn towards it
    mirror: tuple[int, ...] = ()  # each named point's partner or -1; with these, the mirror image has its say too
    mirror_transfer: bool = False  # whether `transfer` also compares the heads' mirror images, in twice the time

    def architecture(self) -> Self:
        sizes = {key: getattr(self, key) for key in ("crop_size", "encoder", "channels", "supports")}
        return type(self)(names=tuple("abcde"), species=3, mirror=(-1,) * 5, **sizes)

    def constants(self) -> dict[str, np.ndarray]:
        return {
            "partners": np.array(self.mirror + (-1,) * self.supports, np.int64),
            "leeway": np.array(self.leeway, np.float32),
            "pull_reach": np.array(self.pull_reach, np.float32),
        }


class HeatmapConfig(EmbeddingConfig):
    mirror: tuple[int, ...] = ()  # each landmark's partner: itself on the midline, and -1 if it has none

    def constants(self) -> dict[str, np.ndarray]:
        return {"partners": np.array(self.mirror, np.int64)}


class SelfTrainConfig(HeatmapConfig):
    method: Literal["selftrain"] = "selftrain"
    least_score: float = Field(default=0, ge=0, lt=1)  # a point that scores less is left out

    def architecture(self) -> Self:
        return self.model_copy(update={"mirror": (-1,) * 7, "least_score": 0.0})

    def constants(self) -> dict[str, np.ndarray]:
        return super().constants() | {"least_score": np.array(self.least_score, np.float32)}


class HeadPoseConfig(HeatmapConfig):
    method: Literal["headpose"] = "headpose"


class SgllConfig(ModelConfig):
    small: ClassVar[bool] = False

    method: Literal["sgll"] = "sgll"
    crop_size: PositiveInt = 224
    kind: BackboneKind = "dinov2"
    backbone: str = "facebook/dinov2-small"  # a Hub id or a folder
    landmarks: PositiveInt = 10
    other_tokens: int = 0  # which take up the rest of Stable Diffusion's attention
    adapter_width: PositiveInt = 64
    pose: bool = False  # whether it gives head angles
    mirror: tuple[int, ...] = ()  # each landmark's partner or -1; with these, the mirror image has its say too
    # A token's width; a latent's channels and side.
    sizes: tuple[PositiveInt, PositiveInt, PositiveInt] = (768, 768, 16)

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.pose and self.landmarks < 4:
            raise ValueError("a pose needs at least 4 landmarks")
        if self.mirror:
            _check_points(self.landmarks, self.mirror, None)
        return self


def _check_points(count: int, mirror: tuple[int, ...], skeleton: tuple[tuple[int, int], ...] | None) -> None:
    if len(mirror) != count or not all(-1 <= partner < count for partner in mirror):
        raise ValueError("mirror must give each point a partner, or -1")
    if not all(0 <= end < count for line in skeleton or () for end in line):
        raise ValueError("skeleton must join points by their indices")


class SpottingConfig(ModelConfig):
    """Of a model that finds heads itself."""

    channels: PositiveInt = 48  # of the embedding
    kinds: tuple[str, ...] = KINDS
    parts: PositiveInt = 9
    threshold: float = Field(default=0.4, gt=0, lt=1)  # the least score of a head
    pose: bool = False  # whether it gives head angles


class FacesConfig(SpottingConfig):
    small: ClassVar[bool] = False

    method: Literal["faces"] = "faces"
    crop_size: PositiveInt = Field(default=224, multiple_of=14)
    backbone: str = "facebook/dinov2-small"  # a Hub id or a folder
    backbone_width: PositiveInt = 384
    depth: PositiveInt = Field(default=12, multiple_of=3)  # the backbone's blocks that a head goes through
    finder_depth: PositiveInt = Field(default=9, multiple_of=3)  # and a whole photo
    width: PositiveInt = 96  # of the decoders

    def architecture(self) -> Self:
        return self.model_copy(update={"backbone": FacesConfig().backbone, "threshold": FacesConfig().threshold})


class SmallFacesConfig(SpottingConfig):
    method: Literal["faces-small"] = "faces-small"
    encoder: EncoderConfig = EmbeddingConfig.model_fields["encoder"].default  # which reads a head
    scout: EncoderConfig = EncoderConfig(down=((32, 0), (48, 1), (96, 1), (128, 1)), up=(96,), first_stride=4)
    names: tuple[str, ...] = Field(default=("nose",), min_length=1)
    mirror: tuple[int, ...] = (0,)  # each point's partner: itself on the midline, and -1 if it has none
    context: PositiveFloat = 1.2  # box widths across a head's view
    heads: bool = True  # or some other subject, which has no kind
    skeleton: tuple[tuple[int, int], ...] | None = None  # the points that drawings join; by default, by their names

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        _check_points(len(self.names), self.mirror, self.skeleton)
        if (self.scout.stride, self.scout.deepest_stride) != (16, 32):
            raise ValueError("the scout must go down to a stride of 32, and back up to 16")
        return self

    @property
    def cells(self) -> int:
        """Along each side of a head's maps."""
        return self.crop_size // self.encoder.stride

    def architecture(self) -> Self:
        count, sizes = len(self.names), {"crop_size", "encoder", "scout", "channels", "kinds", "pose"}
        return type(self)(names=("",) * count, mirror=(-1,) * count, **self.model_dump(include=sizes))


class DecoderSizes(Settings):
    """Of the decoder that `fit` adds to a model. The first four are those of that model."""

    inputs: int = Field(gt=0, le=8192)  # channels of its features
    cells: int = Field(gt=0, le=64)  # along each side of those
    channels: int = Field(gt=0, le=512)  # of its embedding
    marks: int = Field(gt=0, le=1001)  # its points, and its box's centre
    tokens: int = Field(gt=0, le=512)  # principal components of the features
    width: int = Field(gt=0, le=256)
    blocks: int = Field(ge=0, le=8)


class PointReaderConfig(NetworkConfig):
    sizes: DecoderSizes
    points: PositiveInt

    def architecture(self) -> Self:
        return self.model_copy(update={"points": 7})


class FittedConfig(SpottingConfig):
    """Of a `faces` model, with a decoder of other points. Its `crop_size` is that of its own, perhaps wider, view."""

    method: Literal["fitted"] = "fitted"
    base: FacesConfig | SmallFacesConfig
    decoder: DecoderSizes
    names: tuple[str, ...] = Field(min_length=1, max_length=1000)
    mirror: tuple[int, ...]  # each point's partner: itself on the midline, and -1 if it has none
    skeleton: tuple[tuple[int, int], ...] | None = None  # the points that drawings join; by default, by their names
    layout: tuple[tuple[float, float], ...] | None = None  # of the points in the box of a subject that is no head
    turns: bool = False  # whether such a subject is read from a view that is turned upright
    subjects: int = 0  # how many it learned from
    errors: tuple[tuple[float, float] | None, ...] = ()  # each point's, cross-validated: in pixels, and in box widths

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        count = len(self.names)
        if {len(self.mirror), len(self.layout or self.names), len(self.errors or self.names)} != {count}:
            raise ValueError("mirror, layout and errors must each have an entry for every name")
        _check_points(count, self.mirror, self.skeleton)
        if not self.base.crop_size <= self.crop_size <= 4 * self.base.crop_size:
            raise ValueError("crop_size must be one to four times the base's")
        return self

    @property
    def small(self) -> bool:  # type: ignore[override]
        return self.base.small

    @property
    def reader(self) -> PointReaderConfig:
        return PointReaderConfig(sizes=self.decoder, points=len(self.names))


class VitConfig(NetworkConfig):
    small: ClassVar[bool] = False
    dynamic_int8: ClassVar[bool] = True

    width: PositiveInt
    depth: PositiveInt


class MatcherConfig(NetworkConfig):
    cells: PositiveInt  # along each side of an embedding
    channels: PositiveInt

"""What `zoo annotate` was asked for."""

import hashlib
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

from zoo.errors import InputError
from zoo.pipeline.base import Pipeline


class Shard(NamedTuple):
    number: int = 0
    total: int = 1

    @classmethod
    def parse(cls, text: str | None) -> Self:
        """From "I/N", or else from a launcher's RANK and WORLD_SIZE."""
        text = text or f"{os.environ.get('RANK', 0)}/{os.environ.get('WORLD_SIZE', 1)}"
        match = re.fullmatch(r"(\d+)/(\d+)", text)
        if not match or int(match[1]) >= int(match[2]):
            raise InputError(f"the shard {text} must be I/N, with I from 0 to N - 1")
        return cls(int(match[1]), int(match[2]))

    def part(self, out: Path) -> Path:
        return out if self.total == 1 else out.with_name(f"{out.stem}.part-{self.number}-of-{self.total}{out.suffix}")


def smoothed_path(raw: Path) -> Path:
    return raw.with_name(f"{raw.stem}.smoothed.csv")


@dataclass(frozen=True)
class Request:
    paths: list[Path]  # photos, videos and folders
    model: Pipeline
    out: Path
    form: str = "csv"
    pose: Pipeline | None = None
    boxes: Path | None = None  # a table
    only: frozenset[str] = frozenset()  # kinds of head
    smooth: float | None = None
    draw: Path | None = None
    shard: Shard = Shard()  # noqa: RUF009
    every_frame: bool = False
    described: Sequence[str] = ()  # the models and options, in the user's words

    def __post_init__(self) -> None:
        method = self.model.config.method
        if self.form != "csv" and self.shard.total > 1:
            raise InputError("shards write CSV; join them with `zoo merge`, then use `zoo convert`")
        if self.form != "csv" and not self.model.names:
            raise InputError(f"{self.form} holds points, and a {method} model has none; use csv")
        if self.only and not self.model.gives_kinds:
            raise InputError(f"a {method} model cannot tell kinds of head apart, which --only needs; faces-large can")
        if self.draw and os.path.realpath(self.draw) == os.path.realpath(self.out):
            raise InputError(f"{self.out}: --draw and --out need a folder each")
        if self.boxes and os.path.realpath(self.boxes) == os.path.realpath(self.table):
            raise InputError(f"{self.boxes} is one of the inputs; choose another --out")
        if self.pose:
            self.pose.require_angles()

    @property
    def table(self) -> Path:
        """Every job keeps its raw results in a CSV; other formats cannot hold scores, times or angles."""
        if self.form == "csv":
            return self.shard.part(self.out)
        return self.out.absolute().with_name(f"{self.out.absolute().name}.csv")

    def digest(self) -> str:
        """Of all that decides an input's rows. Alike in every shard, and on every machine."""
        models = [model and model.fingerprint() for model in (self.model, self.pose)]
        heads = self.model.finder_fingerprint(), self.boxes and self.boxes.as_posix(), sorted(self.only)
        return hashlib.sha256(repr((models, heads, *["every frame"] * self.every_frame)).encode()).hexdigest()

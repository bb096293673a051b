"""Which files a job reads, and which of them fall to one shard."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple, Self

from zoo.errors import InputError
from zoo.media import images, video
from zoo.media.listing import LeftOut, find_files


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


def list_inputs(paths: Iterable[Path], outputs: Iterable[Path] = ()) -> list[str]:
    """Each photo and video once, in order. `outputs` that lie inside an input folder are not inputs."""
    files, made = dict[str, str](), [output.resolve() for output in outputs]
    for path in paths:
        path.stat()  # a mistyped name stops the run before it writes anything
        found = [*map(Path, find_files(path, images.SUFFIXES | video.SUFFIXES, LeftOut()))] if path.is_dir() else [path]
        for output in made:
            if path.resolve() in output.parents:
                earlier = path / output.relative_to(path.resolve())
                found = [file for file in found if not file.is_relative_to(earlier)]
        if not found:
            raise InputError(f"{path}: the folder holds no photos or videos")
        for file in found:
            files.setdefault(os.path.abspath(file), str(file))
    return list(files.values())

"""Which photos a limit keeps."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable
from itertools import zip_longest
from pathlib import Path


def shuffled(paths: Iterable[Path]) -> list[Path]:
    """In an order that other photos do not change, so that a larger limit keeps what is cached."""
    return sorted(paths, key=lambda path: hashlib.sha256(path.name.encode(errors="replace")).digest())


def from_each_folder(paths: Iterable[Path]) -> list[Path]:
    """`shuffled`, and taken in turn from each folder, so that the first of them show every species."""
    folders = defaultdict(list)
    for path in shuffled(paths):
        folders[path.parent].append(path)
    return [path for turn in zip_longest(*folders.values()) for path in turn if path]

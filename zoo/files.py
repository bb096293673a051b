"""Writing so that a crash never leaves half a file, and where caches go."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a hidden path beside `path`. The file or new folder written there becomes `path` on success."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{os.getpid()}-{path.name}")
    try:
        yield draft
        draft.replace(path)
    finally:
        if draft.is_dir():
            shutil.rmtree(draft)
        draft.unlink(missing_ok=True)


def cache_folder() -> Path:
    """For what can be made again, and so is safe to delete."""
    return Path(os.environ.get("ZOO_CACHE", Path.home() / ".cache" / "zoo"))

"""Writing so that a crash never leaves half a file and nobody's work is lost, and where caches go."""

import hashlib
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import mkdtemp

from filelock import FileLock

SCRATCH = ".zoo-draft-"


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


@contextmanager
def scratch(parent: Path) -> Iterator[Path]:
    """An empty, hidden folder in `parent`, for large drafts. Those that killed processes left there are removed."""
    parent.mkdir(parents=True, exist_ok=True)
    for work in list(parent.glob(f"{SCRATCH}*/work")):
        with suppress(OSError):  # as when its lock is held, by a process that lives
            with FileLock(work.with_name("lock"), timeout=0):
                shutil.rmtree(work)
            shutil.rmtree(work.parent)
    folder = Path(mkdtemp(prefix=SCRATCH, dir=parent))
    try:
        with FileLock(folder / "lock"):
            (folder / "work").mkdir()  # only now, so that it is never seen unlocked
            yield folder / "work"
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def move_in(draft: Path, target: Path) -> None:
    """Move a file or a folder, which joins any folder that is at `target`. It replaces no file."""
    if draft.is_dir() and target.is_dir():
        for path in sorted(draft.iterdir(), key=Path.is_file):  # labels after the folders that they speak of
            move_in(path, target / path.name)
    elif os.path.lexists(target):
        raise FileExistsError(f"{target} exists; move it away first")
    else:
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(draft, target)


def digest(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()[:24]


def is_as_written(path: Path, written: str | None) -> bool:
    """Whether `path` is still the file whose digest was `written`: the one kind that zoo may replace or delete."""
    return bool(written) and path.is_file() and not path.is_symlink() and digest(path) == written


def cache_folder() -> Path:
    """For what can be made again, and so is safe to delete."""
    return Path(os.environ.get("ZOO_CACHE") or Path.home() / ".cache" / "zoo")

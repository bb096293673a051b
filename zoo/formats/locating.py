"""From a label to its picture. Windows and macOS overlook case and how accents are composed, so labels do too."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path, PureWindowsPath

from zoo.errors import InputError
from zoo.media.listing import LeftOut, find_files

_CONFINES = ContextVar[Path | None]("confines", default=None)


@contextmanager
def confined(folder: Path) -> Iterator[None]:
    """For a stranger's labels: nothing outside `folder` is looked at, and a missing picture goes by its name."""
    token = _CONFINES.set(folder)
    try:
        yield
    finally:
        _CONFINES.reset(token)


def is_in_reach(path: Path) -> bool:
    return (folder := _CONFINES.get()) is None or Path(os.path.abspath(path)).is_relative_to(folder)


def loosely(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold().strip()


class Locator:
    """Lists each folder once, so keep one for a whole file of labels."""

    def __init__(self) -> None:
        self.listings: dict[Path, dict[str, list[str]]] = {}
        self.shortened: dict[str, str] = {}

    def beside(self, name: str, *folders: Path) -> str:
        """The file `name` in the first of `folders` that has it; where none has, in the first."""
        place = next(iter(self.find(name, *folders)), folders[0] / name.replace("\\", "/"))
        return str(place if is_in_reach(place) else folders[0] / PureWindowsPath(name).name)

    def find(self, name: str, *folders: Path) -> list[Path]:
        """The file `name` in each of `folders` that has it: exactly so if any has, or else loosely."""
        name = re.sub(r"\\u(dc[89a-f][0-9a-f])", lambda byte: chr(int(byte[1], 16)), name)  # a byte that is not UTF-8
        if (found := self._find(name, folders)) or _CONFINES.get() is None:
            return found
        last = PureWindowsPath(name).name
        if (found := self._find(last, folders)) and self.shortened.setdefault(last, name) != name:
            raise InputError(f"{last} could be {self.shortened[last]} or {name}; zip the labels with their folders")
        return found

    def _find(self, name: str, folders: Iterable[Path]) -> list[Path]:
        relative = Path(name.replace("\\", "/"))
        steps = [relative, *relative.parents[:-1], Path(name)]
        folders = [folder for folder in folders if all(is_in_reach(folder / step) for step in steps)]
        for spelling in (name, relative):
            if found := [folder / spelling for folder in folders if os.path.isfile(folder / spelling)]:
                return found
        places = (self._walk(folder, relative) for folder in folders)
        return [place for place in places if os.path.isfile(place)]

    def _walk(self, place: Path, relative: Path) -> Path:
        for part in relative.parts:
            alike = [] if os.path.exists(place / part) else self._listing(place).get(loosely(part), [])
            place = _only([place / name for name in alike], str(relative)) or place / part
        return place

    def _listing(self, folder: Path) -> dict[str, list[str]]:
        if folder not in self.listings:
            self.listings[folder] = defaultdict(list)
            with suppress(OSError, ValueError):
                for name in sorted(os.listdir(folder)):
                    self.listings[folder][loosely(name)].append(name)
        return self.listings[folder]


class Namesakes:
    """For formats whose labels are a file named like its picture."""

    def __init__(self, pictures: Iterable[tuple[Path, Path]]) -> None:
        """Pairs of a picture's label file without its suffix, and the picture."""
        self.pictures = defaultdict[str, list[tuple[Path, Path]]](list)
        for stem, picture in pictures:
            self.pictures[loosely(str(stem))].append((stem, picture))

    def picture(self, stem: Path) -> Path | None:
        alike = self.pictures.get(loosely(str(stem)), [])
        exact = [picture for other, picture in alike if other == stem]
        return _only(exact or [picture for _, picture in alike], str(stem))


def label_files(folder: Path, *suffixes: str) -> list[Path]:
    """Below `folder`, with their suffixes in any case. None may be out of reach."""
    found = find_files(folder, suffixes, left_out := LeftOut())
    for path, cause in left_out.unreachable.items():
        raise InputError(f"{path}: {cause}")
    return list(map(Path, found))


def _only(paths: list[Path], name: str) -> Path | None:
    if len(paths) > 1:
        raise InputError(f"the labels of {name} could be for {' or '.join(map(str, paths))}; rename one")
    return paths[0] if paths else None

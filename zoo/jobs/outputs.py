"""The files and folders that are made from a table. Only what zoo wrote, and nobody changed, is replaced or deleted."""

import os
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from pathlib import Path

from zoo.errors import InputError
from zoo.files import digest, is_as_written, move_in
from zoo.jobs.note import Copy, Note


def known_outputs(note: Note) -> list[str]:
    """The real paths of those that still hold a copy."""
    outputs = (Output(note, note.table.parent / key) for key in list(note.copies))
    return [str(output.real) for output in outputs if output.holds_copies()]


class Output:
    """A file, whose one name is ".", or a folder of files, each named by its path in there."""

    def __init__(self, note: Note, path: Path, is_input: Callable[[Path], bool] = lambda _: False) -> None:
        self.note, self.path, self.real, self.is_input = note, path, Path(os.path.realpath(path)), is_input
        home = Path(os.path.realpath(note.table.parent))
        self.key = os.path.relpath(self.real, home) if self.real.anchor == home.anchor else str(self.real)
        self.copies = note.copies[self.key]

    def holds_copies(self) -> bool:
        return any((self.real / name).exists() for name in self.copies)

    def has(self, name: str, origin: str) -> bool:
        """Whether that copy is up to date. Corrections to it since do not make it less so."""
        return name in self.copies and self.copies[name].origin == origin and (self.real / name).exists()

    def is_current(self, origin: str) -> bool:
        return bool(self.copies) and all(self.has(name, origin) for name in self.copies)

    def require_free(self, names: Iterable[str]) -> None:
        for name in names:
            if os.path.lexists(self.real / name) and not self._is_ours(name):
                cause = (
                    "is one of the inputs"
                    if self.is_input(self.real / name)
                    else "has been changed since zoo wrote it"
                    if name in self.copies and self.copies[name].digest
                    else f"is not noted as written for {self.note.table.name}"
                )
                raise InputError(f"{self.path / name} {cause}; move it away, or choose another place for the results")

    def require_replaceable(self) -> None:
        """As a whole. Files that somebody has added to zoo's own folder stay, and are no obstacle."""
        self.require_free(self.copies if self.real.is_dir() else ["."])
        if self.real.is_dir() and not self.holds_copies():
            others = known_outputs(self.note)
            if theirs := [path for path in self.real.glob("[!.]*") if str(path) not in others]:
                raise InputError(
                    f"{self.path} holds files that are not noted as written for {self.note.table.name}, "
                    f"such as {theirs[0].name}; move them away, or choose another --out"
                )

    def put(self, draft: Path, name: str, origin: str) -> None:
        """One file of a folder."""
        self.require_free([name])
        (self.real / name).unlink(missing_ok=True)
        self.note.log(copies=[(self.key, name, Copy(digest(draft), origin))])  # first, so that a kill disowns nothing
        move_in(draft, self.real / name)

    def replace(self, draft: Path, origin: str) -> None:
        """The whole of it."""
        names = names_in(draft)
        self.require_free({*names, *self.copies})
        self.remove(list(self.copies))
        self.copies.update({name: Copy(digest(draft / name), origin) for name in names})
        self.note.save()
        move_in(draft, self.real)

    def remove(self, names: Collection[str]) -> None:
        """Forget these copies. Those that are as they were written go, with the subfolders that this empties."""
        for name in names:
            if self._is_ours(name):
                (self.real / name).unlink()
                with suppress(OSError):
                    for folder in Path(name).parents[:-1]:
                        (self.real / folder).rmdir()
            del self.copies[name]

    def _is_ours(self, name: str) -> bool:
        path, copy = self.real / name, self.copies.get(name)
        # Through a link that somebody made, an original could pass for its copy.
        unlinked = Path(os.path.realpath(path)) == path
        return copy is not None and unlinked and is_as_written(path, copy.digest) and not self.is_input(path)


def names_in(draft: Path) -> list[str]:
    return (
        [path.relative_to(draft).as_posix() for path in draft.rglob("*") if path.is_file()] if draft.is_dir() else ["."]
    )

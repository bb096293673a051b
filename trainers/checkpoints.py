"""A run's folder: its recipe, its newest checkpoint and, at the end, its model.

run.json lists the files that the run wrote. No others are replaced or deleted, nor those that have changed since.
"""

import json
import re
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any

from accelerate import Accelerator, PartialState
from pydantic import BaseModel, ValidationError

from trainers.recipe import Recipe
from trainers.survey import survey
from zoo.errors import InputError
from zoo.files import atomic, digest, is_as_written, move_in, scratch

FORMAT_VERSION = 1


class RunRecord(BaseModel):
    format_version: int
    recipe: dict[str, Any]
    photos: str | None = None  # their digest
    written: dict[str, str] = {}  # each file's digest, by its path in the run's folder


class Run:
    def __init__(self, folder: Path, recipe: Recipe, data: Path | None, renew: bool = False) -> None:
        """Refuses a folder that holds another run. One whose photos have changed starts again, if `renew`."""
        self.folder, self.checkpoints, self.model = folder, folder / "checkpoints", folder / "model"
        earlier, self.found = self._earlier(recipe), survey(recipe, data)
        self.record = RunRecord(
            format_version=FORMAT_VERSION,
            recipe=recipe.model_dump(mode="json"),
            photos=self.found.digest,
            written=earlier.written if earlier else {},
        )
        last = self.checkpoints / f"step-{recipe.steps}"
        if earlier and earlier.photos:
            self.is_outdated = earlier.photos != self.found.digest
        else:  # only dates can tell, and a copy's mislead
            self.is_outdated = renew and last.exists() and self.found.newest > last.stat().st_ctime
        self.starts_again = self.is_outdated and renew
        if self.starts_again:
            written = self.record.written
            files = [path for path in self.model.glob("*") if self._name(path) in written or not written]
            files += [path for old in self._steps().values() for path in old.iterdir()]
            if theirs := [path for path in files if not self._is_ours(path)]:
                raise InputError(
                    f"the photos have changed, and training again would replace {theirs[0]}, which has been edited "
                    "or is not noted as this run's; move it away, or choose a new --out"
                )
        elif self.is_outdated and last.exists():
            raise InputError(f"{folder} holds a finished run on other photos or labels; choose a new --out")

    def begin(self) -> None:
        for line in self.found.left_out.lines():
            PartialState().print(line)
        if self.is_outdated:
            then = "training again from the start" if self.starts_again else "the remaining steps use the new ones"
            PartialState().print(f"The photos have changed since {self.folder} was begun; {then}")
        if self.starts_again:
            self._remove_checkpoints()
        self._note()

    def restore(self, accelerator: Accelerator) -> int:
        """Load the newest checkpoint, and return how many steps it has done."""
        steps = self._steps()
        if step := max(steps, default=0):
            accelerator.load_state(str(steps[step]))
        return step

    def save(self, accelerator: Accelerator, step: int) -> None:
        """The old checkpoint goes only once the new one is whole."""
        if accelerator.is_main_process:
            newest = self.checkpoints / f"step-{step}"
            with atomic(newest) as draft:
                accelerator.save_state(str(draft))
                self._claim(draft, newest)
            self._remove_checkpoints(but=newest)

    def keep(self, model: Any) -> None:
        """Save `model`, unless that would replace somebody's work, such as an edited card."""
        with scratch(self.folder) as draft:
            model.save_pretrained(draft)
            taken = [self.model / path.name for path in draft.iterdir() if (self.model / path.name).exists()]
            for path in taken:
                if not (self._is_ours(path) or is_as_written(path, digest(draft / path.name))):
                    print(f"{self.model} is left as it is, since {path.name} is edited or is not noted as this run's")
                    return
            for path in taken:
                path.unlink()
            self._claim(draft, self.model)
            move_in(draft, self.model)

    def _earlier(self, recipe: Recipe) -> RunRecord | None:
        folder = self.folder
        if not (folder / "run.json").exists():
            if self.model.exists() or self.checkpoints.exists():
                raise InputError(f"{folder} holds files that training would overwrite; choose a new --out")
            return None
        try:
            stored = RunRecord.model_validate(json.loads((folder / "run.json").read_bytes()))
        except ValueError:
            raise InputError(f"{folder} holds a run.json that is not zoo's; choose a new --out") from None
        if stored.format_version > FORMAT_VERSION:
            raise InputError(f"{folder}: a newer zoo made this run; upgrade to resume it")
        try:
            before = type(recipe).model_validate(stored.recipe)
        except ValidationError:
            raise InputError(f"{folder} holds another trainer's run; choose a new --out") from None
        if changed := [key for key, value in recipe if getattr(before, key) != value]:
            raise InputError(f"{folder} holds a run with another {', '.join(changed)}; choose a new --out")
        return stored

    def _steps(self) -> dict[int, Path]:
        matches = ((re.fullmatch(r"step-(\d+)", path.name), path) for path in self.checkpoints.glob("*"))
        return {int(match[1]): path for match, path in matches if match}

    def _remove_checkpoints(self, but: Path | None = None) -> None:
        for old in set(self._steps().values()) - {but}:
            for path in list(old.glob("*")):
                if self._is_ours(path):
                    path.unlink()
                self.record.written.pop(self._name(path), None)
            with suppress(OSError):
                old.rmdir()
        for path in self.checkpoints.glob(".*"):
            if re.fullmatch(r"\.\d+-step-\d+", path.name):  # the draft of a run that was killed while it saved
                shutil.rmtree(path)
        self._note()

    def _claim(self, draft: Path, target: Path) -> None:
        self.record.written |= {self._name(target / path.name): digest(path) for path in draft.iterdir()}
        self._note()

    def _note(self) -> None:
        if PartialState().is_main_process:
            with atomic(self.folder / "run.json") as draft:
                draft.write_text(json.dumps(self.record.model_dump(), indent=2) + "\n", encoding="utf-8")

    def _is_ours(self, path: Path) -> bool:
        return is_as_written(path, self.record.written.get(self._name(path)))

    def _name(self, path: Path) -> str:
        return path.relative_to(self.folder).as_posix()

"""A run's folder: its recipe, its newest checkpoint and, at the end, its model."""

import json
import shutil
from pathlib import Path

from accelerate import Accelerator
from pydantic import ValidationError

from trainers.recipe import Recipe
from zoo.errors import InputError
from zoo.files import atomic

FORMAT_VERSION = 1


class Run:
    def __init__(self, folder: Path, recipe: Recipe) -> None:
        """Refuses a folder that holds another run, or a model that is not this run's."""
        self.record = folder / "run.json"
        self.checkpoints = folder / "checkpoints"
        self.model = folder / "model"
        self.recipe = recipe
        if self.record.exists():
            stored = json.loads(self.record.read_bytes())
            if stored["format_version"] > FORMAT_VERSION:
                raise InputError(f"{folder}: a newer zoo made this run; upgrade to resume it")
            try:
                before = type(recipe).model_validate(stored["recipe"])
            except ValidationError:
                raise InputError(f"{folder} holds another trainer's run; choose a new --out") from None
            changed = [key for key, value in recipe if getattr(before, key) != value]
            if changed:
                raise InputError(f"{folder} holds a run with another {', '.join(changed)}; choose a new --out")
        elif self.model.exists() or self.checkpoints.exists():
            raise InputError(f"{folder} holds files that training would overwrite; choose a new --out")

    def begin(self) -> None:
        record = {"format_version": FORMAT_VERSION, "recipe": self.recipe.model_dump(mode="json")}
        with atomic(self.record) as draft:
            draft.write_text(json.dumps(record, indent=2) + "\n", encoding="utf-8")

    def restore(self, accelerator: Accelerator) -> int:
        """Load the newest checkpoint, and return how many steps it has done."""
        step = max((int(path.name.removeprefix("step-")) for path in self.checkpoints.glob("step-*")), default=0)
        if step:
            accelerator.load_state(str(self.checkpoints / f"step-{step}"))
        return step

    def save(self, accelerator: Accelerator, step: int) -> None:
        """The old checkpoint goes only once the new one is whole."""
        if accelerator.is_main_process:
            newest = self.checkpoints / f"step-{step}"
            with atomic(newest) as draft:
                accelerator.save_state(str(draft))
            for path in self.checkpoints.glob("*step-*"):
                if path != newest:
                    shutil.rmtree(path)

"""Train a selftrain recipe, and measure on a labelled folder the model that each round would give.

The regressors learn on the folder's even rows and are measured on its odd ones. Nothing is chosen by the figures, and
the model is the one that `trainers.selftrain` makes. Takes that trainer's options, after the folder.
"""

import json
import sys
from pathlib import Path

from trainers.command import main
from trainers.selftrain.method import SelfTrainMethod
from trainers.selftrain.recipe import SelfTrainRecipe
from zoo.evaluation.discovery import discovery_error
from zoo.evaluation.labelled import read_labelled
from zoo.registry import assemble
from zoo.runtime.engines import Placement

ROWS = read_labelled(Path(sys.argv.pop(1)))


class Watched(SelfTrainMethod):
    def stepped(self) -> None:
        super().stepped()
        if self.step + 1 in (*self.recipe.round_ends, self.recipe.steps):
            figures = discovery_error(
                assemble(self.eval().finish(), Placement(precision="float32")), ROWS[::2], ROWS[1::2]
            ).figures()
            print(
                json.dumps({"step": self.step + 1} | {key: round(value, 2) for key, value in figures.items()}),
                flush=True,
            )
            self.train()


main("selftrain", SelfTrainRecipe, Watched, recipe="human", flags=("landmarks",))

"""Run under a launcher: trains each recipe in a JSON file, and notes each process's weights beside it."""

import hashlib
import json
import sys
from pathlib import Path

from accelerate import PartialState

from trainers.catalogue import TRAINERS
from trainers.loop import train


def digest(method):
    return hashlib.sha256(b"".join(part.detach().numpy().tobytes() for part in method.parameters())).hexdigest()


def run(name, settings, out):
    method_class, recipe_class, _ = TRAINERS[name]
    digests = []

    class Watched(method_class):
        def stepped(self):
            super().stepped()
            digests.append(digest(self))

    train(Watched, recipe_class(**settings), None, out / name)
    state = PartialState()
    (out / f"{name}-{state.process_index}-of-{state.num_processes}.json").write_text(json.dumps(digests))


if __name__ == "__main__":
    for name, settings in json.loads(Path(sys.argv[1]).read_text()).items():
        run(name, settings, Path(sys.argv[1]).parent)
    PartialState().destroy_process_group()

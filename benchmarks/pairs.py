"""Train DIFE's `generated` recipe, or open its finished run, and measure how well its pseudo-pairs keep the pose.

A face's turn is its nose's offset from between its eyes, by `dife-all`. Takes the trainer's options, after the name of
a picture to write: ten faces of the first generator, each above its pseudo-pairs.
"""

import json
import sys

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor

from trainers.command import main
from trainers.dife.method import DifeMethod
from trainers.dife.recipe import DifeRecipe
from trainers.dife.synthesis import Synthesis
from zoo.media.drawing import contact_sheet
from zoo.registry import blueprint, read
from zoo.runtime.networks import build
from zoo.store.folders import StoredModel

SHEET = sys.argv.pop(1)
JUDGE = build(blueprint(read("dife-all"))).eval()
REFRESHES, SHOWN = 6, 10


def turns(faces: Tensor) -> np.ndarray:
    """(N,), of uint8 `faces` (N, S, S, 3)."""
    crops = F.interpolate(faces.permute(0, 3, 1, 2).float(), JUDGE.config.crop_size, mode="bilinear")
    across = JUDGE.locate(crops.permute(0, 2, 3, 1))[0][..., 0]
    return (across[:, 2] - across[:, :2].mean(1)).numpy()


class Watched(DifeMethod):
    def finish(self) -> StoredModel:
        model = super().finish()
        self.measure()
        return model

    @torch.no_grad()
    def measure(self) -> None:
        synthesis, made = self.synthesis, []
        assert isinstance(synthesis, Synthesis), "the recipe has no generators"
        synthesis.paired.copy_(torch.arange(-len(synthesis.paired), 0))
        for _ in range(REFRESHES):
            synthesis.refresh(self.model, synthesis.settings.warm_up)
            made.append(synthesis.pairs[0].cpu().clone())
        pairs = torch.cat(made, 1)
        faces = synthesis.faces[:, : pairs.shape[1]]
        own = turns(faces[0])
        for name, paired, namesakes in zip(synthesis.settings.generators, pairs, faces, strict=True):
            _, pair, same_latent = np.corrcoef([own, turns(paired), turns(namesakes)])[0].round(2)
            print(json.dumps({"partner": name, "pair": pair, "same_latent": same_latent}))
        shown = torch.cat([faces[:1], pairs])[:, :SHOWN].flatten(0, 1)
        contact_sheet([Image.fromarray(face) for face in shown.numpy()], SHOWN).save(SHEET)


main("dife", DifeRecipe, Watched, recipe="generated")

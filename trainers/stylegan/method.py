"""Adversarial training. Both networks step at once, each on its own loss."""

from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveInt
from safetensors.torch import load_file, save_file
from torch import Tensor

from trainers.boxes import BoxedPhotos
from trainers.loop import Method, starting_network
from trainers.recipe import Recipe
from trainers.stylegan.alignment import aligned
from trainers.stylegan.discriminator import Discriminator, augment, augment_some
from trainers.stylegan.padding import without_padding
from trainers.teachers.stylegan import Generator
from zoo.files import atomic
from zoo.geometry.boxes import squares
from zoo.geometry.crops import crop
from zoo.media.drawing import contact_sheet
from zoo.store.configs import DifeConfig
from zoo.store.folders import CARD, WEIGHTS

PENALTY_EVERY = 8  # steps; the penalty needs a second derivative, and changes slowly
OVERFITTING = 0.6  # ADA holds the mean sign of the discriminator's verdicts on real faces here
SAMPLES = 48
OPPONENT = "discriminator.safetensors"
AVERAGED_SHARE = 0.04  # of the steps so far, over which the saved generator is averaged


class StyleGanRecipe(Recipe):
    widths: tuple[PositiveInt, ...] = Field((128, 128, 64, 32, 16), min_length=2)  # at 4 pixels, 8, 16 and so on
    latent: PositiveInt = 64
    mapping_layers: PositiveInt = 2
    penalty: NonNegativeFloat = 0.1  # R1's gamma
    align_by: str | None = None  # a model with an embedding; otherwise the faces stay as their boxes frame them
    ada: NonNegativeInt = 0  # the steps in which ADA's probability can go from 0 to 1; with 0, augmentation is fixed


@dataclass
class Trained:
    """The discriminator is saved too: against a new one, fine-tuning forgets what a face is."""

    generator: Generator
    discriminator: Discriminator
    card: str = ""

    def save_pretrained(self, folder: Path) -> None:
        for name, network in ((OPPONENT, self.discriminator), (WEIGHTS, self.generator)):
            with atomic(folder / name) as draft:
                save_file({key: tensor.contiguous() for key, tensor in network.state_dict().items()}, draft)
        (folder / CARD).write_text(self.card, encoding="utf-8")


class StyleGanMethod(Method):
    """A StyleGAN2 generator of one species' faces."""

    model: Generator
    probability: Tensor  # ADA's

    def __init__(self, recipe: StyleGanRecipe, data: Path | None, device: torch.device) -> None:
        super().__init__()
        self.recipe, self.device = recipe, device
        if recipe.start_from:
            self.generator = Generator.load(Path(recipe.start_from))
        else:
            self.generator = Generator(recipe.widths, recipe.latent, recipe.mapping_layers)
        self.model = deepcopy(self.generator).requires_grad_(False)
        self.discriminator = Discriminator(self.generator.widths)
        if recipe.start_from and (opponent := Path(recipe.start_from) / OPPONENT).exists():
            self.discriminator.load_state_dict(load_file(opponent))
        # With its mapping kept, a fine-tuned generator gives the same z the same pose as its parent.
        self.generator.style.requires_grad_(recipe.start_from is None)
        if recipe.ada:
            self.register_buffer("probability", torch.zeros(()))
        self.crops = without_padding(self._faces(BoxedPhotos(recipe, data, device)))

    def optimizer(self, recipe: Recipe) -> torch.optim.Optimizer:
        trained = [parameter for parameter in self.parameters() if parameter.requires_grad]
        return torch.optim.Adam(trained, recipe.learning_rate, betas=(0.0, 0.99), fused=True)

    def batch(self, rng: np.random.Generator) -> Tensor:
        chosen = torch.from_numpy(rng.integers(len(self.crops), size=self.recipe.batch_size))
        images = self.crops[chosen].to(self.device) / 127.5 - 1
        images[::2] = images[::2].flip(2)
        return images.permute(0, 3, 1, 2)

    def forward(self, batch: Tensor) -> dict[str, Tensor]:
        z = torch.randn(len(batch), self.generator.latent, device=self.device)
        fakes = self._augment(self.generator(self.generator.map(z), fresh_noise=True).images)
        shown = fakes.detach().requires_grad_()
        reals = self._augment(batch).detach().requires_grad_(self.step % PENALTY_EVERY == 0)
        on_fakes, on_reals = self.discriminator(shown), self.discriminator(reals)
        if self.recipe.ada:
            self.probability.add_((on_reals.detach().sign().mean() - OVERFITTING).sign() / self.recipe.ada).clamp_(0, 1)
        fooling = F.softplus(-on_fakes).mean()
        (advice,) = torch.autograd.grad(fooling, shown, retain_graph=True)
        losses = {
            "discriminator": (F.softplus(on_fakes) + F.softplus(-on_reals)).mean(),
            # The value of `fooling`, with its gradient reaching the generator alone.
            "generator": fooling.detach() + ((fakes - fakes.detach()) * advice).sum(),
        }
        if reals.requires_grad:
            (slopes,) = torch.autograd.grad(on_reals.sum(), reals, create_graph=True)
            losses["penalty"] = PENALTY_EVERY * self.recipe.penalty / 2 * slopes.square().sum() / len(reals)
        return losses

    @torch.no_grad()
    def stepped(self) -> None:
        for averaged, current in zip(self.model.parameters(), self.generator.parameters(), strict=True):
            averaged.lerp_(current, 1 / (1 + AVERAGED_SHARE * self.step))

    def picture(self) -> Image.Image:
        return contact_sheet([Image.fromarray(face) for face in self._samples(self.model.size).numpy()], columns=8)

    def finish(self) -> Trained:
        return Trained(self.model, self.discriminator)

    def _samples(self, size: int) -> Tensor:
        """uint8 (SAMPLES, size, size, 3), from the same latents every time."""
        return torch.from_numpy(self.model.pictures(self.model.map(self.model.draw(SAMPLES)), size))

    def _augment(self, images: Tensor) -> Tensor:
        return augment_some(images, self.probability) if self.recipe.ada else augment(images)

    def _faces(self, boxed: BoxedPhotos) -> Tensor:
        """uint8 (N, S, S, 3)"""
        recipe, size = self.recipe, self.generator.size
        if recipe.align_by:
            model = starting_network(recipe.model_copy(update={"start_from": recipe.align_by}), DifeConfig())
            # With its parent's layout, it can draw any of that one's poses, which DIFE's pseudo-pairs need.
            like = self._samples(model.config.crop_size) if recipe.start_from else None
            crops = boxed.crops(max(size, model.config.crop_size)).crops
            return aligned(crops, model.to(self.device).eval(), size, like)
        photos = (photo for source in recipe.sources for photo in boxed(source))
        return torch.from_numpy(np.stack([crop(photo.image, squares(photo.box), size) for photo in photos]))

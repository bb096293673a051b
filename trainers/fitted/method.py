"""`fit` itself, with a recipe's effort, outlines and card."""

from dataclasses import replace
from pathlib import Path

from model_cards.render import trained_card
from trainers.fitted.recipe import FittedRecipe
from zoo.errors import InputError
from zoo.formats.imagefolder import read_rows
from zoo.pipeline.fitted import FittablePipeline
from zoo.registry import from_pretrained
from zoo.store.folders import StoredModel
from zoo.store.parts import packed


def fitted(recipe: FittedRecipe, root: Path) -> StoredModel:
    base = from_pretrained(recipe.start_from)
    if not isinstance(base, FittablePipeline):
        raise InputError(f"start_from: {recipe.start_from} is not a faces model")
    rows = [row for source in recipe.sources for row in read_rows(root / source.path)[: source.limit]]
    pairs = [(f"p{first}", f"p{second}") for first, second in recipe.pairs]
    model = base.fit([(row.file_name, row.faces()) for row in rows], pairs, effort=recipe.effort)
    print(model.report)
    config = model.config.model_copy(update={"skeleton": recipe.skeleton})
    card = trained_card("fitted", recipe, {"labelled": len(rows)})
    return replace(model.stored, config=config, weights=packed(model.stored.weights), card=card)

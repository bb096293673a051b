"""The card that a trained model carries."""

from huggingface_hub import ModelCard, ModelCardData

from trainers.recipe import Recipe


def write_card(recipe: Recipe, sections: dict[str, str]) -> str:
    """Markdown with the Hub's front matter. `sections` are the method's own, by heading."""
    species = list(dict.fromkeys(source.species for source in recipe.sources))
    start = f"the weights of `{recipe.start_from}`" if recipe.start_from else "random weights"
    training = f"{recipe.steps:,} steps of {recipe.batch_size} from {start}, on: {', '.join(species)}."
    metadata = ModelCardData(
        library_name="zoo", pipeline_tag="keypoint-detection", license=recipe.license, tags=species
    )
    body = "\n\n".join(
        f"## {heading}\n\n{text.strip()}"
        for heading, text in (sections | {"Training": training, "Data": recipe.credits}).items()
        if text
    )
    return str(ModelCard(f"---\n{metadata.to_yaml()}\n---\n\n{body}\n"))

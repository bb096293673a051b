"""Train variants of one recipe, and measure each on the `labelled` splits. Finished runs are not trained again.

python benchmarks/ablation.py dife|dife-photos|sgll DATA RUNS [KEY=VALUE ...]
"""

import json
import sys
import time
from pathlib import Path
from typing import Any, NamedTuple

import zoo
from trainers.catalogue import TRAINERS
from trainers.command import parse_changes
from trainers.loop import train
from zoo.evaluation.discovery import discovery_error
from zoo.evaluation.labelled import read_labelled
from zoo.evaluation.transfer import transfer_error
from zoo.pipeline.base import Pipeline

GENERATORS = {name: f"runs/stylegan-aligned-{name}/model" for name in ("human", "cat", "dog")}
SMALL: dict[str, Any] = {"synthesis.generators": GENERATORS, "synthesis.latents": 250, "model.mirror_transfer": False}


class Study(NamedTuple):
    trainer: str
    recipe: str
    settings: dict[str, Any]  # which shorten it
    variants: dict[str, dict[str, Any]]


def without(*terms: str) -> dict[str, Any]:
    return {f"synthesis.{term}": 0 for term in terms}


def some(limit: int, *species: str) -> dict[str, Any]:
    return {"sources": [{"species": name, "path": f"{name}/train", "limit": limit} for name in species]}


STUDIES = {
    "dife": Study(
        "dife",
        "generated",
        SMALL | {"steps": 400, "face_size": 154, "synthesis.fresh": False, "synthesis.batch_size": 3},
        {
            "K1-K2-M1-M2": {},
            "K1": without("generator", "intra", "inter"),
            "K1-K2": without("intra", "inter"),
            "K2-M1-M2": without("surface"),
            "K1-K2-M2": without("intra"),
            "K1-K2-M1": without("inter"),
        },
    ),
    "dife-photos": Study(
        "dife",
        "generated",
        SMALL | {"steps": 300, "batch_size": 16, "losses": {}} | some(400, *GENERATORS),
        {"photos": {"synthesis": None}, "photos-and-terms": {}},
    ),
    "sgll": Study(
        "sgll",
        "cat",
        {"steps": 400, "epochs": 3, "mirror_image": False, "model.crop_size": 224, **some(300, "cat")},
        {
            "whole": {},
            "no-self-attention": {"self_attention": False},
            "no-cycle-consistency": {"cycle_consistency": False},
            "quarter-of-the-data": some(75, "cat"),
            "dog": some(300, "dog") | {"example": None},
        },
    ),
}


def measure(model: Pipeline, data: Path, species: list[str]) -> dict[str, float]:
    sets = {name: read_labelled(data / name / "labelled") for name in species}
    if model.config.method != "dife":
        rows = sets[species[0]]
        return discovery_error(model, rows[::2], rows[1::2]).figures()
    pairs = (("human", "dog"), ("human", "cat"), ("dog", "cat"))
    return {f"{a}-{b}": transfer_error(model, sets[a], sets[b], pairs=300)["error"] for a, b in pairs}


def main(study: str, data: str, runs: str, *changes: str) -> None:
    trainer, base, settings, variants = STUDIES[study]
    method, recipe_class, _ = TRAINERS[trainer]
    for name, own in variants.items():
        recipe, start = recipe_class.read(base, trainer, settings | parse_changes(changes) | own), time.perf_counter()
        folder = train(method, recipe, Path(data), Path(runs) / name)
        figures = {"seconds": time.perf_counter() - start}
        figures |= measure(zoo.from_pretrained(folder), Path(data), [source.species for source in recipe.sources])
        print(json.dumps({"variant": name} | {key: round(value, 2) for key, value in figures.items()}), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])

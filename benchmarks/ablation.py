"""Train variants of one recipe, and measure each on the `labelled` splits. Finished runs are not trained again.

python benchmarks/ablation.py dife|sgll DATA RUNS [KEY=VALUE ...]
"""

import json
import sys
import time
from pathlib import Path
from typing import Any

import zoo
from trainers.catalogue import TRAINERS
from trainers.command import parse_changes
from trainers.loop import train
from zoo.evaluation.discovery import discovery_error
from zoo.evaluation.labelled import read_labelled
from zoo.evaluation.transfer import transfer_error
from zoo.pipeline.base import Pipeline

SHORT: dict[str, Any] = {
    "steps": 400,
    "face_size": 154,
    "synthesis.fresh": False,
    "synthesis.latents": 250,
    "synthesis.batch_size": 3,
}
SHORT["synthesis.generators"] = {name: f"runs/stylegan-aligned-{name}/model" for name in ("human", "cat", "dog")}


def without(*terms: str) -> tuple[str, dict[str, Any]]:
    return "generated", {f"synthesis.{term}": 0 for term in terms}


def some(species: str, limit: int) -> dict[str, Any]:
    return {"sources": [{"species": species, "path": f"{species}/train", "limit": limit}]}


# By study: each variant's recipe and changes.
STUDIES: dict[str, dict[str, tuple[str, dict[str, Any]]]] = {
    "dife": {
        "K1-K2-M1-M2": without(),
        "K1": without("generator", "intra", "inter"),
        "K1-K2": without("intra", "inter"),
        "K2-M1-M2": without("surface"),
        "K1-K2-M2": without("intra"),
        "K1-K2-M1": without("inter"),
        **{f"photos-seed-{seed}": ("paper", {"synthesis": None, "seed": seed}) for seed in range(3)},
    },
    "sgll": {
        "whole": ("cat", {}),
        "no-self-attention": ("cat", {"self_attention": False}),
        "no-cycle-consistency": ("cat", {"cycle_consistency": False}),
        "quarter-of-the-data": ("cat", some("cat", 150)),
        "dog": ("cat", some("dog", 400) | {"example": None}),
    },
}


def measure(model: Pipeline, data: Path, species: list[str]) -> dict[str, float]:
    sets = {name: read_labelled(data / name / "labelled") for name in species}
    if model.config.method != "dife":
        rows = sets[species[0]]
        return discovery_error(model, rows[::2], rows[1::2]).figures()
    pairs = (("human", "dog"), ("human", "cat"), ("dog", "cat"))
    return {f"{a}-{b}": transfer_error(model, sets[a], sets[b], pairs=300)["error"] for a, b in pairs}


def main(study: str, data: str, runs: str, *changes: str) -> None:
    (method, recipe_class, _), variants = TRAINERS[study], STUDIES[study]
    for name, (base, own) in variants.items():
        settings = (SHORT if base == "generated" else {}) | parse_changes(changes) | own
        recipe, start = recipe_class.read(base, study, settings), time.perf_counter()
        folder = train(method, recipe, Path(data), Path(runs) / name)
        figures = {"seconds": time.perf_counter() - start}
        figures |= measure(zoo.from_pretrained(folder), Path(data), [source.species for source in recipe.sources])
        print(json.dumps({"variant": name} | {key: round(value, 2) for key, value in figures.items()}), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])

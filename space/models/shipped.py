"""The models that come with the package, and how the page words them."""

import sys
from functools import cache
from typing import Any

import zoo
from zoo.pipeline.base import Pipeline
from zoo.pipeline.embedding import EmbeddingPipeline
from zoo.registry import SHIPPED

ACCURATE, FAST, PLAIN = "faces-large", "faces-small", "dife-all"
FRONTAL = "that face the camera"
# Group, name, title, and what it suits. The first that can do a job is its default.
WORDS = {
    "Any animal": {
        ACCURATE: ("Accurate", "People, mammals and birds, from any side."),
        FAST: ("Fast", "The same points, a little less exactly. For video and many files."),
    },
    "Ready-made schemes": {
        "faces-dog46": ("Dogs, 46 points", "The DogFLW scheme, with ears, brows, eyelids and lips."),
        "faces-human68": ("People, 68 points", "The iBUG scheme, with jaw, brows, eyelids and lips."),
    },
    "The papers' models": {
        PLAIN: ("DIFE: many species", "Eyes, nose and mouth of people, mammals and birds; best from the front."),
        "dife-human-cat": ("DIFE: people and cats", f"Tuned to move points between people and cats {FRONTAL}."),
        "dife-human-dog": ("DIFE: people and dogs", f"Tuned to move points between people and dogs {FRONTAL}."),
        "dife-dog-cat": ("DIFE: dogs and cats", f"Tuned to move points between dogs and cats {FRONTAL}."),
        "selftrain-human": ("Self-training: people", f"Unnamed points, found without labels on people {FRONTAL}."),
        "selftrain-cat": ("Self-training: cats", f"Unnamed points, found without labels on cats {FRONTAL}."),
        "sgll-human": ("SGLL: people", f"Unnamed points and head angles, by attention on people {FRONTAL}."),
        "sgll-human-pose": ("SGLL: people, best angles", "With the brows and the chin too, which give better angles."),
        "sgll-cat": ("SGLL: cats", f"Unnamed points, found by attention on cats {FRONTAL}."),
        "headpose-human": ("Angles only: people", f"Learned without labels, from people {FRONTAL}."),
        "headpose-cat": ("Angles only: cats", "Learned without labels, from cats seen from the front or the side."),
        "headpose-dog": ("Angles only: dogs", "Learned without labels, from dogs seen from the front or the side."),
    },
}


@cache
def usable() -> dict[str, Pipeline]:
    """In the order of `WORDS`, without those whose backbone cannot be downloaded."""
    models, shipped = {}, zoo.list_models()
    for name in (name for group in WORDS.values() for name in group if name in shipped):
        try:
            models[name] = zoo.from_pretrained(SHIPPED / name)
        except zoo.InputError as error:
            print(f"{name} is left out: {error}", file=sys.stderr)
    return models


def load(name: str) -> Pipeline:
    if name not in usable():  # visitors must not reach the server's folders or start downloads
        raise zoo.InputError("Choose one of the listed models.")
    return usable()[name]


def abilities(model: Pipeline) -> list[str]:
    able = {
        "points": bool(model.names),
        "angles": model.gives_angles,
        "transfer": isinstance(model, EmbeddingPipeline),
        "fit": type(model).fit is not Pipeline.fit,
    }
    return [task for task in able if able[task]]


def described(model: Pipeline) -> dict[str, list[str]]:
    return {"can": abilities(model), "names": model.names}


def able_to(task: str) -> list[str]:
    return [name for name, model in usable().items() if task in abilities(model)]


def choices() -> list[dict[str, Any]]:
    return [
        {"id": name, "group": group, "title": title, "suits": f"{suits} ({name})", **described(usable()[name])}
        for group, models in WORDS.items()
        for name, (title, suits) in models.items()
        if name in usable()
    ]


def fallback_notice() -> str:
    if ACCURATE in usable():
        return ""
    return (
        f"The accurate model could not download its backbone, so this page uses {able_to('points')[0]}. "
        "To have it, start the page again with a network connection."
    )

"""Measure the shipped models whose weights have changed, and write every card: python -m model_cards DATA"""

import sys
from pathlib import Path

from pydantic import TypeAdapter

from model_cards.render import HERE, Measured, with_results
from zoo.evaluation.discovery import discovery_error
from zoo.evaluation.fewshot import points_error
from zoo.evaluation.labelled import read_labelled
from zoo.evaluation.photos import photo_error
from zoo.evaluation.pose import pose_error, pose_steadiness, pose_turns
from zoo.evaluation.transfer import transfer_error
from zoo.evaluation.wild import wild_accuracy
from zoo.pipeline.base import Pipeline
from zoo.registry import SHIPPED, from_pretrained, list_models
from zoo.store.folders import CARD

RESULTS, STORED = HERE / "results.json", TypeAdapter(list[Measured])
SCHEMES = {"faces-dog46": "dog", "faces-human68": "human68"}
EVERY_SPECIES = ("human", "cat", "dog", "sheep")
EVERY_PAIR = (("human", "dog"), ("human", "cat"), ("dog", "cat"), ("dog", "sheep"), ("dog", "wild"), ("wild", "bird"))


def measure(name: str, model: Pipeline, data: Path) -> Measured:
    method, *species = name.split("-")
    runs: list[tuple[str, str, dict[str, float], tuple[str, ...]]] = []

    def test(name: str) -> list:
        return read_labelled(data / name / "test")

    if model.config.method == "fitted":
        runs.append(("points", SCHEMES[name], points_error(model, test(SCHEMES[name])), ("nme",)))
    elif method == "faces":
        runs += [("wild", one, wild_accuracy(model, test(one)), ("found", "right")) for one in ("wild", "bird", "farm")]
        if model.gives_angles:
            runs.append(("pose", "human-pose", pose_error(model, test("human-pose")), ("mae",)))
            runs.append(("turned", "wild", pose_turns(model, test("wild")), ("side", "side_median", "front")))
    elif method in ("finder", "dife"):
        every = species in ([], ["all"])
        keys = ("recall",) if method == "finder" else ("recall", "error")
        runs += [("photo", one, photo_error(model, test(one)), keys) for one in (EVERY_SPECIES if every else species)]
        for a, b in () if method == "finder" else EVERY_PAIR if every else [(species[0], species[1])]:
            runs.append(("transfer", f"{a}, {b}", transfer_error(model, test(a), test(b)), ("error",)))
    elif name == "headpose-human":
        runs.append(("pose", "human-pose", pose_error(model, test("human-pose")), ("mae", "yaw", "pitch", "roll")))
    elif method == "headpose":
        runs.append(("steady", species[0], pose_steadiness(model, test(species[0])), ("turn", "box", "follows_muzzle")))
        its = [row for row in test("wild") if row.species == species[0]]
        runs.append(("turned", f"wild, {species[0]}", pose_turns(model, its), ("side_median", "front")))
    else:
        figures = discovery_error(model, read_labelled(data / species[0] / "labelled"), test(species[0])).figures()
        runs.append(("discover", species[0], figures, ("forward", "backward")))
        if model.gives_angles:
            runs.append(("pose", "human-pose", pose_error(model, test("human-pose")), ("mae", "yaw", "pitch", "roll")))
    results = [(task, on, key, round(figures[key], 3)) for task, on, figures, keys in runs for key in keys]
    return Measured(name=name, fingerprint=model.fingerprint(), results=results)


def main(data: Path) -> None:
    known = {(item.name, item.fingerprint): item for item in STORED.validate_json(RESULTS.read_bytes())}
    current = []
    for name in list_models():
        model = from_pretrained(SHIPPED / name, device="cpu")
        current.append(measured := known.get((name, model.fingerprint())) or measure(name, model, data))
        (SHIPPED / name / CARD).write_text(
            with_results(model.card or "", model.config.method, measured), encoding="utf-8"
        )
    RESULTS.write_text("[\n" + ",\n".join(item.model_dump_json() for item in current) + "\n]\n", encoding="utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]))

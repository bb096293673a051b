"""Four steps of every trainer, by its name, in an order in which each finds what it needs in `out`."""


def on_a_tiny_teacher(labelled, tiny_teacher, out):
    sources = [{"species": name, "path": str(labelled / name)} for name in ("person", "cat")]
    generators = {name: str(out / "stylegan" / "model") for name in ("person", "cat")}
    synthesis = {"generators": generators, "layer": 8, "latents": 4, "warm_up": 2, "search_steps": 2, "batch_size": 1}
    tokens = {"backbone": tiny_teacher, "crop_size": 112, "landmarks": 4, "pose": True}
    rounds = {"landmarks": 4, "spares": 2, "clusters": 8, "rounds": 1, "threshold": 0.01, "self_labelling": True}
    recipes = {
        "stylegan": {"widths": [8, 8, 8], "latent": 8, "ada": 10, "align_by": "dife-all"},
        "dife": {"synthesis": synthesis | {"fresh": True}, "naming": sources[:1]},
        "finder": {"scene_size": 96, "clutter": 5},
        "selftrain": {"start_from": "dife-all", **rounds},
        "sgll": {"model": tokens, "epochs": 1, "views": 1},
        "headpose": {},
        "distil": {"teacher": "faces-small", "start_from": "faces-small", "scene_batch": 2},
    }
    shared = {"sources": sources, "teacher": tiny_teacher, "steps": 4, "batch_size": 4}
    return {name: shared | own for name, own in recipes.items()}


def on_a_real_backbone(labelled, teacher):
    sources = [{"species": "human", "path": str(labelled / "person"), "limit": 3, "bodies": 1, "held_back": 0}]
    recipe = {"sources": sources, "teacher": teacher, "steps": 4, "batch_size": 3, "scenes": 2, "scene_batch": 2}
    finder = {"sources": [sources[0] | {"labelled": True}], "steps": 4, "batch_size": 2, "scenes": 3}
    people = [{"species": "human", "path": str(labelled / "person"), "kind": "person", "views": 2, "held_back": 0}] * 2
    pose = {"sources": people, "groups": {"people": ["person"]}, "steps": 4, "batch_size": 3}
    return {"faces": recipe, "faces_finder": finder, "pose": pose}

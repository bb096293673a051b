import json
import shutil

import pytest
import torch
from safetensors.torch import load_file, save_file

import zoo
from tests.photos import CAT
from zoo.registry import SHIPPED
from zoo.runtime.networks import build


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(SHIPPED / "dife-all", tmp_path / "mine")


def edit_config(folder, **changes):
    path = folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def test_the_shipped_models_are_listed_and_small():
    kinds = {
        "dife": "all dog-cat human-cat human-dog",
        "headpose": "cat dog human",
        "faces": "dog46 human68 large small",
        "selftrain": "cat human",
        "sgll": "cat human human-pose",
    }
    assert zoo.list_models() == sorted(
        ["finder", *(f"{kind}-{name}" for kind in kinds for name in kinds[kind].split())]
    )
    sizes = [path.stat().st_size for path in SHIPPED.glob("*/model.safetensors")]
    assert max(sizes) < 4_000_000
    assert sum(path.stat().st_size for path in SHIPPED.rglob("*") if path.is_file()) <= 50_000_000


def test_saving_loses_nothing(each_model, tmp_path):
    model = each_model
    build(model.blueprint)  # strictly, which loading a shipped model leaves out
    model.save_pretrained(tmp_path / "copy")
    copy = zoo.from_pretrained(str(tmp_path / "copy"))
    before, after = model.annotate(CAT.path), copy.annotate(CAT.path)
    assert (before.boxes.tolist(), before.points.tolist()) == (after.boxes.tolist(), after.points.tolist())
    assert copy.card == model.card
    assert "## Supervision" in copy.card


def test_saving_replaces_a_model_but_no_other_files(finder, folder, tmp_path):
    zoo.from_pretrained(folder).save_pretrained(folder)
    finder.save_pretrained(folder)
    assert zoo.from_pretrained(folder).config.method == "finder"
    (tmp_path / "README.md").write_text("my notes")
    with pytest.raises(zoo.InputError, match=r"README\.md"):
        finder.save_pretrained(tmp_path)
    assert (tmp_path / "README.md").read_text() == "my notes"


def test_a_mistyped_name_gets_the_near_matches():
    with pytest.raises(zoo.InputError, match="Did you mean dife-human-cat"):
        zoo.from_pretrained("dife_human_cat")


def test_a_folder_with_a_shipped_name_is_ambiguous(folder, monkeypatch):
    monkeypatch.chdir(folder.parent)
    folder.rename("finder")
    with pytest.raises(zoo.InputError, match=r"\./finder"):
        zoo.from_pretrained("finder")
    assert len(zoo.from_pretrained("./finder").annotate(CAT.path).names) == 4


@pytest.mark.parametrize(
    ("changes", "cause"),
    [({"format_version": 3}, "newer zoo"), ({"chanels": 3}, "chanels"), ({"channels": 8}, "do not match")],
)
def test_a_wrong_config_is_refused(folder, changes, cause):
    edit_config(folder, **changes)
    with pytest.raises(zoo.InputError, match=cause):
        zoo.from_pretrained(folder)


def test_incomplete_folders_are_refused(folder):
    weights = folder / "model.safetensors"
    save_file({name: tensor for name, tensor in load_file(weights).items() if name != "palette"}, folder / "fewer")
    (folder / "fewer").replace(weights)
    with pytest.raises(zoo.InputError, match="Missing key"):
        zoo.from_pretrained(folder)
    save_file(load_file(weights) | {"ranges": torch.zeros(3, 2)}, folder / "misshapen")
    (folder / "misshapen").replace(weights)
    with pytest.raises(zoo.InputError, match="size mismatch for ranges"):
        zoo.from_pretrained(folder)
    weights.write_bytes(weights.read_bytes()[:50_000])
    with pytest.raises(zoo.InputError, match="cannot read the weights"):
        zoo.from_pretrained(folder)
    (folder / "config.json").write_text('{"model_type": "bert"}')
    with pytest.raises(zoo.InputError, match="not a zoo model"):
        zoo.from_pretrained(folder)


@pytest.mark.parametrize("name", ["README.md", "config.json"])
def test_saving_replaces_an_earlier_model_but_not_what_somebody_edited(model, finder, tmp_path, name):
    model.save_pretrained(tmp_path)
    finder.save_pretrained(tmp_path)
    edited = (tmp_path / name).read_text("utf-8").replace("0.65", "0.5") + "\n" + "My notes." * (name == "README.md")
    (tmp_path / name).write_text(edited, "utf-8")
    with pytest.raises(zoo.InputError, match=f"holds a {name}"):
        model.save_pretrained(tmp_path)
    assert (tmp_path / name).read_text("utf-8") == edited
    before = zoo.from_pretrained(tmp_path)
    before.save_pretrained(tmp_path)  # with the edit in it
    after = zoo.from_pretrained(tmp_path)
    assert (after.card, after.fingerprint()) == (before.card, before.fingerprint())

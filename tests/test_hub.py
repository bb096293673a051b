"""The real client, against a stand-in server."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from huggingface_hub import ModelCard
from huggingface_hub.constants import HF_HUB_CACHE

import zoo
from space import deploy
from tests.photos import CAT
from zoo.cli import main
from zoo.registry import SHIPPED

FILES = ["README.md", "config.json", "model.safetensors"]


def test_a_push_is_one_private_commit_and_loads_to_the_same_results(each_model, hub, tmp_path):
    (tmp_path / "hub").mkdir()
    for backbone in Path(HF_HUB_CACHE).glob("models--facebook--dinov2-small"):  # which is not on the stand-in
        (tmp_path / "hub" / backbone.name).symlink_to(backbone)
    each_model.push_to_hub("me/model")
    repo = hub.repos["me/model"]
    assert (repo["private"], len(repo["commits"]), sorted(hub.files("me/model"))) == (True, 2, FILES)
    before, after = (model.annotate(CAT.path) for model in (each_model, zoo.from_pretrained("me/model", device="cpu")))
    for field in ("boxes", "points", "angles"):
        assert np.array_equal(getattr(before, field), getattr(after, field))


def test_the_whole_zoo_goes_to_a_namespace_and_short_names_follow(hub, monkeypatch):
    assert main(["push", "--all", "--namespace", "lab", "--public"]) == 0
    assert [(name, repo["private"]) for name, repo in hub.repos.items()] == [
        (f"lab/{name}", False) for name in zoo.list_models()
    ]
    assert main(["push", "finder", "lab/dife-all", "--public"]) == 0
    assert zoo.from_pretrained("dife-all").config.method == "dife"
    monkeypatch.setenv("ZOO_NAMESPACE", "lab")
    assert zoo.from_pretrained("dife-all").config.method == "finder"


def test_a_zips_repository_is_named_without_its_ending(hub, tmp_path):
    archive = shutil.make_archive(tmp_path / "mine", "zip", SHIPPED / "finder")
    assert main(["push", archive, "--namespace", "lab"]) == 0
    assert list(hub.repos) == ["lab/mine"]


def test_a_revision_loads_and_the_cache_serves_offline(hub, model, finder, monkeypatch):
    first = model.push_to_hub("me/model").rpartition("/")[2]
    finder.push_to_hub("me/model")
    for offline in (False, True):
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", offline)
        assert [zoo.from_pretrained("me/model", revision=at).config.method for at in (first, None)] == [
            "dife",
            "finder",
        ]
    with pytest.raises(zoo.InputError, match="not in the cache, and the Hub cannot be reached"):
        zoo.from_pretrained("me/other")


def test_each_failure_to_load_has_its_own_message(hub, finder, monkeypatch):
    def refused(cause, name, **options):
        with pytest.raises(zoo.InputError, match=cause):
            zoo.from_pretrained(name, **options)

    for name in ("cut", "bert", "future"):
        finder.push_to_hub(f"me/{name}")
    hub.files("me/bert")["config.json"] = b'{"model_type": "bert"}'
    hub.files("me/future")["config.json"] = json.dumps({"format_version": 3, "method": "finder"}).encode()
    refused("me/nothing: neither a folder nor on the Hub", "me/nothing")
    refused("no revision v9", "me/cut", revision="v9")
    refused("me/bert: not a zoo model", "me/bert")
    refused("format version 3 needs a newer zoo", "me/future")
    monkeypatch.setattr("time.sleep", lambda _: None)
    hub.cut_downloads = True
    refused("download was cut off", "me/cut")
    hub.cut_downloads = False
    assert zoo.from_pretrained("me/cut").fingerprint() == finder.fingerprint()


def test_each_failure_to_push_has_its_own_message(hub, finder, monkeypatch):
    finder.push_to_hub("me/open", private=False)
    with pytest.raises(zoo.InputError, match="exists and is public"):
        finder.push_to_hub("me/open")
    with pytest.raises(zoo.InputError, match="the token may not write there"):
        finder.push_to_hub("me/model", token="hf_wrong")
    with pytest.raises(zoo.InputError, match="not a name for a repository"):
        finder.push_to_hub("me/my model")
    monkeypatch.delenv("HF_TOKEN")
    with pytest.raises(zoo.InputError, match="needs a token with write access"):
        finder.push_to_hub("me/model")
    assert [*hub.repos] == ["me/open"]


def test_a_public_push_to_a_private_repository_is_refused(hub, capsys):
    assert main(["push", "finder", "me/model"]) == 0
    assert main(["push", "finder", "me/model", "--public"]) != 0
    assert "exists and is private, so nothing was pushed" in capsys.readouterr().err
    assert (hub.repos["me/model"]["private"], len(hub.repos["me/model"]["commits"])) == (True, 2)


def test_a_card_that_the_hub_rejects_names_its_reason(hub, finder):
    hub.refuse_cards = True
    with pytest.raises(zoo.InputError, match=r'me/model: the Hub refused .*README\.md.*"license" must be'):
        finder.push_to_hub("me/model")


def test_the_space_goes_up_private_with_pinned_requirements(hub):
    deploy.main(["me/zoo", "--zero-gpu"])
    repo, files = hub.repos["me/zoo"], hub.files("me/zoo")
    assert (repo["type"], repo["sdk"], repo["private"], repo["hardware"]) == ("space", "gradio", True, "zero-a10g")
    pins = dict(line.split("==") for line in files["requirements.txt"].decode().split() if "==" in line)
    front = ModelCard(files["README.md"].decode()).data
    assert (front["sdk_version"], front["app_file"], front["python_version"]) == (pins["gradio"], "app.py", "3.12")
    assert len(front["short_description"]) <= 60
    assert not [version for version in pins.values() if "+" in version]
    assert "accelerate" not in pins
    assert {name.partition("/")[0] for name in files} == {"README.md", "app.py", "requirements.txt", "space", "zoo"}
    assert {f"zoo/weights/{name}/model.safetensors" for name in zoo.list_models()} <= files.keys()

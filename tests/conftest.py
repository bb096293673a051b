import functools
import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings
from PIL import Image

import zoo
from tests.hub import TOKEN, StandInHub
from tests.photos import CAT, PERSON

settings.register_profile("quick", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("quick")

SLOW = ("tests/training/", "tests/test_install.py", "tests/space/", "tests/test_teaching.py", "tests/test_docs.py")


def pytest_configure(config):
    config.option.loadscopereorder = False  # xdist would leave the files with few tests, which are the slowest, to last


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    """Workers that end on quick files end together."""
    if hasattr(config, "workerinput"):
        items.sort(key=lambda item: not item.nodeid.startswith(SLOW))


@pytest.fixture(scope="session", autouse=True)
def cache(tmp_path_factory, pytestconfig):
    """New for each run, and shared by its workers, so that a graph is quantised once."""
    own = tmp_path_factory.getbasetemp()
    folder = (own.parent if hasattr(pytestconfig, "workerinput") else own) / "cache"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ZOO_CACHE", str(folder))
        yield folder


@pytest.fixture(scope="session")
def model():
    return zoo.from_pretrained("dife-all", device="cpu")


@pytest.fixture(scope="session")
def finder():
    return zoo.from_pretrained("finder", device="cpu")


@pytest.fixture(scope="session", params=zoo.list_models())
def each_model(request):
    return with_its_backbone(request.param)


@pytest.fixture(scope="session")
def large():
    return with_its_backbone("faces-large")


@functools.cache
def with_its_backbone(name):
    try:
        model = zoo.from_pretrained(name, device="cpu")
        model.annotate(CAT.path, [CAT.box])
    except zoo.InputError as error:
        pytest.skip(f"needs its backbone from the Hub: {error}")
    return model


@pytest.fixture
def hub(monkeypatch, tmp_path):
    """A stand-in Hub on loopback, which the real client in this process and its children is pointed at."""
    with StandInHub() as server:
        settings = {"HF_ENDPOINT": server.address, "HF_HUB_CACHE": str(tmp_path / "hub"), "HF_TOKEN": TOKEN}
        settings["HF_HUB_ETAG_TIMEOUT"] = "10"  # the default, in place of any that is meant for the real Hub
        for name, value in (settings | {"HF_HUB_DISABLE_XET": "1", "NO_PROXY": "127.0.0.1"}).items():
            monkeypatch.setenv(name, value)
        template = server.address + "/{repo_id}/resolve/{revision}/{filename}"
        constants = {"ENDPOINT": server.address, "HF_HUB_CACHE": settings["HF_HUB_CACHE"], "HF_HUB_DISABLE_XET": True}
        constants["HF_HUB_ETAG_TIMEOUT"] = 10
        for name, value in (
            constants | {"HUGGINGFACE_CO_URL_TEMPLATE": template, "HF_TOKEN_PATH": str(tmp_path / "token")}
        ).items():
            monkeypatch.setattr(f"huggingface_hub.constants.{name}", value)
        yield server


@pytest.fixture(scope="session")
def shared():
    """Research data and other tools' files, which cannot be distributed with the project."""
    folder = Path(__file__).parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("needs the research data in a folder named shared, beside the checkout")
    return folder


@pytest.fixture(scope="session")
def labelled(tmp_path_factory):
    """Image folders `person` and `cat`: each example photo, tilted and scaled in 12 ways, with its labels."""
    root, rng = tmp_path_factory.mktemp("labelled"), np.random.default_rng(0)
    for name, photo in (("person", PERSON), ("cat", CAT)):
        (root / name).mkdir()
        rows = []
        for index in range(12):
            image, box, points = photo.moved(rng.uniform(-30, 30), rng.uniform(0.6, 1.0))
            image.save(root / name / f"{index}.jpg", quality=95)
            box = box + np.tile(rng.uniform(-0.12, 0.12, 2), 2) * (box[2] - box[0])
            anchors = dict(zip(photo.anchors, points.tolist(), strict=True))
            rows.append(
                {"file_name": f"{index}.jpg", "box": box.tolist(), "points": points.tolist(), "anchors": anchors}
            )
        (root / name / "metadata.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    return root


@pytest.fixture
def blank():
    return Image.new("RGB", (320, 240), "skyblue")

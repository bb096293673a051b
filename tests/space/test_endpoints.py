"""The documented endpoints, through `gradio_client`."""

import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import numpy as np
import pytest
from gradio_client import Client, handle_file
from gradio_client.exceptions import AppError

from tests.photos import CAT, PERSON, gaps
from tests.space.visitor import table
from zoo.media.video import write_video


@pytest.fixture(scope="module")
def call(server):
    client = Client(server.address, verbose=False, analytics_enabled=False)

    def predict(name, *arguments):
        files = [handle_file(value) if isinstance(value, Path) else value for value in arguments]
        return client.predict(*files, api_name=f"/{name}")

    yield predict
    client.close()


def test_they_keep_their_parameters_and_no_other_is_public(server):
    endpoints = httpx.get(f"{server.address}gradio_api/info").json()["named_endpoints"]
    assert {name: [one["parameter_name"] for one in endpoints[name]["parameters"]] for name in endpoints} == {
        "/annotate": ["path", "model"],
        "/annotate_files": ["files", "model", "pose", "form"],
        "/transfer": ["source", "points", "target", "model"],
        "/head_pose": ["path", "model"],
    }


def test_each_gives_its_result(call, tmp_path):
    rows = call("transfer", PERSON.path, PERSON.points[:2].tolist(), CAT.path, "dife-all")["data"]
    assert gaps([row[2:4] for row in rows], CAT.points[:2]).max() < 0.05 * CAT.side
    ((_, *angles),) = call("head_pose", CAT.path, "headpose-cat")[1]["data"]
    (row,) = table(Path(call("annotate_files", [handle_file(CAT.path)], "selftrain-cat", "headpose-cat", "csv")[1]))
    assert (row["file"], float(row["roll"]), "p10_x" in row) == ("cat.jpg", pytest.approx(angles[2], abs=0.06), True)

    PERSON.image.save(namesake := tmp_path / "cat.jpg")
    summary, bundle, gallery = call(
        "annotate_files", list(map(handle_file, (CAT.path, namesake))), "dife-all", "", "pts"
    )
    assert (summary, len(gallery)) == ("Found 2 faces in 2 pictures.", 2)
    assert [row["file"] for row in table(Path(bundle))] == ["cat.jpg", "cat (2).jpg"]
    assert {"cat.jpg", "cat (2).jpg"} <= {Path(name).name for name in zipfile.ZipFile(bundle).namelist()}

    PERSON.image.save(heic := tmp_path / "IMG_0001.HEIC")
    _, points, message, download = call("annotate", heic, "dife-all")
    assert gaps([row[2:4] for row in points["data"]], PERSON.points).max() < 0.05 * PERSON.side
    assert (message[:12], table(Path(download["value"]))[0]["file"]) == ("Found 1 face", "IMG_0001.HEIC")


def test_twenty_calls_at_once_get_their_own_answers(call, tmp_path):
    def nose(shift):
        PERSON.image.rotate(0, translate=(shift, 0)).save(tmp_path / f"{shift}.jpg")
        return call("annotate", tmp_path / f"{shift}.jpg", "dife-all")[1]["data"][2][2]

    with ThreadPoolExecutor(20) as pool:
        found = list(pool.map(nose, range(-100, 100, 10)))
    assert found == pytest.approx(PERSON.anchors["nose"][0] + np.arange(-100, 100, 10), abs=4)


def test_bad_input_is_named(call, tmp_path, blank):
    write_video(tmp_path / "long.mp4", ((40.0 * index, blank) for index in range(3)))
    with pytest.raises(AppError, match="zoo annotate"):
        call("annotate_files", [handle_file(tmp_path / "long.mp4")], "dife-all", "", "csv")
    (tmp_path / "notes.jpg").write_text("not a photo")
    with pytest.raises(AppError, match=r"^notes\.jpg: not an image"):
        call("annotate", tmp_path / "notes.jpg", "dife-all")


def test_it_is_local_quiet_and_serves_no_other_file(server, tmp_path):
    config = httpx.get(f"{server.address}config").json()
    assert server.address.startswith("http://127.0.0.1:")
    assert (config["analytics_enabled"], config["max_file_size"]) == (False, 100 * 2**20)
    assert server.demo.delete_cache == (3600, 12 * 3600)
    (tmp_path / "private.txt").write_text("mine")
    for path in (tmp_path / "private.txt", Path(__file__).parents[2] / "pyproject.toml"):
        assert httpx.get(f"{server.address}gradio_api/file={path}").status_code == 403

"""What the server answers the page, without a browser."""

import json
import shutil
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

import gradio as gr
import pytest

import zoo
from space import calls
from space.calls import exporting, heads, importing, pictures, teaching, transfer
from space.errors import GONE
from space.models import shipped
from space.models.memo import Memo
from space.ui import settings
from tests.photos import CAT, PERSON, gaps
from zoo.formats.writing import BUNDLES
from zoo.media.video import write_video
from zoo.pipeline.faces import WITHOUT_DOWNLOAD
from zoo.registry import SHIPPED
from zoo.visibility import OCCLUDED

HEAD = {"box": PERSON.box.tolist(), "points": [[203, 101, 1], [246, 103, OCCLUDED], [224, 126, 0.8]], "own": [0, 1]}


def ask(call, **arguments):
    return calls.served(call)(arguments)


def exported(photo, form):
    results = [{"name": photo["name"], "file": photo, "frames": [{"heads": [HEAD]}]}]
    return ask(exporting.export_labels, names=["a", "b", "c"], results=results, form=form)["file"]["offer"]


def test_every_shipped_model_that_gives_something_is_offered_in_words():
    assert {name for group in shipped.WORDS.values() for name in group} >= set(zoo.list_models()) - {"finder"}


def test_without_the_backbone_it_starts_on_a_small_model_and_says_so(hub, monkeypatch):
    monkeypatch.setattr(shipped, "usable", cache(shipped.usable.__wrapped__))
    given = settings()
    assert shipped.ACCURATE not in [model["id"] for model in given["models"]]
    assert f"this page uses {WITHOUT_DOWNLOAD}" in given["notice"]


@pytest.mark.parametrize("form", ["csv", "coco", "cvat", "deeplabcut", "yolo", "pts"])
def test_labels_come_back_from_each_format_to_the_photo_that_the_visitor_has(form, sent):
    photo = sent(PERSON.path, "me (1).jpg")
    (picture,) = ask(importing.import_labels, labels=[sent(exported(photo, form))], photos=[photo])["pictures"]
    (head,) = picture["heads"]
    assert picture["photo"] == 0
    assert gaps(head["points"][0][:2], HEAD["points"][0][:2]) < 0.1
    if form == "csv":
        assert (head["own"], head["points"][1][2]) == (HEAD["own"], OCCLUDED)


@pytest.mark.parametrize("form", ["csv", "coco", "pts"])
@pytest.mark.parametrize("name", ["IMG_0001.JPG", "12:30.jpg"])
def test_labels_find_their_photo_though_a_bundle_would_rename_it(name, form, sent):
    photos = [sent(CAT.path), sent(PERSON.path, name)]
    (picture,) = ask(importing.import_labels, labels=[sent(exported(photos[1], form))], photos=photos)["pictures"]
    assert picture.get("photo") == 1


def test_photos_whose_names_become_alike_on_the_disk_keep_their_own_pixels(sent):
    photos = [sent(PERSON.path, ".a.jpg"), sent(CAT.path, "_a.jpg")]
    results = [{"name": photo["name"], "file": photo, "frames": [{"heads": [HEAD]}]} for photo in photos]
    answer = ask(exporting.export_labels, names=["a", "b", "c"], results=results, form="pts")
    with zipfile.ZipFile(answer["file"]["offer"]) as bundle:
        pictures = {bundle.read(name) for name in bundle.namelist() if name.endswith(".jpg")}
    assert pictures == {PERSON.path.read_bytes(), CAT.path.read_bytes()}
    assert Path(photos[0]["path"]).read_bytes() == PERSON.path.read_bytes()


@pytest.mark.parametrize("form", BUNDLES)
def test_each_bundle_holds_the_csv_and_no_path_of_the_server(form, sent, uploads):
    with zipfile.ZipFile(exported(sent(PERSON.path), form)) as bundle:
        assert b"astronaut.jpg" in bundle.read("landmarks.csv")
        assert not [name for name in bundle.namelist() if b"/tmp" in bundle.read(name)]


def test_labels_cannot_fetch_a_picture_from_elsewhere_on_the_server(sent, tmp_path):
    shutil.copy(CAT.path, private := tmp_path / "private.jpg")
    (table := tmp_path / "labels.csv").write_text(f"file,x0,y0,x1,y1,nose_x,nose_y\n{private},0,0,99,99,5,5\n")
    with pytest.raises(gr.Error, match=r"private\.jpg"):
        ask(importing.import_labels, labels=[sent(table)], photos=[])
    with pytest.raises(gr.Error) as raised:
        ask(pictures.open_files, files=[{"path": str(private), "name": "private.jpg"}])
    assert raised.value.title == GONE
    with pytest.raises(gr.Error, match="one of the listed models"):
        ask(heads.find_heads, model=str(SHIPPED / "dife-all"), searches=[{"file": sent(CAT.path)}])


def test_an_own_model_is_refused_if_it_is_none_or_names_another_backbone(sent, tmp_path):
    with pytest.raises(gr.Error, match=r"cat\.jpg: not a zip"):
        ask(teaching.add_model, archive=sent(CAT.path))
    config = shutil.copytree(SHIPPED / shipped.ACCURATE, tmp_path / "model") / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"backbone": str(tmp_path)}))
    with pytest.raises(gr.Error, match="this one's backbone"):
        ask(teaching.add_model, archive=sent(shutil.make_archive(tmp_path / "model", "zip", config.parent)))


def test_a_match_outside_the_photo_is_not_listed(sent, tmp_path):
    CAT.image.crop((0, 0, 451, 200)).save(cropped := tmp_path / "eyes.jpg")
    target = {"file": sent(cropped), "boxes": [[0, CAT.box.tolist()]], "only_boxes": True}
    photos = {"source": {"file": sent(PERSON.path)}, "target": target}
    (cat,) = ask(transfer.match_points, model="dife-all", points=PERSON.points[[0, 3]].tolist(), **photos)["target"]
    assert gaps(cat["points"][0][:2], CAT.points[0]) < 0.05 * CAT.side
    assert cat["points"][1] is None


def test_a_file_that_is_empty_or_too_long_gets_its_error_and_the_rest_go_on(sent, tmp_path, blank):
    write_video(tmp_path / "long.mp4", ((40.0 * index, blank) for index in range(3)))
    (tmp_path / "empty.mp4").touch()
    files = [sent(path) for path in (tmp_path / "long.mp4", tmp_path / "empty.mp4", CAT.path)]
    long, empty, cat = ask(pictures.open_files, files=files, videos=True)["opened"]
    assert "zoo annotate" in long["error"]
    assert str(Path(files[1]["path"]).parent) not in empty["error"]
    assert cat["size"] == CAT.image.size


def test_work_that_is_asked_for_twice_at_once_is_done_once_and_a_failure_is_not_kept():
    memo, done, started, finish = Memo(2), [], threading.Event(), threading.Event()

    def work(keys):
        done.extend(keys)
        started.set()
        finish.wait()
        return [1 / key for key in keys]

    with ThreadPoolExecutor(2) as pool:
        first = pool.submit(memo.get, [2], work)
        started.wait()
        second = pool.submit(memo.get, [2, 4], work)
        finish.set()
    assert (first.result(), second.result(), done) == ([0.5], [0.5, 0.25], [2, 4])
    for _ in range(2):
        with pytest.raises(ZeroDivisionError):
            memo.get([0], work)
    assert done == [2, 4, 0, 0]

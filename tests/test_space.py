"""Every tab, in a real browser. Set ZOO_SCREENSHOTS to a folder to keep pictures of them."""

import csv
import os
import pickle
import re
import shutil
import zipfile
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

import httpx
import numpy as np
import pytest
from gradio_client import Client, handle_file
from gradio_client.exceptions import AppError
from PIL import Image
from playwright.sync_api import expect, sync_playwright

import zoo
from space import inference
from space.annotate import teach
from space.ui import build, launch
from tests.photos import CAT, PERSON, gaps
from zoo.formats.reading import read_records
from zoo.geometry.boxes import squares, to_crop
from zoo.media.video import write_video

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def address():
    demo = build()
    assert demo.delete_cache == (3600, 12 * 3600)
    yield launch(demo, prevent_thread_lock=True, quiet=True)
    demo.close()


@pytest.fixture
def page(address, request):
    chromium = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("google-chrome")
    if not chromium:
        pytest.skip("needs chromium on PATH, or its path in CHROMIUM")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium, args=QUIET).new_page()
        page.set_viewport_size({"width": 1280, "height": 1250})
        page.route(lambda url: not url.startswith(address), lambda route: route.abort())
        page.goto(address)
        yield page
        if folder := os.environ.get("ZOO_SCREENSHOTS"):
            page.screenshot(path=Path(folder) / f"{request.node.name}.png")


def upload(page, frame, path):
    page.locator(f"#{frame} input[type=file]").set_input_files(path)


def points(page, table, count):
    """x and y from the table, once it has `count` rows."""
    columns = [page.locator(f"#{table} [data-row][data-col='{column}']") for column in (2, 3)]
    expect(columns[0]).to_have_count(count)
    return np.array([[float(text.split()[0]) for text in column.all_inner_texts()] for column in columns]).T


def click(page, point, size):
    """On the source photo's `point`, wherever the browser has fitted the photo in its frame."""
    picture = page.locator("#transfer-source img")
    expect(picture).to_have_js_property("naturalWidth", round(1024 * size[0] / max(size)))
    frame = picture.bounding_box()
    shown = np.array([frame["width"], frame["height"]])
    zoom = (shown / size).min()
    page.mouse.click(*([frame["x"], frame["y"]] + shown / 2 + (point + 0.5 - np.array(size) / 2) * zoom))


def test_annotate(page, large, tmp_path):
    exif = Image.Exif()
    exif[274] = 6
    CAT.image.transpose(Image.Transpose.ROTATE_90).save(tmp_path / "phone.jpg", exif=exif, quality=95)
    upload(page, "annotate-photo", tmp_path / "phone.jpg")
    expect(page.locator("#annotate-message")).to_contain_text("Found 1 face")
    found = points(page, "annotate-points", 11)[:4]
    assert gaps(found, CAT.points).max() < 0.05 * CAT.side
    expect(page.locator("#annotate-drawn img")).to_have_js_property("naturalWidth", 1024)
    with page.expect_download() as download:
        page.get_by_text("Download CSV").click()
    (row,) = csv.DictReader(download.value.path().read_text().splitlines())
    assert (row["file"], float(row["right_eye_x"])) == ("phone.jpg", pytest.approx(found[0, 0], abs=0.06))
    assert row["kind"] == "mammal"


def test_without_the_backbone_it_starts_on_a_shipped_model_and_says_so(hub, monkeypatch):
    for name in ("load_model", "usable_models"):
        monkeypatch.setattr(inference, name, cache(getattr(inference, name).__wrapped__))
    shown = {
        part["props"].get("elem_id") or part["props"].get("label"): part["props"]
        for part in build().config["components"]
    }
    assert "this page uses `dife-all`" in shown["fallback"]["value"]
    assert shown["Model"]["value"] == "dife-all"
    assert "faces-large" not in dict(shown["Model"]["choices"])


def test_an_example_works_at_the_first_click(page, large):
    page.locator("#annotate-examples button").nth(1).click()
    assert gaps(points(page, "annotate-points", 11)[:4], PERSON.points).max() < 0.05 * PERSON.side


def test_heic(page, large, tmp_path):
    PERSON.image.save(tmp_path / "phone.heic")
    upload(page, "annotate-photo", tmp_path / "phone.heic")
    assert gaps(points(page, "annotate-points", 11)[:4], PERSON.points).max() < 0.05 * PERSON.side


def test_no_face_and_no_image_are_said_in_words(page, blank, tmp_path):
    blank.save(tmp_path / "sky.png")
    upload(page, "annotate-photo", tmp_path / "sky.png")
    expect(page.locator("#annotate-message")).to_contain_text("No face found")
    (tmp_path / "<b>notes.jpg").write_text("not a photo")
    page.reload()
    upload(page, "annotate-photo", tmp_path / "<b>notes.jpg")
    expect(page.locator(".toast-body")).to_contain_text("notes.jpg: not an image")


def test_transfer(page):
    page.get_by_role("tab", name="Transfer").click()
    for index, eye in enumerate(PERSON.points[:2]):
        click(page, eye, PERSON.image.size)
        found = points(page, "transfer-points", index + 1)
    assert gaps(found, CAT.points[:2]).max() < 0.05 * CAT.side
    for view in ("heat", "parts", "colours"):
        expect(page.locator(f"#transfer-{view} img")).to_have_js_property("naturalWidth", 512)


def test_transfer_between_uploaded_photos(page):
    page.get_by_role("tab", name="Transfer").click()
    expect(page.locator("#transfer-parts img")).to_be_visible()
    for frame, photo in (("transfer-source", CAT), ("transfer-target", PERSON)):
        page.locator(f"#{frame}").get_by_label("Remove Image").click()
        expect(page.locator("#transfer-message")).to_contain_text("empty frame")
        upload(page, frame, photo.path)
        expect(page.locator("#transfer-message")).to_contain_text("Click a point")
    click(page, CAT.points[1], CAT.image.size)
    assert gaps(points(page, "transfer-points", 1), PERSON.points[1]).max() < 0.05 * PERSON.side


def fetched(page, frame, folder):
    """The zip that `frame` offers, unpacked."""
    with page.expect_download() as download:
        page.locator(f"#{frame} a").click()
    zipfile.ZipFile(download.value.path()).extractall(folder)
    return folder


def test_a_video_and_photos_download_in_another_format(page, tmp_path):
    write_video(tmp_path / "clip.mp4", ((index / 5, CAT.moved(4 * index, 1)[0]) for index in range(3)))
    (tmp_path / "<i>notes.jpg").write_text("not a photo")
    page.get_by_role("tab", name="Many files").click()
    upload(page, "batch-files", [tmp_path / "clip.mp4", PERSON.path, tmp_path / "<i>notes.jpg"])
    expect(page.locator("#batch-files tr")).to_have_count(3)
    page.get_by_label("Format").first.click()
    page.get_by_role("option", name="coco").click()
    page.get_by_role("button", name="Annotate all").click()
    expect(page.locator("#batch-message textarea")).to_have_value(
        re.compile(r"Found 4 faces in 4 pictures.\n.*notes.jpg: not an image")
    )
    found = {
        Path(record.file).name: record.faces for record in read_records(fetched(page, "batch-result", tmp_path / "out"))
    }
    assert sorted(found) == ["astronaut.jpg", "clip-000000.jpg", "clip-000001.jpg", "clip-000002.jpg"]
    assert gaps(found["astronaut.jpg"].points[0, :4], PERSON.points).max() < 0.05 * PERSON.side


def test_teach_by_clicking(page, model, tmp_path):
    def wanted(points):
        return np.array([points[3] + 1.7 * (points[3] - points[2]), points[0] + 0.5 * (points[0] - points[2])])

    photos = {tmp_path / f"{degrees}.jpg": PERSON.moved(degrees, 0.9) for degrees in (0, 15, -15)}
    for path, (image, _, _) in photos.items():
        image.save(path)
    page.get_by_role("tab", name="Teach").click()
    upload(page, "teach-files", list(photos))
    expect(page.locator("#teach-files tr")).to_have_count(3)
    page.locator("#teach-names textarea, #teach-names input").fill("chin, <b>brow")
    page.get_by_role("button", name="Start").click()
    message = page.locator("#teach-message textarea")
    for number, path in enumerate([*photos][:2], 1):
        places = (to_crop(wanted(photos[path][2]), squares(model.annotate(path).boxes[0], teach.VIEW)) + 1) / 2
        for name, place in zip(("chin", "<b>brow"), places, strict=True):
            expect(message).to_have_value(re.compile(f"Face {number} of 3: click {name}"))
            expect(page.locator("#teach-face img")).to_have_js_property("naturalWidth", teach.SIDE)
            frame = page.locator("#teach-face img").bounding_box()
            shown = np.array([frame["width"], frame["height"]])
            page.mouse.click(*([frame["x"], frame["y"]] + shown / 2 + (place - 0.5) * shown.min()))
    expect(message).to_have_value(re.compile("Face 3 of 3"))

    other = page.context.browser.new_page()  # another visitor
    other.route(lambda url: not url.startswith(page.url), lambda route: route.abort())
    other.goto(page.url)
    other.get_by_role("tab", name="Teach").click()
    other.get_by_role("button", name="Fit and apply").click()
    expect(other.locator(".toast-body")).to_contain_text("Click some points first")

    page.get_by_role("button", name="Fit and apply").click()
    expect(message).to_have_value("Found 3 faces in 3 pictures.", timeout=120_000)
    image, _, points = photos[tmp_path / "-15.jpg"]
    faces = zoo.from_pretrained(fetched(page, "teach-model", tmp_path / "model")).annotate(image)
    assert faces.names == ["chin", "<b>brow"]
    assert gaps(faces.points[0], wanted(points)).max() < 0.04 * PERSON.side


def test_head_pose(page, tmp_path):
    PERSON.moved(30, 1)[0].save(tmp_path / "tilted.jpg")
    page.get_by_role("tab", name="Head pose").click()
    expect(page.locator("#pose-photo").get_by_label("Capture from camera")).to_be_visible()
    upload(page, "pose-photo", tmp_path / "tilted.jpg")
    ((_, roll),) = points(page, "pose-angles", 1)
    assert roll == pytest.approx(32, abs=6)
    expect(page.locator("#pose-drawn img")).to_have_js_property("naturalWidth", 1024)


@pytest.mark.parametrize("tab", ["Annotate", "Teach", "Transfer", "Head pose"])
def test_nothing_is_wider_than_a_phone(page, tab):
    page.get_by_role("tab", name=tab).click()
    page.set_viewport_size({"width": 390, "height": 1500})
    page.wait_for_function("document.documentElement.scrollWidth <= 390")
    frames = [block.bounding_box() for block in page.locator(".block:visible").all()]
    assert max(frame["x"] + frame["width"] for frame in frames) <= 390


def test_what_crosses_to_a_zerogpu_process_pickles():
    calls = {
        inference.annotate: ("headpose-cat", CAT.image),
        inference.annotate_all: ("dife-all", None, [str(CAT.path)]),
        inference.find: ("dife-all", CAT.image),
        inference.transfer: ("dife-all", PERSON.image, PERSON.points, CAT.image),
        inference.face_maps: ("dife-all", [(CAT.image, CAT.box)], CAT.points),
    }
    for work, arguments in calls.items():
        assert len(pickle.loads(pickle.dumps(work(*pickle.loads(pickle.dumps(arguments)))))) > 0


class TestApi:
    @staticmethod
    def call(address, name, *arguments):
        files = [handle_file(value) if isinstance(value, Path) else value for value in arguments]
        return Client(address, verbose=False, analytics_enabled=False).predict(*files, api_name=f"/{name}")

    def test_each_tab_has_its_endpoint_and_no_other_is_public(self, address):
        assert httpx.get(f"{address}gradio_api/info").json()["named_endpoints"].keys() == {
            "/annotate",
            "/annotate_files",
            "/transfer",
            "/head_pose",
        }
        rows = self.call(address, "transfer", PERSON.path, PERSON.points[:2].tolist(), CAT.path, "dife-all")["data"]
        assert gaps([row[2:4] for row in rows], CAT.points[:2]).max() < 0.05 * CAT.side
        ((_, *angles),) = self.call(address, "head_pose", CAT.path, "headpose-cat")[1]["data"]
        table = self.call(address, "annotate_files", [handle_file(CAT.path)], "selftrain-cat", "headpose-cat", "csv")[1]
        (row,) = csv.DictReader(Path(table).read_text().splitlines())
        assert (row["file"], float(row["roll"]), "p10_x" in row) == (
            "cat.jpg",
            pytest.approx(angles[2], abs=0.06),
            True,
        )

    def test_twenty_clients_at_once_get_their_own_answers(self, address, tmp_path):
        def nose(shift):
            PERSON.image.rotate(0, translate=(shift, 0)).save(tmp_path / f"{shift}.jpg")
            return self.call(address, "annotate", tmp_path / f"{shift}.jpg", "dife-all")[1]["data"][2][2]

        with ThreadPoolExecutor(20) as pool:
            found = list(pool.map(nose, range(-100, 100, 10)))
        assert found == pytest.approx(PERSON.anchors["nose"][0] + np.arange(-100, 100, 10), abs=4)

    def test_too_long_a_video_is_sent_to_the_command(self, address, tmp_path, blank):
        write_video(tmp_path / "long.mp4", ((40.0 * index, blank) for index in range(3)))
        with pytest.raises(AppError, match="zoo annotate"):
            self.call(address, "annotate_files", [handle_file(tmp_path / "long.mp4")], "dife-all", "", "csv")

    def test_it_is_local_quiet_and_serves_no_other_file(self, address, tmp_path):
        config = httpx.get(f"{address}config").json()
        assert address.startswith("http://127.0.0.1:")
        assert (config["analytics_enabled"], config["max_file_size"]) == (False, 100 * 2**20)
        (tmp_path / "private.txt").write_text("mine")
        for path in (tmp_path / "private.txt", Path(__file__).parents[1] / "pyproject.toml"):
            assert httpx.get(f"{address}gradio_api/file={path}").status_code == 403

"""Both tabs, in a real browser. Set ZOO_SCREENSHOTS to a folder to keep pictures of them."""

import csv
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from space.ui import build, launch
from tests.photos import CAT, PERSON, gaps

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def address():
    demo = build()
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


def test_annotate(page, tmp_path):
    exif = Image.Exif()
    exif[274] = 6
    CAT.image.transpose(Image.Transpose.ROTATE_90).save(tmp_path / "phone.jpg", exif=exif, quality=95)
    upload(page, "annotate-photo", tmp_path / "phone.jpg")
    expect(page.locator("#annotate-message")).to_contain_text("Found 1 face")
    found = points(page, "annotate-points", 4)
    assert gaps(found, CAT.points).max() < 0.05 * CAT.side
    expect(page.locator("#annotate-drawn img")).to_have_js_property("naturalWidth", 1024)
    with page.expect_download() as download:
        page.get_by_text("Download CSV").click()
    (row,) = csv.DictReader(download.value.path().read_text().splitlines())
    assert (row["file"], float(row["right_eye_x"])) == ("phone.jpg", pytest.approx(found[0, 0], abs=0.06))


def test_an_example_works_at_the_first_click(page):
    page.locator("#annotate-examples button").nth(1).click()
    assert gaps(points(page, "annotate-points", 4), PERSON.points).max() < 0.05 * PERSON.side


def test_heic(page, tmp_path):
    PERSON.image.save(tmp_path / "phone.heic")
    upload(page, "annotate-photo", tmp_path / "phone.heic")
    assert gaps(points(page, "annotate-points", 4), PERSON.points).max() < 0.05 * PERSON.side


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

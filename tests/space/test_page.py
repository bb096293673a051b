"""Every tab, in a real browser. Set ZOO_SCREENSHOTS to a folder to keep a picture of each test's end."""

import json
import os
import re
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

import zoo
from space.models import inference, shipped
from tests.photos import CAT, PERSON, gaps
from tests.space.conftest import forget
from tests.space.visitor import PATIENCE, SMALL, Visitor, points_in, table
from zoo.fitting.report import Doubt, PointError, Report
from zoo.media.video import write_video

FLAGS = [
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--no-proxy-server",
    "--disable-gpu",
    "--disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup,InitialWebUI,WebUIReloadButton,PreloadTopChromeWebUI",
    "--use-fake-device-for-media-stream",
    "--use-fake-ui-for-media-stream",
]
SCREENS = {"desktop": {"width": 1280, "height": 800}, "phone": {"width": 390, "height": 760}}
FOUR = list(PERSON.anchors)
on_both_screens = pytest.mark.parametrize("visitor", SCREENS, indirect=True)


@pytest.fixture(scope="module")
def pages():
    """One for each screen, so that Gradio's scripts are fetched and compiled only once for it."""
    chromium = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("google-chrome")
    if not chromium:
        pytest.skip("needs chromium on PATH, or its path in CHROMIUM")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=FLAGS)
        pages = {
            name: browser.new_context(viewport=size, has_touch=name == "phone", is_mobile=name == "phone").new_page()
            for name, size in SCREENS.items()
        }
        for page in pages.values():
            page.set_default_timeout(PATIENCE)
            page.on("dialog", lambda dialog: dialog.accept())
        yield pages


@pytest.fixture
def visitor(pages, server, request, tmp_path):
    """A new one, whose page must raise no error and ask nothing of another server."""
    page, faults = pages[screen := getattr(request, "param", "desktop")], []
    home = (server.address, f"blob:{server.address}", "data:")
    listeners = {
        "pageerror": lambda error: faults.append(error.stack),
        "request": lambda ask: ask.url.startswith(home) or faults.append(ask.url),
    }
    for event, listener in listeners.items():
        page.on(event, listener)
    visitor = Visitor(page, screen == "phone", tmp_path)
    page.goto(server.address)
    yield visitor
    if folder := os.environ.get("ZOO_SCREENSHOTS"):
        page.screenshot(path=Path(folder) / f"{request.node.name}.png")
    for event, listener in listeners.items():
        page.remove_listener(event, listener)
    page.goto("about:blank")
    visitor.connection()
    visitor.devtools.send("Storage.clearDataForOrigin", {"origin": server.address[:-1], "storageTypes": "indexeddb"})
    visitor.devtools.detach()
    assert not faults


@pytest.fixture
def runs(monkeypatch):
    """The name of each model that was put to work."""
    names, run = [], inference._run
    forget()
    monkeypatch.setattr(inference, "_run", lambda *given: names.append(given[0][0].name) or run(*given))
    return names


def saved(image, path, **options):
    path.parent.mkdir(exist_ok=True)
    image.save(path, **options)
    return path


def test_annotate(large, visitor, runs, tmp_path):
    expect(visitor.tab).to_contain_text("up to 100 MB")
    groups = visitor.tab.locator("optgroup").evaluate_all("groups => groups.map((group) => group.label)")
    assert (groups[0], groups[-1], runs) == ("Any animal", "The papers' models", [])
    expect(visitor.tab.get_by_label("Model").locator(":checked")).to_have_text("Accurate")

    visitor.press("Example: astronaut.jpg")
    visitor.reads("Found 1 head")
    picture = visitor.picture(PERSON.image.size)
    assert gaps(picture.drawn(*FOUR), PERSON.points).max() < 0.05 * PERSON.side
    expect(picture.stage.locator(".name", has_text="right eye")).to_be_visible()
    assert picture.stage.locator(".bone").count() >= 4
    visitor.rows("points").filter(has_text="nose").hover()
    expect(picture.stage.locator(".lit")).to_have_attribute("data-name", "nose")
    (row,) = table(visitor.download("Download CSV"))
    assert (row["file"], row["kind"]) == ("astronaut.jpg", "person")
    assert gaps(points_in(row, *FOUR), picture.drawn(*FOUR)).max() < 0.5
    assert Image.open(visitor.download("Save picture")).height == PERSON.image.height

    (notes := tmp_path / "<b>notes.jpg").write_text("not a photo")
    visitor.upload("Choose a photo", notes)
    visitor.reads("<b>notes.jpg: not an image")
    expect(visitor.tab.locator(".point, table")).to_have_count(0)

    visitor.press("Example: astronaut.jpg")
    visitor.press("Correct in Teach")
    expect(visitor.rows("points")).to_have_count(len(large.names))
    visitor.choose(SMALL)
    expect(visitor.rows("points")).to_contain_text(["right eye", "left eye", "nose", "mouth"])
    expect(visitor.rows("points")).to_have_count(4)

    visitor.open("Annotate", SMALL)
    (sideways := Image.Exif())[274] = 6
    for photo, path in (
        (PERSON, saved(PERSON.image, tmp_path / "IMG_0001.HEIC")),
        (CAT, saved(CAT.image.transpose(Image.Transpose.ROTATE_90), tmp_path / "phone.jpg", exif=sideways, quality=95)),
    ):
        visitor.upload("Choose a photo", path)
        expect(picture.stage.locator("img:visible")).to_have_js_property("naturalWidth", photo.image.width)
        visitor.reads("Found 1 head")
        assert gaps(visitor.picture(photo.image.size).drawn(*FOUR[:3]), photo.points[:3]).max() < 0.05 * photo.side


@on_both_screens
def test_the_picture_numbers_heads_zooms_pans_and_takes_a_box(visitor, blank, tmp_path):
    (pair := Image.new("RGB", (900, 512))).paste(PERSON.image.resize((400, 400)))
    pair.paste(PERSON.image, (388, 0))
    visitor.choose(SMALL)
    visitor.upload("Choose a photo", saved(pair, tmp_path / "pair.png"))
    visitor.reads("Found 2 heads")
    picture, keyboard = visitor.picture(pair.size), visitor.page.keyboard
    expect(visitor.rows("heads").first).to_be_in_viewport()
    numbers = picture.stage.locator(".number")
    expect(numbers).to_have_text(["0", "1"])
    assert numbers.first.bounding_box()["x"] > picture.on_screen([450, 0])[0]  # the larger head
    assert picture.mark("nose").last.locator("rect").bounding_box()["width"] >= 6

    nose, whole = picture.on_screen(PERSON.points[2] + [388, 0]), picture.frame()[1]
    if visitor.phone:
        visitor.touch([[nose - [reach, 0], nose + np.array([reach, 0])] for reach in (15, 30, 45)])
    else:
        visitor.page.mouse.move(*nose)
        for _ in range(2):
            visitor.page.mouse.wheel(0, -200)
    visitor.page.wait_for_function(f"document.querySelector('#annotate .stage img').width > {2 * whole * pair.width}")
    assert gaps(picture.on_screen(PERSON.points[2] + [388, 0]), nose) < 6
    corner, scale, _ = picture.frame()
    picture.drag([610, 160], [580, 180])
    assert (picture.frame()[0] - corner) / scale == pytest.approx([-30, 20], abs=2)
    picture.stage.press("0")
    assert picture.frame()[1] == pytest.approx(whole)
    keyboard.press("+")
    corner, scale, _ = picture.frame()
    keyboard.press("ArrowRight")
    assert (scale, *(picture.frame()[0] - corner)) == pytest.approx([1.5 * whole, -30, 0], abs=0.05)
    visitor.rows("heads").last.press("Enter")
    expect(picture.stage.locator(".chosen .number")).to_have_text("1")
    assert picture.frame()[1] > 2 * whole

    visitor.upload("Choose a photo", saved(blank, tmp_path / "sky.png"))
    visitor.reads("No head found")
    visitor.picture(blank.size).box([60, 40, 200, 160])
    visitor.reads("Found 1 head")
    (row,) = table(visitor.download("Download CSV"))
    assert [float(row[side]) for side in ("x0", "y0", "x1", "y1")] == pytest.approx([60, 40, 200, 160], abs=1)
    visitor.press("Remove this box")
    visitor.reads("No head found")


def test_head_pose(large, visitor, tmp_path):
    visitor.page.get_by_role("tab", name="Annotate").press("ArrowLeft")
    expect(visitor.page.get_by_role("tabpanel", name="Head pose")).to_be_visible()
    visitor.upload("Choose a photo", saved(PERSON.moved(30, 1)[0], tmp_path / "tilted.jpg"))
    visitor.reads("Found 1 head")
    roll = visitor.rows("heads").locator("td").last.inner_text()
    assert float(roll.rstrip("°")) == pytest.approx(32, abs=6)
    expect(visitor.tab.locator(".axis")).to_have_count(3)
    assert float(table(visitor.download("Download CSV"))[0]["roll"]) == pytest.approx(32, abs=6)

    visitor.choose("Angles only: people")
    visitor.press("Camera")
    visitor.page.get_by_role("button", name="Take photo").click()
    visitor.reads("No head found")
    assert table(visitor.download("Download CSV"))[0]["file"] == "camera.jpg"


def test_transfer(visitor, runs, tmp_path):
    visitor.open("Transfer", SMALL)
    visitor.reads("Click a point")
    person, cat, before = visitor.picture(PERSON.image.size), visitor.picture(CAT.image.size, 1), runs.count("dife-all")
    for point in (PERSON.points[0], PERSON.points[3], [450, 300]):
        person.click(point, times=2)
    expect(visitor.rows("points")).to_contain_text(["p0", "p1", "not in a head's box"])
    assert gaps(cat.drawn("p0", "p1"), CAT.points[[0, 3]]).max() < 0.06 * CAT.side

    visitor.press("Remove p2")
    person.drag(PERSON.points[3], PERSON.points[1])
    here, there = table(visitor.download("Download CSV"))
    assert (here["file"], there["file"], "p2_x" in here) == ("astronaut.jpg", "cat.jpg", False)
    assert gaps(points_in(here, "p0", "p1"), PERSON.points[:2]).max() < 2
    assert gaps(points_in(there, "p0", "p1"), CAT.points[:2]).max() < 0.05 * CAT.side
    for view in range(3):
        expect(visitor.tab.locator("figure img").nth(view)).to_have_js_property("naturalWidth", 512)
    assert runs.count("dife-all") == before == 1

    (cut := tmp_path / "cut.jpg").write_bytes(CAT.path.read_bytes()[:9000])
    visitor.upload("Second photo…", cut)
    visitor.reads("cut.jpg: ")
    expect(visitor.tab.locator(".target .point, figure")).to_have_count(0)
    expect(visitor.button("Download CSV")).to_be_disabled()
    visitor.press("Clear points")
    visitor.press("Swap photos")
    visitor.reads("cut.jpg: ")
    visitor.upload("First photo…", CAT.path)
    visitor.reads("Click a point")
    visitor.picture(CAT.image.size).click(CAT.points[1])
    assert gaps(visitor.picture(PERSON.image.size, 1).drawn("p0"), PERSON.points[1]) < 0.05 * PERSON.side


def test_many_files(visitor, runs, blank, monkeypatch, tmp_path):
    monkeypatch.setattr(shipped, "FAST", "headpose-human")  # which lends its angles
    turned = [PERSON.moved(8 * index, 1) for index in range(4)]
    frames = ((index / 2, image.crop((110, 0, 340, 230))) for index, (image, _, _) in enumerate(turned))
    write_video(clip := tmp_path / "clip.mp4", frames)
    (notes := tmp_path / "notes.jpg").write_text("not a photo")
    cats = [saved(CAT.image, tmp_path / name) for name in ("cat.jpg", "cat.png")]
    visitor.open("Many files", SMALL)
    expect(visitor.tab).to_contain_text("Up to 200 files of 100 MB each, with 60 seconds or 1,800 frames")
    visitor.upload("Add files", clip, *cats, saved(blank, tmp_path / "sky.png"), notes)
    visitor.reads("Found 6 heads in 7 pictures. 1 file had an error.")
    assert visitor.tab.locator(".strip b").all_inner_texts()[:2] == ["notes.jpg", "sky.png"]

    before, rows = list(runs), table(visitor.download("Download"))
    bundle = visitor.download("Download", "coco")
    assert (table(bundle), runs) == (rows, before)
    assert rows[-1]["status"].startswith("error: not an image")
    assert float(rows[3]["roll"]) - float(rows[0]["roll"]) == pytest.approx(24, abs=8)
    pictures = {Path(name).name for name in zipfile.ZipFile(bundle).namelist() if name.endswith(("jpg", "png"))}
    assert pictures == {"cat.jpg", "cat-2.png", "sky.png", *(f"clip-00000{index}.jpg" for index in range(4))}

    visitor.tile("clip.mp4").click()
    expect(visitor.tab.get_by_role("img", name="Angles over time").locator("path")).to_have_count(3)
    visitor.press("Play")
    expect(visitor.tab.locator("output")).not_to_contain_text("frame 0")
    visitor.tab.get_by_label("Frame").press("Home")
    visitor.tab.get_by_label("Frame").press("End")
    expect(visitor.tab.locator("output")).to_have_text("1.50 s · frame 3")
    assert gaps(visitor.picture((230, 230)).drawn(*FOUR), turned[3][2] - [110, 0]).max() < 0.05 * PERSON.side
    visitor.press("Send to Teach")
    expect(visitor.tile("clip-000003.jpg")).to_be_visible()
    visitor.open("Many files")
    visitor.press("Send doubtful photos")
    expect(visitor.tile("sky.png")).to_have_attribute("aria-current", "true")

    visitor.open("Many files")
    visitor.reads("Found 6 heads")
    visitor.connection(lost=True)
    visitor.choose("Self-training: cats")
    expect(visitor.button("Download")).to_be_disabled()
    expect(visitor.tab.locator(".point")).to_have_count(0)
    visitor.press("Clear all")
    visitor.connection()
    visitor.upload("Add files", CAT.path)
    visitor.reads("Found 1 head in 1 picture.")
    assert [(row["file"], "p0_x" in row) for row in table(visitor.download("Download", "csv"))] == [("cat.jpg", True)]


def add_names(visitor, names):
    visitor.tab.get_by_text("Edit the names").click()
    visitor.tab.get_by_label("New points").fill(names)
    visitor.press("Add")


@on_both_screens
def test_teach_edits_guesses_and_keeps_the_labels(visitor):
    visitor.open("Teach", SMALL)
    visitor.upload("Add photos", PERSON.path, CAT.path)
    picture, moved = visitor.picture(PERSON.image.size), np.array([190.0, 150])
    expect(visitor.rows("points")).to_contain_text(["the model"] * 4)
    (guess,) = picture.drawn("nose")
    assert gaps(guess, PERSON.points[2]) < 0.05 * PERSON.side

    picture.drag(guess, moved)
    visitor.tab.get_by_label("left_eye is hidden").check()
    expect(picture.mark("left_eye")).to_have_class(re.compile("unseen"))
    visitor.press("Undo")
    visitor.page.keyboard.press("Control+z")
    assert gaps(picture.drawn("nose"), guess) < 0.5
    visitor.press("Redo")
    visitor.press("Redo")
    picture.stage.press("0")
    picture.box([60, 250, 200, 400])
    visitor.press("Head 1")
    visitor.press("Remove head")
    visitor.tile("cat.jpg").click()
    visitor.press("Remove photo")
    add_names(visitor, "<i>chin")
    visitor.tab.get_by_label("Name of nose").fill("snout")
    visitor.press("Remove left_eye")
    visitor.tab.get_by_label("New points").fill("left_eye")
    visitor.press("Add")

    (row,) = table(visitor.download("All results"))
    assert (json.loads(row["own_points"]), row["left_eye_score"]) == (["left_eye", "snout"], "0.250")
    assert gaps(points_in(row, "snout"), moved) < 1
    assert gaps(points_in(row, "right_eye"), PERSON.points[0]) < 0.05 * PERSON.side

    labels = visitor.download("My labels", "cvat")
    visitor.press("Start over")
    visitor.upload("Load labels", labels)
    visitor.reads("1 photo, with your labels on 1 head.")
    expect(picture.mark("left_eye")).to_have_class(re.compile("unseen own"))
    assert gaps(picture.drawn("snout"), moved) < 1


def test_teach_fits_a_model_that_every_tab_can_use(visitor, hub, monkeypatch, tmp_path):
    def chin(points):
        return points[3] + 1.7 * (points[3] - points[2])

    def with_a_report(model, labelled, fit=inference._fit):
        doubt = Doubt(labelled[1][0], ("chin",), "may be misplaced")
        return fit(model, labelled)._replace(report=Report(2, True, {"chin": PointError(3, 0.02)}, (doubt,)))

    monkeypatch.setattr("zoo.fitting.tuning.MAX_STEPS", 3)
    monkeypatch.setattr(inference, "_fit", with_a_report)
    photos = {f"{degrees}.jpg": PERSON.moved(degrees, 0.9) for degrees in (0, 15, -15)}
    visitor.open("Teach", SMALL)
    add_names(visitor, "jaw")
    visitor.upload("Add photos", *(saved(image, tmp_path / name) for name, (image, _, _) in photos.items()))
    picture, chins = visitor.picture(photos["0.jpg"][0].size), [chin(points) for _, _, points in photos.values()]
    for place in chins[:2]:
        expect(visitor.tab.locator(".prompt")).to_have_text("Click jaw on the picture.")
        picture.click(place)
        visitor.press("Next photo")
    visitor.tab.get_by_label("Name of jaw").fill("chin")
    visitor.tab.get_by_label("Name of jaw").press("Enter")
    visitor.press("Fit and apply to all")
    visitor.reads("The guesses are your model's.")
    rows = table(visitor.download("All results"))
    assert [row["own_points"] for row in rows] == ['["chin"]', '["chin"]', "[]"]
    errors = gaps([points_in(row, "chin")[0] for row in rows], chins)
    assert (errors < [1, 1, 0.06 * PERSON.side]).all()
    archive = visitor.download("Download model")
    picture.drag(picture.drawn("chin")[0], chins[2] + 15)
    visitor.reads("Fit again")
    expect(visitor.button("Download model")).to_be_hidden()
    visitor.tab.get_by_text("How exact is it?").click()
    expect(visitor.rows("errors").locator("td")).to_have_text(["chin", "3.0", "2.0%"])
    visitor.press("15.jpg")
    expect(visitor.tile("15.jpg")).to_have_attribute("aria-current", "true")

    zoo.from_pretrained(archive).push_to_hub("vet/chins", private=False)
    visitor.open("Annotate", "Load your own model…")
    visitor.upload("Choose its zip", archive)
    expect(visitor.tab.get_by_label("Model").locator(":checked")).to_have_text("my-model.zip")
    visitor.press("Example: astronaut.jpg")
    assert gaps(visitor.picture(PERSON.image.size).drawn("chin"), chin(PERSON.points)) < 0.06 * PERSON.side
    visitor.open("Many files", "Load your own model…")
    for name, answer in (("vet/nothing", "vet/nothing: not a public zoo model"), ("vet/chins", "Gives chin.")):
        visitor.tab.get_by_label("Hub id").fill(name)
        visitor.press("Load")
        expect(visitor.tab).to_contain_text(answer)


@on_both_screens
def test_work_survives_a_slow_line_a_dropped_one_a_reload_and_a_restart(visitor, server):
    page, banner, names = visitor.page, visitor.page.get_by_role("alert").filter(has_text="No connection"), "abcde"
    clicks = np.array([[180, 70], [265, 75], [225, 110], [190, 160], [260, 165]])
    visitor.open("Teach", SMALL)
    add_names(visitor, ", ".join(names))
    visitor.upload("Add photos", PERSON.path)
    expect(visitor.tab.locator(".prompt")).to_contain_text("Click a")
    person, cat = visitor.picture(PERSON.image.size), visitor.picture(CAT.image.size, 1)
    visitor.connection(delay=600)
    visitor.upload("Add photos", PERSON.path, CAT.path)
    for index, place in enumerate(clicks):
        person.click(place, times=1 + index % 2)
    visitor.reads("2 photos, with your labels on 1 head.")

    visitor.open("Transfer", SMALL)
    person.click(PERSON.points[0])
    expect(cat.mark("p0")).to_be_visible()
    page.evaluate("window.untouched = true")
    visitor.connection(lost=True)
    person.click(PERSON.points[1])
    expect(banner).to_be_visible()
    visitor.connection()
    assert gaps(cat.drawn("p0", "p1"), CAT.points[:2]).max() < 0.05 * CAT.side

    server.stop()
    try:
        person.click(PERSON.points[3])
        expect(banner).to_be_visible()
    finally:
        server.start()
    expect(cat.mark("p2")).to_be_visible()
    expect(banner).to_be_hidden()
    assert page.evaluate("window.untouched")

    page.reload()
    assert gaps(cat.drawn("p0", "p1", "p2"), CAT.points[[0, 1, 3]]).max() < 0.06 * CAT.side
    visitor.open("Teach")
    (row,) = table(visitor.download("My labels", "yolo"))
    assert gaps(points_in(row, *names), clicks).max() < 1.5


@pytest.mark.parametrize("visitor", ["phone"], indirect=True)
def test_on_a_phone_results_are_in_view_and_nothing_is_covered_or_too_wide(visitor, tmp_path):
    long = saved(CAT.image, tmp_path / f"{'a-very-long-name-' * 5}.jpg")
    for tab, model, button, done in (
        ("Annotate", SMALL, "Choose a photo", "Found 1 head"),
        ("Many files", SMALL, "Add files", "Found 1 head"),
        ("Teach", SMALL, "Add photos", "1 photo"),
        ("Transfer", SMALL, "Second photo…", "Click a point"),
        ("Head pose", "Angles only: cats", "Choose a photo", "Found 1 head"),
    ):
        visitor.open(tab, model)
        visitor.upload(button, long)
        visitor.reads(done)
        visitor.page.evaluate("scrollTo(0, 0)")
        expect(visitor.tab.locator(".picture").last).to_be_in_viewport(ratio=1)
        assert visitor.page.evaluate("document.documentElement.scrollWidth") <= SCREENS["phone"]["width"]
        for tile in visitor.tab.locator(".strip button").all():
            thumbnail, caption = (tile.locator(part).bounding_box() for part in ("img", "b"))
            assert caption["y"] >= thumbnail["y"] + thumbnail["height"]

"""What a visitor does with the page, in the pixels of their photo."""

import csv
import zipfile

import numpy as np
from playwright.sync_api import expect

SMALL = "DIFE: many species"
PATIENCE = 120_000  # milliseconds, which only a failure uses up
MEASURE = """(stage, names) => {
  stage.scrollIntoView({ block: "nearest" });
  const photo = stage.querySelector(":is(img, video):not([hidden])").getBoundingClientRect();
  const marks = names.map((name) => stage.querySelector(`[data-name="${name}"] rect`).getBoundingClientRect());
  return [photo.width, [photo.x, photo.y], ...marks.map(({ x, y, width, height }) => [x + width / 2, y + height / 2])];
}"""
expect.set_options(timeout=PATIENCE)


class Picture:
    def __init__(self, visitor, element, size):
        self.visitor, self.element, self.size = visitor, element, np.array(size)
        self.stage = element.get_by_role("application")

    def frame(self, *names):
        """The photo's corner on the screen, the screen's pixels for one of its own, and the named points' middles."""
        for part in (self.stage.locator("> :is(img, video):visible"), *map(self.mark, names)):
            expect(part).to_have_count(1)
        width, corner, *middles = self.stage.evaluate(MEASURE, names)
        return np.array(corner), width / self.size[0], np.array(middles)

    def on_screen(self, points):
        corner, scale, _ = self.frame()
        return corner + (np.array(points) + 0.5) * scale

    def mark(self, name):
        return self.stage.locator(f'.point[data-name="{name}"]')

    def drawn(self, *names):
        """Where these points are drawn."""
        corner, scale, middles = self.frame(*names)
        return (middles - corner) / scale - 0.5

    def click(self, point, times=1):
        page, place = self.visitor.page, self.on_screen(point)
        for _ in range(times):
            (page.touchscreen.tap if self.visitor.phone else page.mouse.click)(*place)

    def drag(self, start, end):
        mouse, path = self.visitor.page.mouse, np.linspace(*self.on_screen([start, end]), 3)
        if self.visitor.phone:
            self.visitor.touch(path[:, None])
            return
        mouse.move(*path[0])
        mouse.down()
        mouse.move(*path[-1], steps=2)
        mouse.up()

    def box(self, box):
        self.element.get_by_role("button", name="Box a head").click()
        self.drag(box[:2], box[2:])


class Visitor:
    def __init__(self, page, phone, folder):
        self.page, self.phone, self.folder = page, phone, folder
        self.devtools = page.context.new_cdp_session(page)
        self.tab = page.get_by_role("tabpanel")
        self.status = self.tab.get_by_role("status").and_(page.locator(".status"))

    def open(self, tab, model=None):
        self.page.get_by_role("tab", name=tab).click()
        if model:
            self.choose(model)

    def choose(self, model):
        self.tab.locator(".chooser select").select_option(label=model)

    def button(self, name):
        return self.tab.get_by_role("button", name=name, exact=True)

    def press(self, name):
        self.button(name).click()

    def upload(self, button, *files):
        with self.page.expect_file_chooser() as chooser:
            self.press(button)
        chooser.value.set_files(files)

    def reads(self, text):
        """Wait until the tab has nothing left to do, and says this."""
        expect(self.status.and_(self.page.locator("[aria-busy=false]"))).to_contain_text(text)

    def picture(self, size, index=0):
        return Picture(self, self.tab.locator(".picture").nth(index), size)

    def rows(self, table):
        return self.tab.get_by_role("table", name=table).locator("tbody tr")

    def tile(self, name):
        return self.tab.get_by_role("group", name="Files").get_by_title(name, exact=True)

    def download(self, button, form=None):
        if form:
            self.tab.get_by_label("Format").select_option(form)
        with self.page.expect_download() as download:
            self.press(button)
        download.value.save_as(path := self.folder / "downloads" / download.value.suggested_filename)
        return path

    def touch(self, path):
        """`path` (steps, fingers, 2) on the screen."""
        for step, fingers in enumerate([*np.asarray(path, float).tolist(), []]):
            kind = "touchStart" if step == 0 else "touchMove" if fingers else "touchEnd"
            points = [{"x": x, "y": y, "id": finger} for finger, (x, y) in enumerate(fingers)]
            self.devtools.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})

    def connection(self, delay=0, lost=False):
        conditions = {"offline": lost, "latency": delay, "downloadThroughput": -1, "uploadThroughput": -1}
        self.devtools.send("Network.enable")
        self.devtools.send("Network.emulateNetworkConditions", conditions)


def table(path):
    """The rows of a downloaded CSV, or of the one in a bundle."""
    file = zipfile.Path(path, "landmarks.csv") if path.suffix == ".zip" else path
    return list(csv.DictReader(file.read_text(encoding="utf-8").splitlines()))


def points_in(row, *names):
    return np.array([[float(row[f"{name}_{axis}"]) for axis in "xy"] for name in names])

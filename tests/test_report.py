"""`zoo report`: what its page says and shows, for tables of every age and state."""

import base64
import io
import re
import shutil
from html import unescape
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import zoo
from tests.photos import CAT
from zoo.cli import main
from zoo.formats import table
from zoo.formats.records import Record, no_faces
from zoo.media.video import frames, frames_at, write_video
from zoo.report.charts import COLUMNS, histogram, over_time

NAMES = ["<i>nose</i>"]
STORED = Path(__file__).parent / "stored"


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def head(score, yaw=0):
    return zoo.Faces([[8, 8, 24, 24]], [[[12, 12]]], NAMES, [[score]], [[yaw, 0, 0]], kinds=["bird"])


def report(name="result.csv", records=None):
    if records is not None:
        table.write(records, NAMES, Path(name))
    assert main(["report", name]) == 0
    return Path(name).with_suffix(".html").read_text("utf-8")


def words(page):
    return " ".join(unescape(re.sub(r"<style>.*</style>|<[^>]*>", " ", page, flags=re.DOTALL)).split())


def greys(page, heading):
    """At the middle of each thumbnail in a section."""
    section = page.partition(f"<h2>{heading}</h2>")[2].partition("<h2>")[0]
    pictures = (Image.open(io.BytesIO(base64.b64decode(data))) for data in re.findall(r'base64,([^"]*)', section))
    return [picture.convert("L").getpixel((picture.width // 2, picture.height // 2)) for picture in pictures]


def test_it_counts_the_rows_and_shows_the_photos_that_matter():
    Path("day").mkdir()
    faces = {"sure.png": head(0.9), "unsure.png": head(0.4), "<b>worst&.png": head(0.1), "none.png": no_faces(NAMES)}
    for grey, name in enumerate(faces, 1):
        Image.new("L", (32, 32), 50 * grey).save(f"day/{name}")
    records = [*map(Record, faces, faces.values()), Record("gone.png", head(0.3))]
    page = report("day/result.csv", [*records, Record("<u>.png", no_faces(NAMES), error="<s>the file is empty")])
    assert "5 photos 1 photos without a head 20% 4 heads bird 4 3 doubtful heads 75% 1 unreadable" in words(page)
    assert greys(page, "Doubtful heads") == pytest.approx([150, 100], abs=3)
    assert greys(page, "Other heads, at random") + greys(page, "Photos without a head") == pytest.approx(
        [50, 200], abs=3
    )
    for text in ("file not found 0.30, bird gone.png", "<i>nose</i> 75% 25% 0%", "<u>.png : <s>the file is empty"):
        assert text in words(page)
    assert not re.search(r"<[ius]>|<b>worst|<script|(src|href)=\"(?!data:)", page)


def test_a_video_shows_its_worst_frames_its_gaps_and_each_track():
    write_video(Path("a.mp4"), ((index, Image.new("RGB", (32, 32), (8 * index,) * 3)) for index in range(30)))
    records = [Record("a.mp4", no_faces(NAMES), index, index) for index in range(30)]
    for index in (*range(10), *range(21, 30)):
        faces = head({2: 0.3, 3: 0.2, 25: 0.1}.get(index, 0.9), yaw=index)
        records[index] = records[index]._replace(faces=faces, tracks=(int(index > 20),))
    page = report(records=records[::-1])  # as a spreadsheet may sort them
    assert greys(page, "Doubtful heads") == pytest.approx([8 * 25, 8 * 3], abs=3)
    assert greys(page, "Video without a head") == pytest.approx([8 * 15], abs=3)
    for text in ("none in frames 10 to 20", "a.mp4 0:29 30 63% 1 2", "track 1 in 9 of the frames from 21 to 29"):
        assert text in words(page)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts"])
def test_a_frame_that_is_sought_is_the_one_that_was_annotated(name):
    import av

    with av.open(name, "w") as container:
        stream = container.add_stream("libx264", 3, {"g": "8", "bf": "2"}, width=32, height=32)
        for index in range(60):
            container.mux(stream.encode(av.VideoFrame.from_image(Image.new("RGB", (32, 32), (4 * index,) * 3))))
        container.mux(stream.encode())
    known = {frame.index: (frame.time, frame.image()) for frame in frames(name) if frame.index in (0, 21, 23, 59)}
    for times in ({index: time for index, (time, _) in known.items()}, dict.fromkeys(known, np.nan)):
        assert {frame.index: frame.image() for frame in frames_at(name, times)} == {
            index: image for index, (_, image) in known.items()
        }


def test_it_names_the_models_and_what_the_run_left_out():
    Path("photos").mkdir()
    shutil.copy(CAT.path, "photos")
    Path("photos/raw.cr2").touch()
    assert main(["annotate", "photos", "--model", "dife-all", "--pose", "headpose-cat", "--out", "result.csv"]) == 0
    page = words(report())
    for text in (f"zoo {zoo.__version__} --model dife-all", "--pose headpose-cat", "raw.cr2: camera RAW"):
        assert text in page
    assert "changed" not in page
    Path("result.csv").write_bytes(Path("result.csv").read_bytes().replace(b",ok,", b",OK,"))
    assert "The table has been changed since" in words(report())


def test_results_from_earlier_releases():
    shutil.copytree(STORED / "job-1-album", ".", dirs_exist_ok=True)
    plain, killed = report("plain.csv"), words(report("killed.csv"))
    assert "base64" in plain
    assert "the zoo that began this table did not note them" in words(plain)
    assert ("did not finish" in words(plain), "did not finish" in killed) == (False, True)


def test_it_replaces_only_its_own_unchanged_page(capsys):
    page = report(records=[Record("a.png", no_faces(NAMES), error="empty")])
    assert report() == page
    Path("result.html").write_text(edited := page.replace("<h1>", "<h1>My notes"), "utf-8")
    assert main(["report", "result.csv"]) == main(["report", "result.csv", "--out", "result.csv"]) == 1
    assert "not a report as zoo wrote it" in capsys.readouterr().err
    assert Path("result.html").read_text("utf-8") == edited


def test_an_hour_of_angles_is_a_short_line_that_keeps_its_spikes_and_gaps():
    shown = np.delete(np.arange(108_000), np.s_[50_000:60_000])
    angles = np.zeros((len(shown), 3))
    angles[777, 0] = 30
    chart = over_time("", "", shown, shown / 30, angles)
    heights = {float(y) for y in re.findall(r"\d+ ([\d.]+)", chart.paths[0])}
    assert (heights, chart.paths[0].count("M"), chart.across[-1]) == ({0, 50}, 2, "1:00:00")
    assert chart.paths[0].count("L") < 2 * COLUMNS


def test_a_histogram_shows_a_lone_outlier():
    chart = histogram("Yaw", np.array([*[0] * 9999, 500, np.nan]), -90, 90, "°")
    assert [float(tall) for tall in re.findall(r"v-([\d.]+)", chart.paths[0]) if float(tall)] == [100, 1.5]
    assert (chart.note.partition(";")[0], chart.up[0]) == ("median 0°", "9,999")

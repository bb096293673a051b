"""Every input is read, or named as left out; and the heads that are given, or asked for."""

import os
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tests.fakes import clip, contents, files_in, photo, rows, run, seen  # noqa: F401
from zoo.formats import table
from zoo.jobs.review import most_doubtful
from zoo.media.video import frames

pytestmark = pytest.mark.usefixtures("seen")


def left_out(capsys):
    return [line.removeprefix("Left out ") for line in capsys.readouterr().err.splitlines() if line.startswith("Left")]


class TestListing:
    def test_linked_folders_are_read_once_and_loops_end(self, capsys):
        photo("drive/x.png", 1), photo("album/real/y.png", 2), photo("private/z.png", 3)
        links = {"a": "real", "drive": "../drive", "same": "../drive", "real/loop": "..", "up": ".."}
        for name, target in links.items():
            Path("album", name).symlink_to(target)
        assert run("annotate album drive") == 0
        assert files_in() == [f"album/{name}.png" for name in ("b", "d", "drive/x", "f", "real/y")]
        assert left_out(capsys) == ["album/up: a link to a folder that holds album"]

    def test_the_rest_is_named_in_a_few_lines(self, capsys, monkeypatch):
        def scandir(path, real=os.scandir):  # permissions mean nothing to root
            if str(path).endswith("locked"):
                raise PermissionError(13, "Permission denied")
            return real(path)

        names = [f"{index:02}.{suffix}" for index in range(50) for suffix in ("CR2", "xmp")]
        for name in (*names, "scan.jxl", "._b.png", ".DS_Store", ".secret.png", "Thumbs.db"):
            Path("album", name).touch()
        photo("album/locked/a.png", 1), Path("album/usb").symlink_to("nowhere")
        monkeypatch.setattr(os, "scandir", scandir)
        assert run("annotate album") == 0
        assert [line.partition(", which")[0] for line in left_out(capsys)] == [
            "album/usb: the link leads nowhere",
            "album/locked: the folder cannot be read (Permission denied)",
            "album/.secret.png: hidden",
            "album/00.CR2, album/01.CR2, album/02.CR2 and 47 more: camera RAW",
            "album/scan.jxl: not a format that is read (.jxl)",
        ]

    def test_a_folder_of_raw_files_says_why_it_is_empty(self, capsys):
        Path("raw").mkdir(), Path("raw/a.nef").touch()
        assert run("annotate raw") == 1
        assert "raw/a.nef: camera RAW" in capsys.readouterr().err

    def test_drawings_are_not_inputs(self, capsys):
        Image.new("L", (32, 32)).save("album/only.bmp")
        assert run("annotate album --draw album/drawn") == run("annotate album") == 0
        assert (len(files_in()), left_out(capsys)) == (4, ["album/drawn: results are written there"])
        Path("scans").mkdir(), Path("album/only.bmp").rename("scans/only.bmp")
        assert [run("annotate scans --draw scans --out scans.csv") for _ in range(2)] == [0, 0]
        assert files_in("scans.csv") == ["scans/only.bmp"]


def test_every_frame_of_an_image_is_read_and_none_gets_an_invented_time():
    pages = [Image.new("L", (32, 32), 100 * (index % 2)) for index in range(120)]
    pages[0].save("album/a.png", save_all=True, append_images=pages[1:3], duration=200)
    pages[0].save("album/stack.tif", save_all=True, append_images=[*pages[1:-1], pages[-1].resize((64, 40))])
    assert run("annotate album/a.png album/stack.tif --smooth --draw drawn") == 0
    assert [row["time"] for row in rows()[::2]] == ["0.0000", "0.2000", "0.4000", *[""] * 120]
    raw, smooth = (list(table.read(Path(name)))[3:] for name in ("landmarks.csv", "landmarks.smoothed.csv"))
    assert {(record.tracks, record.time) for record in raw + smooth} == {((0, 1), None)}
    assert np.ptp([record.faces.points for record in smooth[10:-10]]) < 1
    assert [record.frame // 50 for record in most_doubtful(raw, 99)] == [0, 1, 2]
    assert sorted(contents("drawn")) == ["a.png.drawn.mp4", "stack.tif.drawn.mp4"]
    assert [frame.time for frame in frames("drawn/stack.tif.drawn.mp4")] == pytest.approx(np.arange(120) / 25)


class TestBoxes:
    def boxes(self, *lines):
        Path("boxes.csv").write_text("\n".join(["file,frame,x0,y0,x1,y1", *lines]))

    def test_only_what_the_table_lists_is_annotated(self, capsys):
        clip("album/c.mp4", 14)
        video = [f"album/c.mp4,{frame},{frame},2,{frame + 9},11" for frame in (*range(2, 13), 40)]
        self.boxes("album/b.png,,1,2,9,9", "album/d.png,,,,,", *video, f"{Path('album/b.png').resolve()},,3,2,8,8")
        assert run("annotate album --boxes boxes.csv") == 0
        assert [(row["file"][6:], row["frame"], row["x0"], row["track"], row["status"][:5]) for row in rows()] == [
            ("b.png", "", "1.00", "", "ok"),
            ("b.png", "", "3.00", "", "ok"),
            *(("c.mp4", str(frame), f"{frame}.00", "0", "ok") for frame in range(2, 13)),
            ("c.mp4", "", "", "", "error"),
            ("d.png", "", "", "", "no_fa"),
        ]
        assert left_out(capsys) == ["album/f.png: not listed in boxes.csv"]

    def test_a_corrected_box_redoes_its_photo_alone(self, request):
        assert run("annotate album --out boxes.csv") == run("annotate album --boxes boxes.csv") == 0
        assert rows() == rows("boxes.csv")
        Path("boxes.csv").write_text(Path("boxes.csv").read_text().replace("15.00", "12.00", 1))
        (shown := request.getfixturevalue("seen")).clear()
        assert (run("annotate album --boxes boxes.csv"), shown, rows()[0]["x1"]) == (0, ["album/b.png"], "12.00")
        assert run("annotate album") == run("annotate album --boxes landmarks.csv --overwrite") == 1

    def test_bad_tables_name_the_cause(self, capsys):
        for line, cause in (("album/b.png,,9,9,1,1", "no area"), ("album/d.png,,1,1,9,9", "lists none of the inputs")):
            self.boxes(line)
            assert run("annotate album/b.png --boxes boxes.csv") == 1
            assert cause in capsys.readouterr().err


def test_riders_stay_out_of_a_table_of_horses(capsys):
    clip("album/c.mp4")
    assert run("annotate album --only mammal") == 1
    assert "cannot tell" in capsys.readouterr().err
    assert run("annotate album --model kinds --only mammal bird --smooth") == 0
    for name in ("landmarks.csv", "landmarks.smoothed.csv"):
        assert {(row["kind"], row["face"], row["track"] or "0") for row in rows(name)} == {("mammal", "0", "0")}
    assert run("annotate album --model kinds --only bird --only mammal") == 0
    assert run("annotate album --model kinds") == run("annotate album --model kinds --only person") == 1


def test_a_job_goes_on_only_with_its_own_finder():
    assert run("annotate album --finder mine") == run("annotate album --finder mine") == 0
    assert run("annotate album") == run("annotate album --finder other") == 1

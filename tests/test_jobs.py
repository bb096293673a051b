"""`zoo annotate` on videos, in shards, and after a kill."""

import csv
import shutil
import subprocess
import sys
import time
import weakref
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest
from PIL import Image

import zoo
from tests.fakes import main
from tests.photos import CAT, PERSON, gaps
from zoo.detection.tracks import Tracker
from zoo.formats.reading import read_records
from zoo.formats.records import Record
from zoo.jobs.note import Note
from zoo.jobs.review import clear_sample, most_doubtful
from zoo.jobs.stream import annotate_files
from zoo.media.video import Frame, frames
from zoo.pipeline.smoothing import smoothed

TIMES = [0, 0.04, 0.08, 0.2, 0.24, 0.4]  # as a phone's, with dropped frames


def film(path, pictures, times=None, rotation=0, **options):
    with av.open(str(path), "w", options=options) as container:
        stream = container.add_stream("libx264", 25, options={"crf": "16"})
        stream.cctx.width, stream.cctx.height = pictures[0].size
        stream.set_display_rotation(rotation)
        for index, picture in enumerate(pictures):
            frame = av.VideoFrame.from_image(picture)
            frame.pts, frame.time_base = round(25 * times[index]) if times else index, Fraction(1, 25)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())


def walk(count):
    """A person who comes closer, and a cat that does not: the larger head changes."""
    pictures = []
    for index in range(count):
        picture, side = Image.new("RGB", (512, 256), "grey"), round(130 + 150 * index / count)
        picture.paste(PERSON.image.crop((100, 0, 350, 250)).resize((side, side)), (0, 0))
        picture.paste(CAT.image.resize((120, 80)), (340, 90))
        pictures.append(picture)
    return pictures


def table(path="landmarks.csv"):
    return list(csv.DictReader(Path(path).read_text("utf-8").splitlines()))


@pytest.fixture
def album(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("album/deep").mkdir(parents=True)
    for index in range(4):
        (PERSON, CAT)[index % 2].image.reduce(2).save(f"album/{index}.jpg")
    film("album/deep/walk.mp4", walk(40))
    Path("album/broken.mov").write_text("not a video")


def test_a_phones_video_is_upright_with_its_true_times(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    film("phone.mp4", [PERSON.image.crop((0, 0, 512, 300)).rotate(90, expand=True)] * 6, TIMES, rotation=-90)
    assert main(["annotate", "phone.mp4", "--draw", "drawn", "--format", "coco", "--out", "coco"]) == 0
    rows = table("coco.csv")
    assert [(int(row["frame"]), float(row["time"]), row["track"]) for row in rows] == [
        (*pair, "0") for pair in enumerate(TIMES)
    ]
    assert gaps([float(rows[5]["nose_x"]), float(rows[5]["nose_y"])], PERSON.anchors["nose"]) < 6
    drawn = list(frames("drawn/phone.mp4"))
    assert ([frame.time for frame in drawn], drawn[0].image().size) == (pytest.approx(TIMES), (512, 300))
    assert [Image.open(record.file).size for record in read_records(Path("coco"))] == [(512, 300)] * 6


@pytest.mark.usefixtures("album")
class TestAlbum:
    def test_heads_keep_their_ids_and_bad_files_their_rows(self, capsys):
        film("whole.mp4", walk(60), movflags="faststart")
        Path("album/cut.mp4").write_bytes(Path("whole.mp4").read_bytes()[: Path("whole.mp4").stat().st_size // 2])
        Path("album/list.mp4").write_text(f"ffconcat version 1.0\nfile {Path('whole.mp4').name}\n")
        assert main(["annotate", "album", "--smooth"]) == 0
        rows = table()
        video = [row for row in rows if row["file"].endswith("walk.mp4")]
        assert len(video) == 80
        assert len({(row["track"], float(row["x0"]) > 250) for row in video}) == 2
        assert len({row["track"] for row in video if row["face"] == "0"}) == 2
        cut = [row["status"][:5] for row in rows if row["file"].endswith("cut.mp4")]
        assert (set(cut[:-1]), cut[-1]) == ({"ok"}, "error")
        assert "unreadable: 3" in capsys.readouterr().err
        assert [row["status"] for row in table("landmarks.smoothed.csv")] == [row["status"] for row in rows]

    def test_a_killed_run_resumes_with_no_row_lost_or_doubled(self):
        film("album/deep/walk.mp4", walk(400))
        assert main(["annotate", "album", "--out", "whole.csv"]) == 0
        script = "import zoo.cli, zoo.jobs.journal; zoo.jobs.journal.SAVE_EVERY = 0.002; zoo.cli.main()"
        process = subprocess.Popen([sys.executable, "-c", script, "annotate", "album", "--model", "dife-all"])
        while process.poll() is None and Note(Path("landmarks.csv")).state.position.frame <= 40:
            time.sleep(0.01)
        process.kill()
        process.wait()
        with open("landmarks.csv", "a") as stream:
            stream.write("album/deep/walk.mp4,77,3.")
        assert 80 < len(table()) < 800
        assert main(["annotate", "album"]) == 0
        for ours, whole in zip(table(), table("whole.csv"), strict=True):
            assert [*ours.values()][:6] == [*whole.values()][:6]
            assert float(ours["nose_x"] or 0) == pytest.approx(float(whole["nose_x"] or 0), abs=0.5)

    def test_only_the_same_job_may_go_on(self, capsys):
        assert main(["annotate", "album/0.jpg"]) == main(["annotate", "album/0.jpg"]) == 0
        before = Path("landmarks.csv").read_bytes()
        assert main(["annotate", "album/1.jpg"]) == main(["annotate", "album/0.jpg", "--model", "dife-dog-cat"]) == 1
        Path("landmarks.csv").write_bytes(edited := before + b"a note\r\n")
        assert main(["annotate", "album/0.jpg"]) == 1
        assert Path("landmarks.csv").read_bytes() == edited
        assert capsys.readouterr().err.count("holds another result") == 2

    def test_overwrite_spares_a_folder_that_it_did_not_make(self):
        Path("thesis").mkdir()
        Path("thesis/draft.txt").write_text("mine")
        for out in ("thesis", "album"):
            assert main(["annotate", "album/0.jpg", "--format", "yolo", "--out", out, "--overwrite"]) == 1
        assert Path("thesis/draft.txt").read_text() == "mine"
        for _ in range(2):
            assert main(["annotate", "album", "--format", "pts", "--out", "album/pts", "--overwrite"]) == 0
            assert len({row["file"] for row in table("album/pts.csv")}) == 6

    def test_shards_merge_into_the_table_of_one_process(self, monkeypatch, capsys):
        assert main(["annotate", "album", "--out", "whole.csv"]) == 0
        assert main(["annotate", "album", "--shard", "0/3"]) == main(["annotate", "album", "--shard", "2/3"]) == 0
        assert main(["merge", "landmarks.csv"]) == main(["annotate", "album", "--shard", "3/3"]) == 1
        assert "part-1-of-3.csv is missing" in capsys.readouterr().err
        monkeypatch.setenv("RANK", "1")
        monkeypatch.setenv("WORLD_SIZE", "3")
        assert main(["annotate", "album"]) == main(["merge", "landmarks.csv"]) == 0
        assert [[*row.values()][:6] for row in table()] == [[*row.values()][:6] for row in table("whole.csv")]

    def test_a_shard_may_have_nothing_to_do(self):
        assert [main(["annotate", "album/0.jpg", "--shard", f"{number}/2"]) for number in (0, 1)] == [0, 0]
        assert main(["merge", "landmarks.csv"]) == 0
        assert len(table()) == 1

    def test_a_videos_rows_can_be_corrected_and_fitted(self):
        assert (
            main(["annotate", "album/deep"])
            == main(["convert", "landmarks.csv", "--doubtful", "1", "--out", "few.csv"])
            == 0
        )
        row, other = table("few.csv")  # both heads of one frame
        assert row["frame"] == other["frame"]
        shutil.move("few.csv", "album/few.csv")
        fitted = zoo.from_pretrained("dife-all").fit("album/few.csv").annotate(walk(40)[int(row["frame"])])
        assert gaps(fitted.points[:, 2], [float(row["nose_x"]), float(row["nose_y"])]).min() < 3

    def test_few_frames_are_in_memory_at_once(self, model, monkeypatch):
        alive, convert = [], Frame.image
        monkeypatch.setattr(
            Frame, "image", lambda frame: (image := convert(frame), alive.append(weakref.ref(image)))[0]
        )
        held = [sum(image() is not None for image in alive) for _ in annotate_files(["album/deep/walk.mp4"], model)]
        assert len(alive) == 40
        assert max(held) < 10


def test_heads_that_cross_or_hide_keep_their_ids():
    tracker, seen = Tracker(), []
    for step in range(40):
        boxes = np.array([[x, 0, x + 60, 60] for x in (10 * step, 400 - 10 * step)], float)
        order = [0] if 18 < step < 23 else [[0, 1], [1, 0]][step % 2]
        tracker = Tracker.model_validate_json(tracker.model_dump_json())
        seen += zip(order, tracker.follow(boxes[order], step / 25), strict=True)
    assert set(seen) == {(0, 0), (1, 1)}
    assert tracker.follow(boxes[:1], 10) == (2,)


def test_smoothing_removes_jitter_without_lag_and_across_the_wrap_of_angles():
    rng, path = np.random.default_rng(0), np.arange(60)[:, None] * [3.0, 1]
    records = [
        Record(
            "v.mp4",
            zoo.Faces([[0, 0, 9, 9]], [[point + rng.normal(0, 1, 2)]], ["a"], angles=[[0, 0, (-1) ** index * 178]]),
            index,
            index / 30,
            (0,),
        )
        for index, point in enumerate(path)
    ]
    raw, smooth = (
        np.array([record.faces.points[0, 0] for record in group]) for group in (records, smoothed(records, 0.08))
    )
    assert gaps(smooth, path).mean() < gaps(raw, path).mean() / 2
    assert all(abs(record.faces.angles[0, 2]) > 177 for record in smoothed(records, 0.08))


def test_the_doubtful_faces_are_the_worst_and_not_one_moments_frames():
    def record(file, score, frame=None):
        faces = zoo.Faces([[0, 0, 9, 9]] * 2, np.ones((2, 1, 2)), ["a"], [[0.95], [score]])
        return Record(file, faces) if frame is None else Record(file, faces, frame, frame / 25, (0, 1))

    records = [
        record("a.jpg", 0.4),
        record("b.jpg", 0.9),
        *(record("v.mp4", 0.1 + abs(frame - 7) / 99, frame) for frame in range(20)),
    ]
    assert [(item.file, item.frame, item.faces.scores.tolist()) for item in most_doubtful(records, 2)] == [
        ("a.jpg", None, [[0.95], [0.4]]),
        ("v.mp4", 7, [[0.95], [0.1]]),
    ]


def test_a_sample_is_spread_out_and_passes_over_small_and_unsure_heads():
    faces = zoo.Faces(
        [[0, 0, 200, 200], [0, 0, 20, 20], [0, 0, 99, 99]], np.ones((3, 1, 2)), ["a"], box_scores=[0.4, 0.9, 0.9]
    )
    chosen = clear_sample([Record(str(index), faces[index % 3]) for index in range(100)], 10)
    assert [record.faces.boxes.tolist() for record in chosen] == [[[0, 0, 99, 99]]] * 10
    assert np.ptp([int(record.file) for record in chosen]) > 50

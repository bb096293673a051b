"""Repeating a command brings its result up to date, and does only what that takes."""

import os
import random
import shutil
from pathlib import Path

import pytest

from tests.fakes import clip, contents, files_in, photo, rows, run, run_killed, seen  # noqa: F401
from zoo.errors import InputError
from zoo.jobs.note import Note
from zoo.media import video

pytestmark = pytest.mark.usefixtures("seen")
STORED = Path(__file__).parent / "stored"


@pytest.fixture
def again(request):
    """Runs a command, and gives what the model was shown."""
    shown = request.getfixturevalue("seen")

    def again(command="annotate album"):
        shown.clear()
        assert run(command) == 0
        return list(shown)

    return again


def is_fresh(table="landmarks.csv"):
    assert run("annotate album --out fresh.csv --overwrite") == 0
    return Path(table).read_bytes() == Path("fresh.csv").read_bytes()


def test_a_new_photo_adds_its_rows_and_its_copies(again):
    command = "annotate album --smooth --draw drawn --format yolo --out yolo"
    again(command)
    drawn = os.stat("drawn/b.png").st_ino
    photo("album/c.png", 200)
    assert (again(command), again(command)) == (["album/c.png"], [])
    assert is_fresh("yolo.csv")
    assert files_in("yolo.smoothed.csv") == files_in("yolo.csv")
    assert sorted(contents("drawn")) == sorted(contents("yolo/train/images")) == sorted(contents("album"))
    assert os.stat("drawn/b.png").st_ino == drawn


def test_a_photo_changed_at_the_same_size_and_date_is_done_again(again):
    again("annotate album --draw drawn")
    status, drawn = os.stat("album/d.png"), contents("drawn")
    photo("album/d.png", 250)
    os.utime("album/d.png", ns=(status.st_atime_ns, status.st_mtime_ns))
    assert os.path.getsize("album/d.png") == status.st_size
    assert again("annotate album --draw drawn") == ["album/d.png"]
    assert [name for name, content in contents("drawn").items() if content != drawn[name]] == ["d.png"]
    assert is_fresh()


def test_a_copied_project_and_new_options_cost_no_work(again, monkeypatch):
    again()
    shutil.copytree(".", copy := f"{Path.cwd()}-copy", copy_function=shutil.copyfile)
    monkeypatch.chdir(copy)
    assert again("annotate album --draw drawn --smooth --format pts --out landmarks") == []
    assert len(contents("drawn")) == 3


def test_a_deleted_photo_loses_its_rows_and_its_drawing(again, capsys):
    again("annotate album --draw drawn")
    Path("album/d.png").unlink()
    assert again("annotate album --draw drawn") == []
    assert "taken out: 1" in capsys.readouterr().err
    assert (files_in(), sorted(contents("drawn"))) == (["album/b.png", "album/f.png"], ["b.png", "f.png"])


def test_other_inputs_are_another_result(again):
    again("annotate album/b.png")
    assert again("annotate album/b.png album/d.png") == ["album/d.png"]
    assert run("annotate album/d.png") == 1
    again()
    shutil.rmtree("album"), photo("album/next-day.png", 1)
    assert (run("annotate album"), len(files_in())) == (1, 3)


def test_rows_that_failed_while_a_drive_was_unplugged_are_retried(again, capsys):
    photo("drive/a.png", 1), photo("drive/day/x.png", 2), clip("drive/c.mp4")
    for name in ("a.png", "c.mp4"):
        Path("album", name).symlink_to(f"../drive/{name}")
    Path("drive").rename("unplugged")
    again()
    assert [row["status"][:5] for row in rows()].count("error") == 2
    Path("unplugged").rename("drive")
    assert again() == ["album/a.png", *["frame"] * 6]
    assert is_fresh()

    whole = rows()
    Path("drive").rename("unplugged")
    assert (again(), rows()) == ([], whole)
    Path("album/day").symlink_to("../drive/day"), Path("unplugged").rename("drive")
    again()
    Path("drive").rename("unplugged")
    assert (run("annotate album"), len(files_in())) == (1, 6)
    assert "cannot be reached now" in capsys.readouterr().err


def test_a_video_that_broke_off_is_done_again_only_if_it_now_goes_further(again, monkeypatch):
    def broken(path):
        yield from list(video.frames(path))[:2]
        raise InputError(f"{path}: Input/output error")

    clip("album/c.mp4")
    with monkeypatch.context() as patch:
        patch.setattr("zoo.jobs.stream.frames", broken), patch.setattr("zoo.jobs.changes.frames", broken)
        assert (again().count("frame"), again()) == (2, [])
    assert again() == ["frame"] * 6
    assert is_fresh()


def test_a_begun_video_goes_on_though_a_photo_came_before_it(again):
    clip("album/c.mp4")
    assert run_killed("annotate album", after=3, to=".job")
    photo("album/a.png", 3)
    assert again() == [*["frame"] * 4, "album/a.png", "album/d.png", "album/f.png"]
    assert is_fresh()


def test_shards_do_only_what_is_new_and_merge_again(again):
    commands = [f"annotate album --smooth --draw drawn --shard {number}/2" for number in (0, 1)]
    assert [len(again(command)) for command in [*commands, "merge landmarks.csv"]] == [2, 1, 0]
    photo("album/a.png", 3), clip("album/c.mp4")
    assert again(commands[0]) == ["frame"] * 6
    assert run("merge landmarks.csv") == 1
    assert again(commands[1]) == ["album/a.png"]
    assert run("merge landmarks.csv") == run("annotate album --smooth --out whole.csv") == 0
    assert (rows(), rows("landmarks.smoothed.csv")) == (rows("whole.csv"), rows("whole.smoothed.csv"))
    assert again() == []


@pytest.mark.parametrize("seed", range(3))
def test_after_any_changes_the_table_is_that_of_a_fresh_run(seed, again):
    rng = random.Random(seed)
    names = ["a.png", "=c.png", "d.png", "day/b.png", 'day/"x",\ny.png', os.fsdecode(b"\xe9.png"), "z.png"]
    for _ in range(12):
        path = Path("album", rng.choice(names))
        photo(path, rng.randrange(256))
        rng.choice([path.unlink, lambda path=path: path.write_text("broken"), path.stat, path.stat])()
        if rng.random() < 0.3:
            run_killed("annotate album", rng.randrange(14))
        else:
            again()
            assert is_fresh()


def test_a_note_is_added_to_and_not_written_again_for_each_photo(again, monkeypatch):
    monkeypatch.setattr("zoo.jobs.journal.SAVE_EVERY", 0)
    for index in range(60):
        photo(f"album/{index:02}.png", index)
    sizes, log = [], Note.log
    monkeypatch.setattr(Note, "log", lambda note, files: (log(note, files), sizes.append(note.path.stat().st_size)))
    again()
    assert 0 < sizes[-2] - sizes[-3] < 1.2 * (sizes[2] - sizes[1])


def test_a_newer_note_is_refused(capsys):
    Path(".landmarks.csv.job").write_text('{"format_version":3}\n')
    assert run("annotate album --overwrite") == 1
    assert "a newer zoo" in capsys.readouterr().err


class TestFormat1:
    """What 0.3.0 wrote with the fake model, for an album of b.png, c.mp4, d.png and e.gif."""

    @pytest.fixture(autouse=True)
    def stored(self, again):
        shutil.rmtree("album")
        shutil.copytree(STORED / "job-1-album", ".", dirs_exist_ok=True)
        for path in Path().rglob("*"):
            os.utime(path, (1e9, 1e9))

    def test_a_killed_job_goes_on_within_its_video(self, again):
        clip("album/a.ts"), photo("more/a.png", 1), Path("album/more").symlink_to("../more")  # which it did not list
        assert again("annotate album --out killed.csv").count("frame") == 3 + 6 + 2
        assert is_fresh("killed.csv")

    def test_a_finished_job_gains_new_photos_and_the_frames_that_it_missed(self, again):
        photo("album/a.png", 1), photo("album/d.png", 77)
        assert again("annotate album --out plain.csv") == ["album/a.png", "album/d.png", "frame", "frame"]
        assert is_fresh("plain.csv")

    def test_its_copies_count_as_made_but_are_never_replaced(self, again):
        command, before = "annotate album/b.png album/c.mp4 --out drawn.csv --smooth --draw drawn", contents()
        assert again(command) == []
        assert (run(f"{command} --overwrite"), contents()) == (1, before)

    def test_another_model_is_refused_without_leave(self, again):
        assert run("annotate album --out plain.csv --model other") == 1
        assert len(again("annotate album --out plain.csv --model other --overwrite")) == 10

    def test_its_parts_merge_and_go_on(self, again):
        assert (run("merge all.csv"), rows("all.csv")) == (0, rows("plain.csv"))
        assert [again(f"annotate album --out all.csv --shard {number}/2") for number in (0, 1)] == [[], ["frame"] * 2]
        assert run("merge all.csv --overwrite") == 0
        assert is_fresh("all.csv")

"""zoo replaces or deletes only files that it wrote, and that nobody has changed since."""

import os
import random
import shutil
import signal
from contextlib import suppress
from itertools import count
from pathlib import Path

import pytest

from tests.fakes import clip, contents, files_in, photo, rows, run, run_killed, seen  # noqa: F401
from zoo.files import scratch
from zoo.formats import writing

pytestmark = pytest.mark.usefixtures("seen")


def write(path, text="mine"):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)


def refused(command):
    before = contents()
    return run(command) == 1 and contents() == before


def test_a_folder_of_somebodys_own_is_no_place_for_an_export(capsys):
    write("results/thesis.docx")
    assert run("annotate album --out results.csv") == 0
    assert refused("annotate album --format coco --out results")
    assert refused("annotate album --format coco --out results --overwrite")
    assert capsys.readouterr().err.count("such as thesis.docx") == 2


def test_a_project_keeps_its_models_and_its_corrections(capsys):
    command = "annotate album --format deeplabcut --out project"
    assert run(command) == 0
    write("project/dlc-models/snapshot.pt"), write("project/videos/a.mp4")
    Path("album/b.png").rename("album/a.png")
    assert run(f"{command} --overwrite") == 0
    assert contents("project/dlc-models") | contents("project/videos") == {"snapshot.pt": b"mine", "a.mp4": b"mine"}
    assert sorted(path.name for path in Path("project").rglob("*.png")) == ["a.png", "d.png", "f.png"]

    write("project/labeled-data/frames/CollectedData_zoo.csv", "corrected")
    project = contents("project")
    assert refused(f"{command} --overwrite")
    assert "CollectedData_zoo.csv has been changed" in capsys.readouterr().err
    assert run(command) == 0
    photo("album/new.png", 9)
    assert (run(command), contents("project"), len(files_in("project.csv"))) == (1, project, 4)


def test_a_drawing_never_takes_an_originals_place():
    photo("album/best/b.png", 7)
    assert refused("annotate album --draw album/best --overwrite")
    assert run("annotate album/d.png --draw drawn") == 0
    assert refused("annotate drawn --draw drawn --overwrite")


def test_an_original_does_not_pass_for_its_copy_through_a_link():
    assert run("annotate album --format cvat --out task") == 0
    shutil.copytree("album", "originals")
    shutil.rmtree("task/images")
    Path("task/images").symlink_to("../originals")
    assert refused("annotate album/b.png --format cvat --out task --overwrite")


@pytest.mark.parametrize("name", ["landmarks.csv", "landmarks.smoothed.csv", "drawn/b.png"])
def test_an_edit_that_keeps_the_size_and_the_date_is_an_edit(name):
    assert run("annotate album --smooth --draw drawn") == 0
    status = os.stat(name)
    Path(name).write_bytes(Path(name).read_bytes()[:-3] + b"9\r\n")
    os.utime(name, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert refused("annotate album --smooth --draw drawn --overwrite")


def test_another_days_export_needs_leave_even_when_its_table_is_gone():
    assert run("annotate album/b.png --out labels.json") == 0
    Path("labels.json.csv").unlink()
    assert refused("annotate album/d.png --out labels.json")
    assert run("annotate album/d.png --out labels.json --overwrite") == 0
    assert list(contents("labels.images")) == ["d.png"]


def test_a_killed_table_loses_a_torn_row_and_not_a_persons_line():
    clip("album/c.mp4")
    assert run_killed("annotate album", after=3, to=".job")
    killed = Path("landmarks.csv").read_bytes()
    assert files_in() == ["album/b.png", "album/c.mp4"]
    for line in (b"check the goat", b"album/c.mp4,is the wrong goat\r\n"):
        Path("landmarks.csv").write_bytes(killed + line)
        assert refused("annotate album")
    Path("landmarks.csv").write_bytes(killed + b"album/c.mp4,5,0.")
    assert run("annotate album") == run("annotate album --out whole.csv") == 0
    assert rows() == rows("whole.csv")


@pytest.mark.parametrize("suffix", [".csv", ".smoothed.csv"])
@pytest.mark.parametrize("cut", [lambda text: text[:-4], lambda text: text[: text.rindex(b"album")], lambda _: b""])
def test_a_cut_off_part_is_not_merged(suffix, cut, capsys):
    assert run("annotate album --smooth --shard 0/2") == run("annotate album --smooth --shard 1/2") == 0
    part = Path(f"landmarks.part-0-of-2{suffix}")
    part.write_bytes(cut(part.read_bytes()))
    assert refused("merge landmarks.csv")
    assert f"{part} is cut off" in capsys.readouterr().err


def test_a_file_that_appears_during_a_conversion_stays(monkeypatch):
    assert run("annotate album") == 0
    gather = writing.gather
    monkeypatch.setattr(writing, "gather", lambda *given: (write("new.images/b.png"), gather(*given))[1])
    assert run("convert landmarks.csv --out new.json") == 1
    assert Path("new.images/b.png").read_text() == "mine"


class TestDrafts:
    def test_a_killed_exports_copies_go_at_the_next_one(self):
        assert run("annotate album") == 0
        assert run_killed("convert landmarks.csv --format yolo --out first", after=2)
        assert list(Path().glob(".*/**/*.png"))
        assert run("convert landmarks.csv --out second.json") == 0
        assert not list(Path().glob(".*/"))

    def test_those_of_a_living_process_stay(self):
        with scratch(Path()) as first, scratch(Path()):
            assert first.is_dir()

    def test_kill_removes_them_at_once(self, monkeypatch):
        gather = writing.gather
        monkeypatch.setattr(writing, "gather", lambda *given: (gather(*given), signal.raise_signal(signal.SIGTERM)))
        assert run("annotate album --format coco") == 130
        assert not list(Path().glob(".*/"))


def test_an_update_that_is_killed_at_any_moment_ends_as_one_that_is_not(monkeypatch):
    command = "annotate album --out out/o.json --draw out/drawn"
    assert run(command) == 0
    shutil.copytree("out", "before")
    clip("album/c.mp4", 2), photo("album/d.png", 99), Path("album/f.png").unlink()
    shutil.rmtree("out")
    assert run(command) == 0
    expected = contents("out")
    for moment in count():
        shutil.rmtree("out"), shutil.copytree("before", "out")
        if not run_killed(command, moment):
            break
        assert run(command) == 0, moment
        assert contents("out") == expected, moment
    assert moment > 30


PLACES = ["results", "album/best", "album", "drawn", "results/drawn", "link"]
TABLES = ["results.csv", "results.smoothed.csv", "album/best.csv"]
NAMES = ["b.png", "d.png", "names.txt", "data.yaml", "images/b.png", "thesis.docx"]


def any_command(rng):
    form = rng.choice(["coco", "cvat", "yolo", "pts"])
    out = rng.choice(
        [*TABLES, TABLES[0], "results.json", "results.xml", *[f"{rng.choice(PLACES)} --format {form}"] * 3]
    )
    options = [f"--draw {rng.choice(PLACES)}", "--smooth", "--overwrite", "--overwrite", "--model other"]
    inputs = rng.choice(["album", "album", "album", "album/b.png", *PLACES])
    annotate = " ".join([f"annotate {inputs} --out {out}", *(option for option in options if rng.random() < 0.35)])
    shards = [f"annotate album --out results.csv --smooth --overwrite --shard {number}/2" for number in (0, 1)]
    others = [f"convert {rng.choice(TABLES)} --out {out}"], [*shards, "merge results.csv --overwrite"]
    return rng.choice([[annotate]] * 6 + [*others])


@pytest.mark.parametrize("seed", range(8))
def test_no_sequence_of_commands_changes_a_file_that_is_not_zoos(seed):
    rng, theirs, commands, replaced = random.Random(seed), contents(), [], 0
    Path("link").symlink_to("album")
    for _ in range(50):
        visible = sorted(name for name in contents() if not any(part[0] == "." for part in name.split("/")))
        act, name = rng.random(), rng.choice(visible)
        with suppress(OSError):  # as when a file has the folder's name
            if act < 0.1:
                Path(name).write_bytes(Path(name).read_bytes() + b"corrected\n")
            elif act < 0.2:
                name = rng.choice(
                    [f"{rng.choice(PLACES[:-1])}/{rng.choice(NAMES)}", rng.choice(TABLES), "results.json"]
                )
                write(name, f"mine {rng.random()}")
            elif act < 0.35:
                photo(name := f"album/{rng.choice(['', 'best/'])}{rng.choice('abcd')}.png", rng.randrange(256))
            elif act < 0.45 and len(visible) > 3:
                Path(name).unlink(), theirs.pop(name, None)
            if act < 0.35:
                theirs[name] = Path(name).read_bytes()
        commands = commands if commands and rng.random() < 0.5 else any_command(rng)
        for command in commands:
            before = contents()
            run_killed(command, rng.randrange(30)) if rng.random() < 0.1 else run(command)
            after = contents()
            assert {name: after.get(name) for name in theirs} == theirs, command
            replaced += any(after.get(name) != content for name, content in before.items())
    assert replaced  # refusing everything would pass the rest

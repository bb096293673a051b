"""Heads through a video: key frames, following, cuts, tracks, and going on after a stop."""

from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import zoo
from tests.fakes import FakeModel, main, rows, run, run_killed, seen  # noqa: F401
from tests.photos import CAT, PERSON, gaps
from zoo.detection.following import Follower
from zoo.detection.sightings import Sighting
from zoo.detection.spotter import Candidate, Spotter
from zoo.detection.tiles import PYRAMID
from zoo.detection.tracks import Tracker
from zoo.geometry.boxes import boxes_at, centres
from zoo.jobs.stream import Position, annotate_files
from zoo.media.scenes import shots
from zoo.media.video import frames, write_video
from zoo.pipeline.video import Following

SIZE, SIDE, RED, BLUE = (320, 240), 40, 0, 2
MARKS = np.array([[-9.0, -8], [9, -8], [0, 9]])


WORK = Counter()


def blotches(seed, size, grain):
    values = np.random.default_rng(seed).integers(40, 140, (size[1] // grain, size[0] // grain), "u1")
    return Image.fromarray(values).resize(size, Image.Resampling.BICUBIC).convert("RGB")


def scene(*heads, room=0):
    """Grey, with a blotchy square for each head: its colour, its corner, and the seed of its blotches."""
    picture = blotches(room, SIZE, 40)
    for colour, x, y, *seed in heads:
        tinted = np.asarray(blotches([colour, *seed], (SIDE, SIDE), 8)) + 110 * np.eye(3, dtype="u1")[colour]
        picture.paste(Image.fromarray(tinted), (x, y))
    return picture


def squares(image):
    pixels = np.asarray(image, int)
    places = [np.argwhere(pixels[..., colour] - pixels[..., 1] > 55) for colour in (RED, BLUE)]
    return [boxes_at(some.mean(0)[::-1], np.array(SIDE)) for some in places if len(some) > 0.9 * SIDE**2]


class SquareSpotter(Spotter):
    """Like a network, it errs a little by where it looks, so a result shows which view it came from."""

    def candidates(self, image):
        WORK["searches"] += 1
        return [Candidate(box) for box in squares(image)]

    def look(self, image, window):
        WORK["looks"] += 1
        near = [box for box in squares(image) if gaps(centres(box), window[:2]) < SIDE / 2]
        box = near[0] if near else boxes_at(np.array(window[:2]), np.array(SIDE))
        points = 0.95 * centres(box) + 0.05 * np.array(window[:2]) + MARKS
        return Sighting(window, box, 0, 0.9 * len(near), points, np.ones(3), np.ones(3), np.ones(1), np.zeros(0))


class SquareModel(FakeModel):
    names = ("right_eye", "left_eye", "nose")

    @property
    def following(self):
        def to_faces(heads, size):
            boxes, points, scores = ([getattr(head, field) for head in heads] for field in ("box", "points", "score"))
            return zoo.Faces(boxes, points, self.names, box_scores=scores)

        return Following(Follower(SquareSpotter(None, None, SIDE, 0.5)), to_faces)


def film(pictures, path="clip.mp4"):
    write_video(Path(path), ((index / 25, picture) for index, picture in enumerate(pictures)))
    return path


def followed(pictures):
    WORK.clear()
    return list(annotate_files([film(pictures)], SquareModel("squares", [])))


def busy():
    """One head walks, another edges in, and after a cut a third stands where the first was."""
    first = [scene((RED, 20 + 2 * step, 50), (BLUE, 308 - 2 * step, 150)) for step in range(30)]
    return first + [scene((RED, 80, 50, step // 3), room=1) for step in range(8)]


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_head_that_only_moves_is_seldom_read():
    records = followed(scene((RED, 20 + 3 * step, 50 + step)) for step in range(40))
    truth = np.arange(40)[:, None] * [3, 1] + [20, 50] + (SIDE - 1) / 2 + MARKS[2]
    assert gaps(np.array([record.faces["nose"][0] for record in records]), truth).max() < 1
    assert WORK["searches"] == 4
    assert WORK["looks"] < 8
    assert {record.tracks for record in records} == {(0,)}


def test_a_head_that_changes_is_read_again_at_once():
    followed(scene((RED, 20, 50, step // 4)) for step in range(12))
    assert WORK["looks"] == 4  # the first frame, two changes, and the last frame


def test_a_head_is_there_from_the_frame_where_it_came_in_until_it_leaves():
    pictures = [scene((BLUE, 312 - 6 * min(step, 30 - step), 100)) for step in range(31)]
    there = [len(squares(picture)) for picture in pictures]
    assert there.index(1) == 5
    assert [len(record.faces) for record in followed(pictures)] == there
    assert WORK["searches"] < 6


def test_a_head_in_one_picture_of_a_time_lapse_is_found():
    records = followed(scene(*[(RED, 20 * step, 50)] * (step in (4, 7))) for step in range(12))
    assert [record.frame for record in records if record.faces] == [4, 7]


def test_a_head_keeps_the_finders_score_however_often_it_is_read(monkeypatch):
    monkeypatch.setattr(SquareSpotter, "candidates", lambda _, image: [Candidate(squares(image)[0], 0, 0.4)])
    scores = [record.faces.box_scores[0] for record in followed(scene((RED, 20, 50, step)) for step in range(6))]
    assert scores == [scores[0]] * 6
    assert scores[0] < 0.9


def test_a_sure_head_that_a_pyramid_finds_at_two_sizes_is_read_once():
    spotter = SquareSpotter(None, None, SIDE, 0.5, tiling=PYRAMID, small_reader=True)
    image = scene((RED, 20, 50), (BLUE, 200, 100))
    red, blue = squares(image)
    around = [
        boxes_at(centres(box) + shift, np.array(size * SIDE)) for box, shift, size in ((red, 0, 1.4), (blue, 30, 3))
    ]
    WORK.clear()
    # The blue head lies within a better candidate, which turns out to be none.
    found = spotter.examine(image, [Candidate(box) for box in (red, *around, blue)])
    assert (len(found), WORK["looks"]) == (2, 3)


def test_a_cut_ends_every_track():
    tracks = [sorted(record.tracks) for record in followed(busy())]
    assert (tracks[0], tracks[29], tracks[30:]) == ([0], [0, 1], [[2]] * 8)


def test_neither_a_pan_nor_a_change_of_exposure_is_a_cut():
    wide = blotches(0, (1200, 240), 40)
    pan = [wide.crop((12 * step, 0, 12 * step + 320, 240)) for step in range(10)]
    pictures = [*pan, pan[-1].point(lambda value: value * 0.6), scene(room=1), scene(room=1)]
    assert [shot.frame.index for shot in shots(frames(film(pictures))) if shot.cut] == [11]


def test_a_stream_goes_on_from_any_frame_with_the_same_results():
    files, model, position, stops, whole = [film(busy())], SquareModel("squares", []), Position(), [], []
    for record in annotate_files(files, model, position=position):
        whole.append((record.frame, record.tracks, record.faces.points.tolist()))
        stops.append(position.model_dump_json())
    for last in (0, 7, 12, 13, 20, 29, 30, 33, 37):
        rest = annotate_files(files, model, position=Position.model_validate_json(stops[last]))
        assert [(record.frame, record.tracks, record.faces.points.tolist()) for record in rest] == whole[last + 1 :]


def test_a_killed_command_ends_with_the_same_table(seen, monkeypatch, capsys):  # noqa: F811
    monkeypatch.setattr("zoo.cli.annotate.from_pretrained", lambda name, **_: SquareModel(name, seen))
    film(busy())
    assert run("annotate clip.mp4 --out whole.csv") == 0
    assert run_killed("annotate clip.mp4", 22, ".job")
    assert 15 < len(rows()) < 40
    assert run("annotate clip.mp4") == 0
    assert Path("landmarks.csv").read_bytes() == Path("whole.csv").read_bytes()
    assert run("annotate clip.mp4 --every-frame") == 1
    assert "holds another result" in capsys.readouterr().err


def test_looks_tell_apart_heads_that_swap_places_while_hidden():
    tracker, boxes, looks = Tracker(), np.array([[0.0, 0, 60, 60], [40, 0, 100, 60]]), np.array([[-0.5], [0.5]])
    assert tracker.follow(boxes, 0, looks) == (0, 1)
    assert tracker.follow(boxes, 0.5, looks[::-1]) == (1, 0)
    assert tracker.follow(boxes, 3.5, looks[::-1] * [[1], [3]]) == (1, 2)  # long gone, and one has changed


def test_a_head_that_passes_behind_another_does_not_take_its_track():
    """A model may see the two as one, which slides from the one's place and looks to the other's."""
    tracker, brown = Tracker(), [40.0, 0, 140, 100]
    for step in range(20):
        assert tracker.follow(np.array([[0, 0, 100, 100], brown]), step / 25, np.array([[0.4], [-0.2]])) == (0, 1)
    for step, share in enumerate(np.linspace(0, 1, 15), 20):
        ids = tracker.follow(
            np.array([[40 * share, 0, 100 + 40 * share, 100]]), step / 25, np.array([[0.4 - 0.6 * share]])
        )
    assert ids == (1,)


class TestAnnotateVideo:
    @pytest.fixture
    def clip(self):
        person = PERSON.image.crop((100, 0, 420, 240))
        return film([*(person.rotate(step) for step in range(5)), *[CAT.image.resize(SIZE)] * 3])

    def test_it_gives_the_rows_of_the_command_line(self, model, clip):
        assert main(["annotate", clip, "--smooth", "--pose", "headpose-cat"]) == 0
        for table, smooth in (("landmarks.csv", None), ("landmarks.smoothed.csv", 0.06)):
            video = list(model.annotate_video(Path(clip), smooth=smooth, pose="headpose-cat"))
            ours = [[faces.frame, faces.time, *faces.tracks, *faces["nose"][0], faces.angles[0, 0]] for faces in video]
            columns = ("frame", "time", "track", "nose_x", "nose_y", "yaw")
            assert ours == pytest.approx(np.array([[row[c] for c in columns] for row in rows(table)], float), abs=0.1)
            assert [faces.tracks.tolist() for faces in video] == [[0]] * 5 + [[1]] * 3

    def test_following_agrees_with_searching_each_frame(self, large, clip):
        video, pictures = list(large.annotate_video(clip)), [frame.image() for frame in frames(clip)]
        assert [(*faces.tracks, *faces.kinds) for faces in video] == [(0, "person")] * 5 + [(1, "mammal")] * 3
        assert gaps(video[3].points[:, :3], large.annotate(pictures[3]).points[:, :3]).max() < 2.5

    def test_the_frames_before_damage_are_given(self, model, clip):
        Image.new("L", (8, 8)).save("a.gif", save_all=True, append_images=[blotches(n, (8, 8), 1) for n in range(5)])
        Path("cut.gif").write_bytes(Path("a.gif").read_bytes()[:-30])
        given = []
        with pytest.raises(zoo.InputError, match=r"cut\.gif"):
            given.extend(faces.frame for faces in model.annotate_video("cut.gif", smooth=0.1))
        assert given == [0, 1, 2, 3, 4]

    @pytest.mark.parametrize(
        ("options", "cause"),
        [
            ({"smooth": True}, "takes seconds"),
            ({"smooth": "0.1"}, "takes seconds"),
            ({"only": "horse"}, "any of person"),
            ({"only": "bird"}, "cannot tell kinds"),
            ({"pose": True}, "a model or its name"),
            ({"path": [np.zeros((9, 9, 3))]}, "annotate_many"),
            ({"path": "missing.mp4"}, "missing.mp4: No such file"),
            ({"path": "https://example.invalid/clip.mp4"}, "download"),
        ],
    )
    def test_a_mistake_is_named_before_the_first_frame_is_asked_for(self, model, options, cause):
        with pytest.raises(zoo.InputError, match=cause):
            model.annotate_video(**{"path": film([scene()])} | options)

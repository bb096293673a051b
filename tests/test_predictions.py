"""DeepLabCut's prediction tables and SLEAP's files, read as the tools that take them do."""

import numpy as np
import pandas as pd
import pytest
import sleap_io
from PIL import Image

import zoo
from zoo.cli import main
from zoo.formats import table
from zoo.formats.records import Record
from zoo.media.video import write_video

NAMES, SCORES = ["right_eye", "nose", "=ear"], [0.9, 0.2, 0]


def heads(*lefts):
    boxes = [[left, 0, left + 20, 20] for left in lefts]
    return zoo.Faces(
        boxes, [[[left + 1, 2], [left + 3, 4], [left + 5, 6]] for left in lefts], NAMES, [SCORES] * len(lefts)
    )


def video(file, *frames):
    """Each frame gives its tracks' left edges, or is None if it was lost."""
    return [
        Record(file, heads(*lefts.values()), index, index / 25, tuple(lefts))
        for index, lefts in enumerate(frames)
        if lefts is not None
    ]


@pytest.fixture
def convert(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(records, form, *options):
        table.write(records, NAMES, tmp_path / "result.csv")
        return main(["convert", "result.csv", "--format", form, "--out", "out", *options])

    return run


def twins(stem, levels):
    frame = pd.read_hdf(f"out/{stem}DLC_zoo.h5", "df_with_missing")
    text = pd.read_csv(f"out/{stem}DLC_zoo.csv", header=list(range(levels)), index_col=0)
    assert (list(text.index), text.columns.names) == (list(frame.index), frame.columns.names)
    assert list(text.columns.unique("bodyparts")) == ["right_eye", "nose", "'=ear"]
    np.testing.assert_array_equal(text, frame)
    return frame["DLC_zoo"]


def test_one_animal_has_a_row_for_every_frame_whatever_its_tracks(convert):
    damage = Record("gone/a.mp4", heads(), error="frame 2 is damaged")
    assert convert([*video("gone/a.mp4", {}, {0: 10}, None, {1: 50}, {}), damage], "deeplabcut-predictions") == 0
    frame = twins("a", 3)
    assert list(frame.index) == [0, 1, 2, 3, 4]
    np.testing.assert_array_equal(frame.loc[3], [51, 2, 0.9, 53, 4, 0.2, np.nan, np.nan, 0])
    np.testing.assert_array_equal(frame["nose"]["likelihood"], [0, 0.2, 0, 0.2, 0])


def test_a_new_track_takes_the_columns_of_the_nearest_that_has_ended(convert):
    records = video("a.mp4", {0: 10}, {1: 200, 0: 12}, {}, {2: 190}, {2: 191, 3: 14}, {2: 192})
    assert convert(records, "deeplabcut-predictions") == 0
    xs = twins("a", 4).xs(("right_eye", "x"), axis=1, level=("bodyparts", "coords")).fillna(0)
    assert xs.to_dict("list") == {"individual1": [0, 201, 0, 191, 192, 193], "individual2": [11, 13, 0, 0, 15, 0]}


def test_each_video_and_the_photos_get_files_of_their_own(convert, tmp_path):
    videos = [record for file in ("x/a.mp4", "y/a.mp4", "photos.mp4") for record in video(file, {0: len(file)})]
    assert convert([Record("b.jpg", heads(1)), *videos, Record("=c.jpg", heads())], "deeplabcut-predictions") == 0
    stems = {file.name.removesuffix("DLC_zoo.csv") for file in (tmp_path / "out").glob("*.csv")}
    assert (stems, len(list((tmp_path / "out").iterdir()))) == ({"x-a", "y-a", "photos-2", "photos"}, 8)
    assert list(twins("photos", 3).index) == ["b.jpg", "./=c.jpg"]


def test_sleap_opens_the_tracks_the_scores_and_the_pictures(convert, tmp_path):
    write_video(tmp_path / "a.mp4", ((index / 25, Image.new("RGB", (64, 32), "red")) for index in range(4)))
    exif = Image.Exif()
    exif[0x112] = 6
    Image.new("RGB", (40, 30), "blue").save("turned.jpg", exif=exif)
    Image.new("RGB", (50, 30), "blue").save("plain.png")
    photos = [Record("turned.jpg", heads(0, 5)), Record("plain.png", heads())]
    assert convert([*video("a.mp4", {}, {4: 10, 2: 30}, {2: 31}, {}), *photos], "sleap") == 0
    clip, stills = (sleap_io.load_slp(f"out/{stem}.slp") for stem in ("a", "photos"))
    assert (clip.skeleton.node_names, clip.skeleton.edge_inds) == (NAMES, [(0, 1)])
    assert ([track.name for track in clip.tracks], clip.video.shape[:3]) == (["track_2", "track_4"], (4, 32, 64))
    np.testing.assert_array_equal(clip.numpy()[:, :, 0, 0], [[np.nan] * 2, [31, 11], [32, np.nan], [np.nan] * 2])
    marks = clip[1].instances[0].points
    assert (marks["visible"].tolist(), marks["score"].tolist()) == ([True, False, False], pytest.approx(SCORES))
    assert marks["xy"][1].tolist() == [13, 4]
    assert sorted((frame.image.shape, len(frame.instances)) for frame in stills) == [((30, 50, 3), 0), ((40, 30, 3), 2)]


@pytest.mark.parametrize(
    ("records", "options", "cause"),
    [
        (video("a.mp4", {0: 1}), ["--doubtful", "3"], "for whole results"),
        (video("a.mp4", {0: 1}), ["--out", "a.h5"], "give a folder"),
        ([Record("a.mp4", heads(1), 10**12)], [], "past the limit"),
        ([Record("a.jpg", heads(), error="empty")], [], "nothing to export"),
    ],
)
def test_what_cannot_be_written_names_the_cause(convert, records, options, cause, capsys, tmp_path):
    assert convert(records, "deeplabcut-predictions", *options) == 1
    assert cause in capsys.readouterr().err
    assert [file.name for file in tmp_path.iterdir()] == ["result.csv"]

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import zoo
from tests.fakes import main
from tests.fakes import rows as table
from tests.photos import CAT, PERSON, gaps
from zoo.evaluation.discovery import complete


@pytest.fixture
def album(tmp_path, monkeypatch, blank):
    monkeypatch.chdir(tmp_path)
    Path("album/päivä 2").mkdir(parents=True)
    shutil.copy(CAT.path, "album/a.jpg")
    shutil.copy(PERSON.path, "album/päivä 2/a.jpg")
    blank.save("album/b.tif")
    Path("album/c.jpg").write_bytes(CAT.path.read_bytes()[:4000])


def evaluate(capsys, *arguments):
    assert main(["evaluate", *map(str, arguments)]) == 0
    return json.loads(capsys.readouterr().out)


@pytest.mark.usefixtures("album")
class TestAnnotate:
    def test_every_input_gets_its_row_and_its_drawing(self, capsys):
        assert main(["annotate", "album", "album/a.jpg", "--draw", "drawn"]) == 0
        rows = table()
        assert [(row["file"], row["status"][:7]) for row in rows] == [
            ("album/a.jpg", "ok"),
            ("album/b.tif", "no_face"),
            ("album/c.jpg", "error: "),
            ("album/päivä 2/a.jpg", "ok"),
        ]
        assert ",".join(rows[0]).startswith(
            "file,frame,time,face,track,status,x0,y0,x1,y1,box_score,yaw,pitch,roll,right_eye_x,right_eye_y,right_eye_score"
        )
        points = [[float(rows[3][f"{name}_{axis}"]) for axis in "xy"] for name in PERSON.anchors]
        assert gaps(points, PERSON.points).max() < 0.05 * PERSON.side
        assert Image.open("drawn/a.jpg").size == CAT.image.size
        assert Image.open("drawn/päivä 2/a.jpg").size == PERSON.image.size
        assert "faces: 2; photos without a face: 1; unreadable: 1" in capsys.readouterr().err

    def test_results_are_replaced_only_on_request(self, capsys):
        Path("landmarks.csv").write_text("mine")
        assert main(["annotate", "album"]) == main(["annotate", "album", "--overwrite"]) == 1
        Path("landmarks.csv").rename("mine.csv")
        assert main(["annotate", "album/a.jpg"]) == 0
        assert main(["annotate", "album/b.tif"]) == 1
        assert "--overwrite" in capsys.readouterr().err
        assert main(["annotate", "album", "--overwrite", "--model", "nothing"]) == 1
        assert (Path("mine.csv").read_text(), len(table())) == ("mine", 1)
        for _ in range(2):
            assert main(["annotate", "album", "--overwrite", "--draw", "album/drawn"]) == 0
            assert len(table()) == 4

    def test_photos_are_never_drawn_over(self):
        assert main(["annotate", "album", "--draw", "album", "--overwrite"]) == 1
        assert Path("album/a.jpg").read_bytes() == CAT.path.read_bytes()

    def test_nothing_to_read_fails(self, capsys):
        Path("empty").mkdir()
        assert main(["annotate", "empty"]) == main(["annotate", "albun"]) == 1
        assert "albun: No such file" in capsys.readouterr().err
        assert main(["annotate", "https://example.invalid/a.jpg"]) == 1
        assert "download the file" in capsys.readouterr().err
        assert not Path("landmarks.csv").exists()


def test_the_installed_command_lists_the_models():
    command = shutil.which("zoo", path=Path(sys.executable).parent)
    assert "dife-all" in subprocess.run([command, "list"], capture_output=True, text=True, check=True).stdout.split()


class TestEvaluate:
    def test_transfer_beats_standing_still(self, capsys, labelled):
        figures = evaluate(capsys, "transfer", labelled / "person", labelled / "cat", "--pairs", 20)
        assert figures["error"] < figures["same_position"] / 3

    def test_photo_measures_a_planted_error_and_a_missed_head(self, capsys, model, tmp_path):
        faces = model.annotate(shutil.copy(PERSON.path, tmp_path))
        side = faces.boxes[0, 2] - faces.boxes[0, 0]
        anchors = dict(zip(faces.names, (faces.points[0] + [side / 10, 0]).tolist(), strict=True))
        rows = [
            {"file_name": PERSON.path.name, "box": box, "anchors": anchors}
            for box in ([0, 400, 50, 450], faces.boxes[0].tolist())
        ]
        (tmp_path / "metadata.jsonl").write_text("\r\n\r\n".join(map(json.dumps, rows)), encoding="utf-8-sig")
        assert evaluate(capsys, "photo", tmp_path) == {"recall": 0.5, "error": 7.0, "other_faces_per_photo": 0}

    def test_fitting_one_face_beats_the_mean_shape(self, capsys, labelled, monkeypatch):
        monkeypatch.setattr("zoo.evaluation.fewshot.DRAWS", 1)
        figures = evaluate(capsys, "fewshot", labelled / "person", labelled / "person", "-n", 1)
        assert figures["nme"] < figures["mean_shape"] / 3

    def test_discovered_landmarks_explain_the_labels_and_are_plotted(self, capsys, labelled, tmp_path):
        options = ["--model", "selftrain-cat", "--plot", tmp_path / "curves.png"]
        figures = evaluate(capsys, "discover", labelled / "cat", labelled / "cat", *options)
        assert figures["forward"] < figures["mean_shape"] / 4
        assert len(Image.open(tmp_path / "curves.png").getcolors(10**6)) > 20

    def test_pose_measures_a_planted_error_across_the_wrap(self, capsys, tmp_path):
        (angles,) = zoo.from_pretrained("headpose-human").annotate(PERSON.path, [PERSON.box]).angles + np.array(
            [3, -6, 360]
        )
        (tmp_path / "metadata.jsonl").write_text(
            json.dumps({"file_name": str(PERSON.path), "box": PERSON.box.tolist(), "angles": angles.tolist()})
        )
        figures = evaluate(capsys, "pose", tmp_path, "--model", "headpose-human")
        assert [figures[key] for key in ("mae", "yaw", "pitch", "roll")] == [3, 3, 6, 0]

    def test_scores_find_the_points_that_are_hidden(self, capsys, labelled, tmp_path):
        folder = shutil.copytree(labelled / "person", tmp_path / "set")
        Image.new("RGB", Image.open(folder / "0.jpg").size).save(folder / "0.jpg")
        assert evaluate(capsys, "scores", folder)["caught"] >= 0.75

    def test_the_probe_learns(self, capsys, labelled):
        figures = evaluate(capsys, "probe", labelled / "person", labelled / "person")
        assert figures["nme"] < figures["mean_shape"] / 3

    @pytest.mark.parametrize(
        ("line", "cause"),
        [
            ("{oops", "line 1"),
            ('{"file_name": "a.jpg", "box": [5, 5, 1, 1]}', "no area"),
            ('{"file_name": "a.jpg"}', "needs a box, and anchors"),
        ],
    )
    def test_bad_labels_name_the_cause(self, capsys, tmp_path, line, cause):
        (tmp_path / "metadata.jsonl").write_text(line)
        assert main(["evaluate", "photo", str(tmp_path)]) == 1
        assert cause in capsys.readouterr().err

    @pytest.mark.parametrize("task", [["transfer", "dog", "sheep"], ["photo", "sheep"]])
    def test_it_agrees_with_the_outside_scorer(self, capsys, shared, task):
        command = [sys.executable, shared / "score.py", task[0], "dife-all", *task[1:], "--split", "labelled"]
        theirs = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
        ours = evaluate(capsys, task[0], *(shared / "data" / name / "labelled" for name in task[1:]))
        assert ours == pytest.approx({key: theirs[key] for key in ours}, abs=0.002)

    def test_discovery_agrees_with_the_outside_scorer(self, capsys, shared):
        command = [sys.executable, shared / "score.py", "discover", "selftrain-cat", "cat", "--split", "labelled"]
        theirs = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
        ours = evaluate(capsys, "discover", *[shared / "data/cat/labelled"] * 2, "--model", "selftrain-cat")
        assert ours == pytest.approx({key: theirs[key] for key in ours}, abs=0.002)


def test_missing_points_are_completed_from_the_others():
    rng = np.random.default_rng(0)
    points = (rng.normal(size=(200, 3)) @ rng.normal(size=(3, 24))).reshape(200, 12, 2)
    hidden = rng.random((200, 12)) < 0.15
    filled = complete(np.where(hidden[..., None], np.nan, points))
    assert np.array_equal(filled[~hidden], points[~hidden])
    assert np.abs(filled - points)[hidden].mean() < 0.05 * points.std()

from zipfile import ZIP_DEFLATED, ZipFile

import pytest

import zoo
from zoo.registry import SHIPPED, read

FILES = {path.name: path.read_bytes() for path in (SHIPPED / "finder").iterdir()}


def zipped(path, files, *homes):
    with ZipFile(path, "w", ZIP_DEFLATED, compresslevel=0) as archive:
        for home in homes:
            for name, content in files.items():
                archive.writestr(home + name, content)
    return path


@pytest.mark.parametrize("home", ["", "my model/", "models\\mine\\", "../"])
def test_a_zip_loads_as_its_folder_and_leaves_nothing(tmp_path, monkeypatch, home):
    (tmp_path / "scratch").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "scratch"))
    model = zoo.from_pretrained(zipped(tmp_path / "Mine.ZIP", FILES | {"__MACOSX/._config.json": b""}, home))
    assert (model.fingerprint(), model.card) == (read("finder").fingerprint(), read("finder").card)
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["Mine.ZIP", "scratch"]


def test_a_zip_in_the_current_folder_is_no_short_name(tmp_path, monkeypatch):
    monkeypatch.chdir(zipped(tmp_path / "mine.zip", FILES, "").parent)
    monkeypatch.setenv("ZOO_NAMESPACE", "lab")
    monkeypatch.setattr("zoo.registry.download", None)
    assert read("mine.zip").config.method == "finder"


@pytest.mark.parametrize(
    ("files", "homes", "cause"),
    [
        ({"photo.jpg": b""}, [""], "holds 0"),
        (FILES, ["a/", "b/"], "holds 2"),
        (FILES | {"config.json": b" " * 5_000_001}, [""], "over 5 MB"),
        (FILES | {"config.json": b"{}"}, [""], "not a zoo model"),
    ],
)
def test_another_zip_is_refused(tmp_path, files, homes, cause):
    with pytest.raises(zoo.InputError, match=rf"mine\.zip: .*{cause}"):
        zoo.from_pretrained(zipped(tmp_path / "mine.zip", files, *homes))


def test_a_zip_that_was_cut_off_is_refused(tmp_path):
    path = zipped(tmp_path / "mine.zip", FILES, "")
    path.write_bytes(path.read_bytes()[:100_000])
    with pytest.raises(zoo.InputError, match="not a zip file that can be read"):
        zoo.from_pretrained(path)

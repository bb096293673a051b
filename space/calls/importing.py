"""Labels, in from any format."""

import shutil
from collections.abc import Iterator
from filecmp import cmp
from pathlib import Path
from tempfile import TemporaryDirectory

import h5py
import numpy as np

from space.calls.messages import Head, Json, Upload, Uploads, as_download
from space.downloads import OWN_COLUMN
from space.files import distinct, link_in, offer, unpack
from space.limits import MAX_FILES, MAX_MEGABYTES, MAX_NAMES
from zoo import InputError
from zoo.formats.locating import confined, is_in_reach
from zoo.formats.reading import read_records
from zoo.formats.records import Record, with_images
from zoo.media.listing import find_images
from zoo.visibility import OCCLUDED


def import_labels(labels: Uploads, photos: Uploads) -> Json:
    """From a zip or from loose files, for the pictures that come with them or else for the visitor's `photos`."""
    with TemporaryDirectory() as scratch, confined(Path(scratch).resolve()):
        # Readers look for pictures up to two folders above the labels.
        (folder := Path(scratch).resolve() / "labels" / "of" / "visitor").mkdir(parents=True)
        path = _laid_out(labels, folder)
        home = path if path.is_dir() else path.parent
        brought = {image.name.casefold() for image in find_images(home)}
        named = enumerate(distinct(photo.name for photo in photos))
        places = {name: index for index, name in named if name.casefold() not in brought}
        links = link_in(home, {name: photos[index].path for name, index in places.items()})
        known = {links[name]: index for name, index in places.items()}
        records = [record for record in read_records(path) if not record.error]
        names = list(dict.fromkeys(name for record in records for name in record.faces.names))
        if not any(record.faces for record in records):
            raise InputError("These files hold no labelled head.")
        if len(records) > MAX_FILES or len(names) > MAX_NAMES:
            raise InputError(f"Teach takes up to {MAX_FILES} photos and {MAX_NAMES} points. For more, use: zoo fit.")
        if lacking := [Path(one.file).name for one in records if one.faces and not _has_picture(one)]:
            raise InputError(f"Add these labels' photos first, or zip them with the labels: {', '.join(lacking):.200}")
        mixed = path.suffix.lower() == ".csv" and OWN_COLUMN.encode() in path.read_bytes()
        present = [record for record in records if _has_picture(record)]
        return {"pictures": [_picture(record, known, photos, mixed) for record in present]}


def _has_picture(record: Record) -> bool:
    return is_in_reach(Path(record.file)) and Path(record.file).is_file()


def _laid_out(files: list[Upload], folder: Path) -> Path:
    """The file or folder to read."""
    loose = {name: file.path for name, file in zip(distinct(file.name for file in files), files, strict=True)}
    for name in [name for name in loose if name.lower().endswith(".zip")]:
        unpack(loose.pop(name), folder, 5 * MAX_MEGABYTES)
    link_in(folder, loose)
    for path in folder.rglob("*"):
        if path.is_file() and h5py.is_hdf5(path) and any(_outward_links(path)):
            raise InputError(f"{path}: it refers to other files, which DeepLabCut's labels never do")
    while len(inside := [path for path in folder.iterdir() if not path.name.startswith(".")]) == 1:
        if (folder := inside[0]).is_file():
            return folder
    others = sorted(set(inside) - set(find_images(folder)))
    return others[0] if len(others) == 1 and others[0].is_file() and others[0].suffix != ".pts" else folder


def _outward_links(path: Path) -> Iterator[bool]:
    try:
        with h5py.File(path) as file:
            links: dict[str, object] = {}
            file.visititems_links(links.__setitem__)
            for name, link in links.items():
                yield not isinstance(link, h5py.HardLink)
                yield isinstance(item := file[name], h5py.Dataset) and bool(item.external or item.is_virtual)
    except (OSError, KeyError, RuntimeError):
        raise InputError(f"{path}: not DeepLabCut's labels") from None


def _picture(record: Record, known: dict[str, int], photos: list[Upload], mixed: bool) -> Json:
    """In a table of `mixed` results, only the points that score as labels are the visitor's."""
    heads = Head.each(record.faces)
    for head, scores in zip(heads, record.faces.scores, strict=True):
        head.own = np.flatnonzero(np.isin(scores, (OCCLUDED, 1)) if mixed else scores > 0).tolist()
    picture: Json = {"names": record.faces.names, "heads": [head.model_dump() for head in heads]}
    file = Path(record.file)
    if record.frame is None and record.file in known:
        return picture | {"photo": known[record.file]}
    # By its bytes, since a bundle renames pictures, as IMG_1.JPG to IMG_1.jpg.
    namesakes_first = sorted(range(len(photos)), key=lambda at: photos[at].name != file.name)
    same = (at for at in namesakes_first if cmp(photos[at].path, file, shallow=False))
    if record.frame is None and (index := next(same, None)) is not None:
        return picture | {"photo": index}
    with TemporaryDirectory() as scratch:
        if record.frame is None:
            copy = Path(shutil.copy(file, scratch))
        else:
            ((_, image),) = with_images([record])
            image.save(copy := Path(scratch) / f"{file.stem}-{record.frame:06d}.jpg", quality=95)
        return picture | {"file": as_download(offer(copy))}

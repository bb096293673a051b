"""Files on their way in and out. Each has an address that cannot be guessed, and Gradio deletes it in time."""

import os
import re
import secrets
import shutil
import time
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path

from gradio.context import LocalContext
from gradio.utils import get_upload_folder

from space.errors import GoneError
from zoo import InputError

MAX_ENTRIES = 5000
UNSAFE = re.compile(r"^\.|[/\\\x00-\x1f]" + "|:" * (os.name == "nt"))  # in a file's name


def uploaded(path: str) -> str:
    """`path`, if it is an upload or an offer that is still there."""
    file = Path(path)
    if file.parent.parent.resolve() != Path(get_upload_folder()).resolve() or ".." in file.parts or not file.is_file():
        raise GoneError
    return path


def offer(path: Path) -> str:
    """Move a finished file, or a folder as a zip, to where it can be downloaded."""
    file = Path(shutil.make_archive(str(path), "zip", path)) if path.is_dir() else path
    (folder := Path(get_upload_folder()) / secrets.token_hex(32)).mkdir(parents=True)
    offered = str(shutil.move(file, folder / file.name))
    if blocks := LocalContext.blocks.get(None):
        blocks.upload_file_set.add(offered)
    return offered


def distinct(names: Iterable[str]) -> list[str]:
    """Namesakes are numbered, as in cow (2).jpg."""
    taken, copies = dict[str, str](), Counter[str]()
    for name in names:
        free = name
        while free.casefold() in taken:
            copies[name] += 1
            free = f"{Path(name).stem} ({copies[name] + 1}){Path(name).suffix}"
        taken[free.casefold()] = free
    return list(taken.values())


def link_in(folder: Path, uploads: Mapping[str, str]) -> dict[str, str]:
    """The paths in `uploads`, linked into `folder` under the names that their visitor knows them by, or close to those.

    No two get one link, since writing over a link would change the upload behind it.
    """
    plain = distinct(UNSAFE.sub("_", name[-200:] or "_") for name in uploads)
    links = {name: str(folder / file) for name, file in zip(uploads, plain, strict=True)}
    for name, link in links.items():
        try:
            os.link(uploads[name], link)
        except OSError:
            shutil.copyfile(uploads[name], link)
    return links


def unpack(archive: str, folder: Path, megabytes: int) -> None:
    """Plain files, all inside `folder`, with their times, by which DeepLabCut's labels are told apart."""
    try:
        with zipfile.ZipFile(archive) as source:
            entries = [entry for entry in source.infolist() if not entry.filename.startswith("__MACOSX/")]
            if len(entries) > MAX_ENTRIES or sum(entry.file_size for entry in entries) > megabytes * 2**20:
                raise InputError(f"{archive}: it unpacks to more than {megabytes} MB or {MAX_ENTRIES:,} files")
            if {entry.compress_type for entry in entries} - {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED}:
                raise InputError(f"{archive}: it has an unusual compression; unpack it first")  # it has no bound
            for entry in entries:
                os.utime(source.extract(entry, folder), (time.mktime((*entry.date_time, 0, 0, -1)),) * 2)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OSError) as error:
        raise InputError(f"{archive}: not a zip, or a damaged or locked one") from error

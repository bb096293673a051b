"""A model's folder as a zip file, such as the Space hands out."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile

from zoo.errors import InputError
from zoo.store.folders import CARD, CONFIG, WEIGHTS

LIMITS = {CONFIG: 5_000_000, CARD: 5_000_000, WEIGHTS: 200_000_000}  # bytes, unpacked


@contextmanager
def unpacked(archive: Path) -> Iterator[Path]:
    """A temporary folder with the model's three files, wherever in `archive` they lie. Nothing else is unpacked."""
    with TemporaryDirectory() as folder:
        try:
            with ZipFile(archive) as opened:
                for name, content in _model_files(opened):
                    (Path(folder) / name).write_bytes(content)
        except InputError as error:
            raise InputError(f"{archive}: {error}") from None
        except (BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
            raise InputError(f"{archive}: not a zip file that can be read ({error})") from None
        yield Path(folder)


def _model_files(archive: ZipFile) -> Iterator[tuple[str, bytes]]:
    members = {PurePosixPath(member.filename.replace("\\", "/")): member for member in archive.infolist()}
    homes = [path.parent for path in members if path.name == CONFIG and path.with_name(WEIGHTS) in members]
    if len(homes) != 1:
        raise InputError(f"it must hold one model's {CONFIG} and {WEIGHTS}, and holds {len(homes)}")
    for name, limit in LIMITS.items():
        if member := members.get(homes[0] / name):
            if member.file_size > limit:
                raise InputError(f"its {name} is over {limit // 1_000_000} MB")
            if member.compress_type not in (ZIP_STORED, ZIP_DEFLATED):  # the others unpack without a bound
                raise InputError("it has an unusual compression; unpack it first")
            with archive.open(member) as stream:
                yield name, stream.read(limit)

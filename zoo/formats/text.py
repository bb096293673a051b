"""Labels as text: UTF-8, or a message that says so."""

import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from zoo.errors import InputError


@contextmanager
def open_text(path: Path) -> Iterator[TextIO]:
    """Line ends are left as they are."""
    try:
        with path.open(encoding="utf-8-sig", newline="") as stream:
            yield stream
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path}: the text is not UTF-8; save it as UTF-8") from None


def read_lines(path: Path) -> list[str]:
    """Each without its padding."""
    with open_text(path) as stream:
        return [line.strip() for line in stream]


def composed(name: str) -> str:
    """With each accent in its letter, so that a point's name is the same from every system."""
    return unicodedata.normalize("NFC", name)

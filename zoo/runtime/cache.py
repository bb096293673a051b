"""Files that are slow to make, kept under a digest of all that they are made from."""

import hashlib
from collections.abc import Callable, Iterable
from contextlib import suppress

from zoo.files import atomic, cache_folder

MOST_FILES = 100  # the oldest make way


def cached(sources: Iterable[bytes | memoryview], make: Callable[[], bytes]) -> bytes:
    """What `make` gives from `sources`. A cache that is damaged, missing or read-only costs only time."""
    key = hashlib.sha256(b"".join(hashlib.sha256(source).digest() for source in sources)).hexdigest()
    try:
        path = cache_folder() / "graphs" / key
    except RuntimeError:  # a user without a home
        return make()
    with suppress(OSError):
        checksum, _, content = path.read_bytes().partition(b"\n")
        if checksum == _checksum(key, content):
            return content
    content = make()
    with suppress(OSError):
        with atomic(path) as draft:
            draft.write_bytes(_checksum(key, content) + b"\n" + content)
        for old in sorted(path.parent.iterdir(), key=lambda file: file.stat().st_mtime)[:-MOST_FILES]:
            old.unlink()
    return content


def _checksum(key: str, content: bytes) -> bytes:
    return (key + hashlib.sha256(content).hexdigest()).encode()

"""Which of a job's earlier rows still hold: those that did not fail, and whose file and boxes are unchanged."""

import hashlib
import os
import zlib
from collections.abc import Mapping

from zoo.errors import InputError
from zoo.jobs.rows import UNKNOWN, Source, checksum
from zoo.jobs.stream import Boxes
from zoo.media.video import frames


class Changes:
    def __init__(self, boxes: Boxes | None) -> None:
        self.boxes = boxes

    def revised(self, file: str, source: Source) -> Source:
        """`source`, without its rows if they must be made again. A file that is out of reach keeps them."""
        stamp = self.stamp(file)
        if source.size and stamp not in (source.stamp, UNKNOWN):  # a copied file has new dates, and is the same
            content = self.content(file, stamp)
            if content == source.content != UNKNOWN:
                source = source._replace(stamp=stamp)
            elif content != UNKNOWN:
                return Source(source.shard, stamp)
        failed = source.done and source.errors and not (source.video and _ends_alike(file, source, stamp))
        return Source(source.shard, stamp) if failed or not source.size else source

    def stamp(self, file: str) -> int:
        try:
            status = os.stat(file)
        except OSError:
            return UNKNOWN
        # With the inode's date, since tools that edit a photo may put its own date back.
        return zlib.crc32(b"%d %d %d" % (status.st_size, status.st_mtime_ns, status.st_ctime_ns), self._seed(file))

    def content(self, file: str, stamp: int) -> int:
        """Unknown if the file no longer has `stamp`."""
        try:
            content = checksum(file, seed=self._seed(file))
        except OSError:
            return UNKNOWN
        return content if self.stamp(file) == stamp else UNKNOWN

    def _seed(self, file: str) -> int:
        given = sorted((self.boxes or {}).get(file, {}).items())
        return zlib.crc32(b"".join(b"%d:" % frame + boxes.tobytes() for frame, boxes in given))


def deal(files: list[str], earlier: Mapping[str, Source], total: int) -> dict[str, Source]:
    """Files stay with their shards, and new ones are dealt out in turn."""
    turn, sources = sum(file in earlier for file in files), {}
    for file in files:
        sources[file] = earlier[file] if file in earlier else Source(turn % total)
        turn += file not in earlier
    return sources


def listing_digest(sources: Mapping[str, Source]) -> str:
    """Alike on every machine that sees the same files."""
    digest = hashlib.sha256()
    for file, source in sources.items():
        digest.update(os.fsencode(file) + b"\0%d %d\0" % (size_of(file), source.shard))
    return digest.hexdigest()


def size_of(file: str) -> int:
    try:
        return os.path.getsize(file)
    except OSError:
        return UNKNOWN


def _ends_alike(file: str, source: Source, stamp: int) -> bool:
    """Whether the video itself is damaged. Decoding it tells, for much less than annotating it again."""
    count = 0
    try:
        for _ in frames(file):
            count += 1
    except InputError:
        return count == source.pictures or stamp == UNKNOWN
    return False

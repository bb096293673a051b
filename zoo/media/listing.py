"""The photos and videos below a folder, and an account of everything else that is there."""

import os
import re
from collections import Counter, defaultdict, deque
from collections.abc import Collection, Iterator
from pathlib import Path

from zoo.media.images import SUFFIXES

RAW = re.compile(r"\.(3fr|arw|cr2|cr3|crw|dng|erf|iiq|kdc|mrw|nef|nrw|orf|pef|raf|raw|rw2|rwl|sr2|srf|srw|x3f)")
# Notes, labels and cameras' indexes, which nobody takes for a photo.
SIDECARS = re.compile(
    r"\.(aae|bdm|cpi|csv|db|dop|h5|ini|json|jsonl|log|md|moi|mpl|pp3|pts|srt|thm|tsv|txt|xml|xmp|yaml|yml)"
)
EXAMPLES, CAUSES = 3, 12  # the most that are named


class LeftOut:
    """By cause: how many were passed over, and the first few."""

    def __init__(self) -> None:
        self.counts, self.examples = Counter[str](), defaultdict[str, list[str]](list)
        self.unreachable: dict[str, str] = {}  # folders and links that may hold anything, with the cause

    def __len__(self) -> int:
        return self.counts.total() + len(self.unreachable)

    def add(self, path: str, cause: str) -> None:
        self.counts[cause] += 1
        if self.counts[cause] <= EXAMPLES:
            self.examples[cause].append(path)

    def add_unknown(self, path: str, suffix: str) -> None:
        cause = f"not a format that is read ({suffix or 'no suffix'})"
        self.add(path, cause if cause in self.counts or len(self.counts) < CAUSES else "not formats that are read")

    def lines(self) -> Iterator[str]:
        yield from (f"Left out {path}: {cause}" for path, cause in self.unreachable.items())
        for cause, count in self.counts.items():
            more = f" and {count - EXAMPLES:,} more" * (count > EXAMPLES)
            yield f"Left out {', '.join(self.examples[cause])}{more}: {cause}"


def find_images(folder: Path, left_out: LeftOut | None = None) -> list[Path]:
    """Every image below `folder`, sorted."""
    return list(map(Path, find_files(folder, SUFFIXES, LeftOut() if left_out is None else left_out)))


def find_files(folder: Path, suffixes: Collection[str], left_out: LeftOut, results: Collection[str] = ()) -> list[str]:
    """The files with `suffixes` at any depth, sorted, but for those in the folders whose real paths are `results`.

    A folder that is reached in several ways is listed once, under a name without links if it has one.
    """
    found, seen, waiting, top = list[str](), set[str](), deque([folder]), Path(os.path.realpath(folder))
    while waiting:
        real = os.path.realpath(here := waiting.popleft())
        if real in seen:
            continue
        seen.add(real)
        if Path(real) in top.parents:
            left_out.add(str(here), f"a link to a folder that holds {folder}")
            continue
        if here != folder and real in results:
            left_out.add(str(here), "results are written there")
            continue
        try:
            entries = sorted(os.scandir(here), key=lambda entry: entry.name)
        except OSError as error:
            left_out.unreachable[str(here)] = f"the folder cannot be read ({error.strerror})"
            continue
        for entry in entries:
            path, suffix = entry.path if here.parts else entry.name, os.path.splitext(entry.name)[1].lower()
            is_link = entry.is_symlink()
            is_folder = os.path.isdir(path) if is_link else entry.is_dir()
            if entry.name.startswith("."):
                if (is_folder or suffix in suffixes) and not entry.name.startswith("._"):  # macOS's sidecars
                    left_out.add(path, "hidden")
            elif is_folder:
                (waiting.append if is_link else waiting.appendleft)(Path(path))
            elif suffix in suffixes:
                found.append(path)
            elif is_link and not os.path.exists(path):
                left_out.unreachable[path] = "the link leads nowhere"
            elif RAW.fullmatch(suffix):
                left_out.add(path, "camera RAW, which zoo does not develop; export as JPEG or TIFF")
            elif not SIDECARS.fullmatch(suffix):
                left_out.add_unknown(path, suffix)
    return sorted(found, key=lambda path: os.path.normcase(path).replace(os.sep, "\0"))  # as paths sort, by their parts

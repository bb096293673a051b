"""The H5 file that pandas writes of DeepLabCut's labels. It is read with h5py, since pandas would unpickle parts."""

import pickletools
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from zoo.errors import InputError

KEY, SEAL = "df_with_missing", "zoo_checksum"


def read_h5(path: Path) -> tuple[list[tuple[str, ...]], list[str], np.ndarray, bool]:
    """Each column's titles below the scorer, the pictures, their values, and whether those are as they were sealed."""
    import h5py

    try:
        with h5py.File(path) as file:
            group = file[KEY if KEY in file else next(iter(file))]
            columns, pictures, values = _table(group["table"]) if "table" in group else _blocks(group)
            untouched = group.attrs.get(SEAL) == zlib.crc32(values.tobytes())
    except (OSError, KeyError, ValueError, TypeError, StopIteration, AttributeError) as error:
        raise InputError(f"{path}: not DeepLabCut's labels ({error})") from None
    if any(len(column) not in (3, 4) for column in columns):
        raise InputError(f"{path}: not DeepLabCut's labels, whose columns have a scorer, a body part and x or y")
    return [column[1:] for column in columns], pictures, values, untouched


def seal(h5: Path) -> None:
    """Note the values' checksum, by which an H5 is known to hold no corrections even after it was copied."""
    import h5py

    with h5py.File(h5, "r+") as file:
        file[KEY].attrs[SEAL] = zlib.crc32(file[KEY]["block0_values"][()].tobytes())


def _blocks(group: Any) -> tuple[list[tuple[str, ...]], list[str], np.ndarray]:
    """pandas' fixed layout, with a block for each type of number."""
    blocks, pictures = range(int(group.attrs["nblocks"])), ["/".join(row) for row in _labels(group, "axis1")]
    columns = [_labels(group, f"block{block}_items") for block in blocks]
    values = [group[f"block{block}_values"][()].reshape(len(pictures), len(columns[block])) for block in blocks]
    return [column for part in columns for column in part], pictures, np.hstack(values).astype(float)


def _table(table: Any) -> tuple[list[tuple[str, ...]], list[str], np.ndarray]:
    """pandas' table layout, which older versions of DeepLabCut write."""
    columns, values = [], []
    for block in (name for name in table.dtype.names if name.startswith("values_block")):
        words = _words(table.attrs[f"{block}_kind"])
        values.append(table[block])
        depth = len(words) // values[-1].shape[1]
        columns += [tuple(words[start : start + depth]) for start in range(0, len(words), depth)]
    return columns, [name.decode() for name in table["index"]], np.hstack(values).astype(float)


def _labels(group: Any, axis: str) -> list[tuple[str, ...]]:
    if axis in group:
        return [(label.decode(),) for label in group[axis][()]]
    depth = int(group.attrs[f"{axis}_nlevels"])
    levels = (group[f"{axis}_level{level}"][()][group[f"{axis}_label{level}"][()]] for level in range(depth))
    return [tuple(part.decode() for part in label) for label in zip(*levels, strict=True)]


def _words(pickled: bytes) -> list[str]:
    """The strings in a pickle, in order, found by reading its opcodes and running none."""
    words, memo = list[str](), dict[Any, str]()
    for opcode, argument, _ in pickletools.genops(bytes(pickled)):
        if opcode.name.endswith("PUT") and words:
            memo[argument] = words[-1]
        elif opcode.name.endswith("GET") or isinstance(argument, str):
            words.append(argument if isinstance(argument, str) else memo[argument])
    return words

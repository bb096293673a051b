"""What it costs to take images in, and to get results out: `python -m benchmarks.results`.

No model runs. The heads are made up, with the eleven points and angles; the pictures are the example cat, resized.
"""

import argparse
import contextlib
import io
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import av
import numpy as np
import pandas as pd
import torch

import zoo
from zoo.cli import main as command
from zoo.formats import table
from zoo.formats.records import Record
from zoo.media.images import load_image
from zoo.media.source import Source
from zoo.models.faces_scheme import NAMES

CAT = Path(__file__).parents[1] / "space/examples/cat.jpg"
RATE, SIZE = 30, (1280, 720)
Work = tuple[str, Callable[[], object]]


def heads(count: int, size: tuple[int, int], rng: np.random.Generator, moment: float = 0) -> zoo.Faces:
    side = size[1] / 2 / count**0.5
    corners = rng.uniform(0, np.subtract(size, side), (count, 2))
    points = corners[:, None] + rng.uniform(0.2, 0.8, (count, len(NAMES), 2)) * side
    angles = np.sin(moment / np.array([31, 47, 7])) * [70, 20, 10] + rng.normal(0, 2, (count, 3))
    scores = rng.uniform(0.35, 1, (count, 1)).repeat(len(NAMES), 1)
    return zoo.Faces(np.hstack([corners, corners + side]), points, NAMES, scores, angles, kinds=["mammal"] * count)


def in_python(size: tuple[int, int], count: int) -> Iterator[Work]:
    photo, faces = load_image(CAT).resize(size), heads(count, size, np.random.default_rng(0))
    pixels, faces.source = np.array(photo), Source(None, photo)
    photo.save(encoded := io.BytesIO(), "JPEG")
    yield "bytes of a JPEG", partial(load_image, encoded.getvalue())
    yield "array", partial(load_image, pixels)
    yield "BGR array", partial(zoo.from_bgr, pixels)
    yield "float tensor", partial(load_image, torch.tensor(pixels).permute(2, 0, 1).contiguous() / 255)
    yield "to_pandas", faces.to_pandas
    yield "pd.DataFrame", partial(pd.DataFrame, faces)
    yield "draw", partial(faces.draw, photo)
    yield "draw, with names and legend", partial(faces.draw, photo, names=True, legend=True)
    yield "Jupyter's picture and table", faces._repr_html_


def photos(folder: Path, count: int) -> Iterator[Record]:
    rng = np.random.default_rng(0)
    load_image(CAT).resize(SIZE).save(folder / "cat.jpg")
    for index in range(count):
        (file := folder / f"{index}.jpg").hardlink_to(folder / "cat.jpg")
        yield Record(str(file), heads(1, SIZE, rng)[: int(index % 20 > 0)])


def video(folder: Path, count: int) -> Iterator[Record]:
    """Two seconds are encoded, and repeated. The head is away for a second in each minute."""
    file, rng = folder / "clip.mp4", np.random.default_rng(0)
    with av.open(str(file), "w") as container:
        stream = container.add_stream(
            "libx264", RATE, {"preset": "ultrafast", "g": "60"}, width=SIZE[0], height=SIZE[1]
        )
        frame = av.VideoFrame.from_image(load_image(CAT).resize(SIZE)).reformat(format="yuv420p")
        encoded = []
        for frame.pts in range(60):
            encoded += stream.encode(frame)
        packets = [(bytes(packet), packet.is_keyframe) for packet in [*encoded, *stream.encode()]]
        for index in range(count):
            packet = av.Packet(packets[index % 60][0])
            packet.stream, packet.is_keyframe, packet.time_base = stream, packets[index % 60][1], encoded[0].time_base
            packet.pts = packet.dts = index
            container.mux(packet)
    for index in range(count):
        if index % 5 == 0:
            faces = heads(1, SIZE, rng, index / RATE)[: int(index % (60 * RATE) >= RATE)]
        yield Record(str(file), faces, index, index / RATE, (index // (60 * RATE),) * len(faces))


def commands(result: Path) -> Iterator[Work]:
    yield "report", partial(command, ["report", str(result)])
    for form in ("deeplabcut-predictions", "sleap"):
        yield form, partial(command, ["convert", str(result), "--format", form, "--out", str(result.with_name(form))])


def timed(work: Callable[[], object]) -> float:
    """CPU seconds."""
    start = time.process_time()
    with contextlib.redirect_stderr(io.StringIO()) as said:
        work()
    assert "error:" not in said.getvalue(), said.getvalue()
    return time.process_time() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--photos", type=int, default=5000, help="in the large table (default: %(default)s)")
    parser.add_argument("--minutes", type=int, default=60, help="of the long video (default: %(default)s)")
    args = parser.parse_args()
    for size, count in (((640, 480), 1), ((4000, 3000), 50)):
        for name, work in in_python(size, count):
            print(f"{size[0]}×{size[1]}, {count} heads: {name}: {1000 * min(timed(work), timed(work)):.1f} ms")
    for make, count in ((photos, 10), (video, 10 * RATE), (photos, args.photos), (video, args.minutes * 60 * RATE)):
        with tempfile.TemporaryDirectory() as folder:
            table.write(make(Path(folder), count), NAMES, result := Path(folder) / "result.csv")
            for name, work in commands(result):
                print(f"{count:,} {'frames' if make is video else 'photos'}: {name}: {timed(work):.2f} s", flush=True)
            print(f"  the page is {result.with_suffix('.html').stat().st_size / 1e6:.1f} MB")


if __name__ == "__main__":
    main()

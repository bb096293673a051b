"""What the benchmarks of speed share: clocks, inputs, and the peers' own environments."""

import compileall
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

import zoo
from zoo.files import cache_folder
from zoo.media.video import write_video

HERE = Path(__file__).parent
SOURCE, TARGET = (HERE.parent / "space" / "examples" / name for name in ("astronaut.jpg", "cat.jpg"))
SOURCE_BOX, TARGET_BOX = np.array([149.0, 38, 301, 190]), np.array([10.0, -115, 460, 335])
POINTS = np.array([[203.5, 101], [246.5, 103.5], [224, 126]])
PEERS = {  # what each script in `peers` needs, which cannot be installed beside zoo
    "people": ("mediapipe==0.10.14", "dlib-bin", "face_recognition_models"),
    "superanimal": ("torch==2.14.1", "torchvision==0.29.1", "timm"),
}
# A small process starts the one that is measured, since a child's peak counts its parent's memory at the fork.
WATCH = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
"""


def milliseconds(work: Callable[[], object], seconds: float = 1.5) -> float:
    """The median over about `seconds`, after a warm-up."""
    work()
    times: list[float] = []
    while sum(times) < seconds:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times)


def peer_line(script: str, *arguments: object) -> list[str]:
    """The command that runs a peer's `script`. Its environment is made on first use."""
    python = cache_folder() / "peers" / script / "bin" / "python"
    if not (ready := python.with_name("ready")).exists():
        subprocess.run([sys.executable, "-m", "venv", python.parents[1]], check=True)
        subprocess.run([python, "-m", "pip", "install", "-q", *PEERS[script]], check=True)
        ready.touch()
    return list(map(str, [python, "-I", HERE / "peers" / f"{script}.py", *arguments]))


def peer(script: str, *arguments: object) -> Any:
    """The JSON that it prints."""
    return json.loads(subprocess.run(peer_line(script, *arguments), check=True, capture_output=True).stdout)


def watched(line: list[str]) -> tuple[float, float]:
    """The seconds and peak megabytes of a command, from its start to its exit."""
    printed = subprocess.run([sys.executable, "-c", WATCH, *line], check=True, capture_output=True).stdout
    seconds, megabytes = map(float, printed.split())
    return seconds, megabytes


def command(*arguments: object) -> tuple[float, float]:
    """The same for `zoo annotate`."""
    _compile()
    return watched([sys.executable, "-m", "zoo", "annotate", "--overwrite", *map(str, arguments)])


@cache
def _compile() -> None:
    """As pip does, and did for the peers."""
    compileall.compile_dir(Path(zoo.__file__).parent, quiet=1)


def album(paths: list[Path], count: int, folder: Path) -> Path:
    """A new folder of `count` links to `paths`."""
    links = Path(tempfile.mkdtemp(dir=folder))
    for index in range(count):
        os.link(paths[index % len(paths)], links / f"{index}.jpg")
    return links


def pan(photo: Image.Image, size: tuple[int, int], count: int, path: Path) -> Path:
    """A video of `count` frames, in which `photo` turns and slides."""
    scene = photo.resize((size[0] + 100, round(photo.height / photo.width * (size[0] + 100))))
    sways = np.sin(np.arange(count) / 15)
    views = (scene.rotate(4 * sway, translate=(40 * sway - 50, 0)).crop((0, 0, *size)) for sway in sways)  # type: ignore[arg-type]
    write_video(path, ((index / 30, view) for index, view in enumerate(views)))
    return path

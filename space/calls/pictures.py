"""Photos and videos in a form that every browser shows as zoo reads it."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image

from space.calls.messages import Json, Upload, Uploads, as_download
from space.errors import without_folders
from space.files import offer
from space.limits import check_amount, length_of
from zoo import InputError
from zoo.formats.records import Record, no_faces, with_images
from zoo.media.drawing import data_uri
from zoo.media.frame import moment
from zoo.media.images import load_image
from zoo.media.video import frames, is_video, write_video

THUMBNAIL, PHOTO_SIDE, VIDEO_SIDE = 192, 4096, 960


def open_files(files: Uploads, videos: bool = False) -> Json:
    """Each one's size, thumbnail and preview; or its error. Without `videos`, a stack gives its first picture."""
    opened = []
    for file in files:
        try:
            opened.append(_video(file.path) if videos and is_video(file.path) else _photo(file.path))
        except InputError as error:
            opened.append({"error": without_folders(str(error).removeprefix(f"{file.path}: "))})
    return {"opened": opened}


def take_frame(video: Upload, frame: int) -> Json:
    """As a photo of its own."""
    ((_, image),) = with_images([Record(video.path, no_faces([]), frame)])
    return {"file": as_download(_offer_jpeg(image), f"{Path(video.name).stem}-{frame:06d}.jpg")}


def _photo(path: str) -> Json:
    image = load_image(path)
    preview = None if _browsers_agree(path) else as_download(_offer_jpeg(_within(image, PHOTO_SIDE)))
    return {"size": image.size, "thumbnail": _thumbnail(image), "preview": preview}


def _video(path: str) -> Json:
    check_amount([path])
    decoded = frames(path)
    if (first := next(decoded, None)) is None:
        raise InputError("the video has no frame")
    image, times = first.image(), {}
    size = [max(2, side // 2 * 2) for side in _within(image, VIDEO_SIDE).size]

    def pictures() -> Iterator[tuple[float, Image.Image]]:
        with suppress(InputError):  # the damage is reported with the heads
            for frame in chain([first], decoded):
                times[frame.index] = moment(frame.index, frame.time)
                yield times[frame.index], frame.image().resize(size, Image.Resampling.BILINEAR, reducing_gap=2)

    with TemporaryDirectory() as scratch:
        write_video(preview := Path(scratch) / "preview.mp4", pictures())
        return {
            "size": image.size,
            "thumbnail": _thumbnail(image),
            "preview": as_download(offer(preview)),
            "video": {"frames": list(times), "times": list(times.values()), "seconds": length_of(path).seconds},
        }


def _browsers_agree(path: str) -> bool:
    """They turn a JPEG upright too, so it need not travel back."""
    with suppress(OSError), Image.open(path, formats=["JPEG"]) as image:
        return image.mode in ("RGB", "L") and max(image.size) <= 2 * PHOTO_SIDE
    return False


def _within(image: Image.Image, side: int) -> Image.Image:
    scale = min(1, side / max(image.size))
    return image.resize([max(1, round(length * scale)) for length in image.size], reducing_gap=2)


def _thumbnail(image: Image.Image) -> Json:
    return {"data": data_uri(_within(image, THUMBNAIL)), "name": "thumbnail.jpg"}


def _offer_jpeg(image: Image.Image) -> str:
    with TemporaryDirectory() as scratch:
        image.save(path := Path(scratch) / "picture.jpg", quality=95)
        return offer(path)

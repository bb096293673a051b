"""The one image loader: a file, its bytes, a PIL image, an array or a tensor becomes an upright 8-bit RGB image."""

import io
import os
import re
import struct
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import IO, Any, Protocol, runtime_checkable

import numpy as np
import pillow_heif
from PIL import ExifTags, Image, ImageFile, ImageOps, UnidentifiedImageError

from zoo.errors import InputError
from zoo.media.depth import MAX_PIXELS, check_size, to_picture
from zoo.media.tiff import Tiff, is_tiff


@runtime_checkable
class Tensor(Protocol):
    """PyTorch's, which this module must not import."""

    def detach(self) -> Any: ...


Encoded = bytes | bytearray | memoryview
ImageInput = str | os.PathLike[str] | Image.Image | np.ndarray | Tensor | Encoded | IO[bytes] | Mapping[str, Any]

# Pillow knows each format's suffixes too, but only once it has imported all its plugins.
KNOWN = {
    "JPEG": ".jfif .jpe .jpeg .jpg .mpo",
    "PNG": ".apng .png",
    "WEBP": ".webp",
    "TIFF": ".tif .tiff",
    "BMP": ".bmp",
    "GIF": ".gif",
    "PPM": ".pbm .pfm .pgm .pnm .ppm",
    "JPEG2000": ".j2c .j2k .jp2 .jpc .jpf .jpx",
    "AVIF": ".avif .avifs",
    "HEIF": ".heic .heics .heif .heifs .hif",
}
FORMATS, SUFFIXES = tuple(KNOWN), frozenset(" ".join(KNOWN.values()).split())
CHANNELS = (1, 3, 4)
URL = re.compile(r"(https?|ftp|s3|gs|hf):/", re.IGNORECASE)  # a Path keeps only one of the slashes
ON_ITS_SIDE = (5, 6, 7, 8)  # EXIF orientations
# Each decoder has its own way to fail.
FAILURES = (OSError, ValueError, SyntaxError, EOFError, RuntimeError, LookupError, TypeError, struct.error)

pillow_heif.register_heif_opener()
if Image.MAX_IMAGE_PIXELS:  # Pillow's own limit would refuse real photos
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)


def load_image(source: ImageInput) -> Image.Image:
    """Return `source` upright and in RGB, or raise `InputError`."""
    with explained(source):
        return to_rgb(_opened(source))


def from_bgr(pixels: np.ndarray | Tensor) -> Image.Image:
    """An image that every call takes, from BGR or BGRA pixels, as OpenCV gives them."""
    if not isinstance(pixels, np.ndarray | Tensor):
        unread = "; OpenCV gives None for what it could not read" * (pixels is None)
        raise InputError(f"from_bgr takes an array or a tensor, got {type(pixels).__name__}{unread}")
    return Image.merge("RGB", load_image(pixels).split()[::-1])


def is_one_image(source: object) -> bool:
    """As against a collection of them, such as a dict whose keys are paths."""
    if isinstance(source, Mapping):
        return "bytes" in source or any(isinstance(value, Image.Image) for value in source.values())
    single = isinstance(source, str | os.PathLike | Image.Image | Encoded | io.IOBase)
    return single or getattr(source, "ndim", 4) in (2, 3)


def image_size(path: str | os.PathLike[str]) -> tuple[int, int]:
    """The width and height that `load_image` gives. A JPEG is not decoded for it."""
    try:
        with Image.open(path, formats=["JPEG"]) as image:
            turned = image.getexif().get(ExifTags.Base.Orientation) in ON_ITS_SIDE
            return (image.height, image.width) if turned else image.size
    except (*FAILURES, Image.DecompressionBombError):
        return load_image(path).size


def describe(source: object) -> str:
    """How error messages name an image."""
    if isinstance(source, str | os.PathLike):
        return os.fspath(source)
    if isinstance(source, Mapping) and isinstance(source.get("path"), str):
        return source["path"]
    return getattr(source, "filename", "") or f"the given {type(source).__name__}"


@contextmanager
def explained(source: object) -> Iterator[None]:
    """A failure to read `source` becomes an `InputError` that names it and the cause."""
    name = describe(source)
    try:
        yield
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    except Image.DecompressionBombError:
        raise InputError(f"{name}: the image is past the limit of {MAX_PIXELS:,} pixels") from None
    except UnidentifiedImageError:
        raise InputError(f"{name}: not an image (the formats are {', '.join(FORMATS)})") from None
    except FAILURES as error:
        cause = getattr(error, "strerror", None) or f"the image is cut off or damaged ({str(error).strip()})"
        raise InputError(f"{name}: {cause}") from error


def decode(image: Image.Image) -> Image.Image:
    """The current frame, upright. It may be `image` itself."""
    check_size(*image.size)
    if isinstance(image, ImageFile.ImageFile) and image.tile and image.fp:  # not loaded yet
        if image.format == "TIFF":
            return Tiff(image.fp).picture(image.tell())
        if image.format == "PNG" and ";16" in str(image.tile[0].args) and not image.tell():
            image = _deep_png(image, image.fp)
    image.load()
    upright = image.getexif().get(ExifTags.Base.Orientation, 1) == 1
    return image if upright else ImageOps.exif_transpose(image)


def to_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):
        image = to_picture(np.asarray(image)[..., None])
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")


def _opened(source: object) -> Image.Image:
    match source:
        case Image.Image():
            return decode(source)
        case np.ndarray():
            return _from_array(source)
        case str() | os.PathLike():
            return _from_path(os.fspath(source))
        case bytes() | bytearray() | memoryview():
            if not len(source):
                raise InputError("there are no bytes")
            return _from_file(io.BytesIO(source))
        case io.BytesIO():
            return _opened(source.getvalue())  # wherever saving into it left its position
        case io.IOBase() if not isinstance(source, io.TextIOBase):
            if source.seekable():
                source.seek(0)
            return _opened(source.read())
        case {"bytes": content, "path": path}:  # a cell of a `datasets` column that is not decoded
            return _opened(content or path)
        case Mapping():
            raise InputError(f"give the image itself or its column, not a row with {', '.join(map(str, source))}")
        case Tensor():
            return _from_array(_channels_last(source))
    raise InputError("an image is a path, a PIL image or an RGB array; or a tensor, or a file's bytes")


def _from_path(path: str) -> Image.Image:
    if URL.match(path) and not os.path.exists(path):
        raise InputError("zoo opens no URLs; download the image, and give its path or its bytes")
    if os.path.getsize(path) == 0:
        raise InputError("the file is empty")
    with open(path, "rb") as file:
        return _from_file(file)


def _from_file(file: IO[bytes]) -> Image.Image:
    if is_tiff(file):
        tiff = Tiff(file)
        return tiff.picture(next(tiff.pages()))
    return decode(Image.open(file, formats=FORMATS))


def _deep_png(image: Image.Image, file: IO[bytes]) -> Image.Image:
    """Pillow keeps only the top byte of 16-bit colour, which leaves 12-bit data nearly black."""
    from imagecodecs import png_decode

    file.seek(0)
    decoded = to_picture(np.atleast_3d(png_decode(file.read())))
    decoded.getexif()[ExifTags.Base.Orientation] = image.getexif().get(ExifTags.Base.Orientation, 1)
    return decoded


def _channels_last(tensor: Tensor) -> np.ndarray:
    """From (C, H, W), as is usual for tensors, or (H, W, C); either may be a batch of one."""
    values = tensor.detach().cpu()
    array = (values.float() if values.is_floating_point() else values).numpy()  # NumPy has no bfloat16
    if array.ndim == 4 and len(array) != 1:
        raise InputError(f"a batch of {len(array)} images is for annotate_many")
    array = array[0] if array.ndim == 4 else array
    return np.moveaxis(array, 0, -1) if array.ndim == 3 and len(array) in CHANNELS else array


def _from_array(array: np.ndarray) -> Image.Image:
    if array.shape[2:] not in ((), (1,), (3,), (4,)) or array.ndim < 2 or array.dtype.kind not in "buif":
        raise InputError(f"expected numbers of shape (H, W), (H, W, 3) or (H, W, 4), got {array.dtype} {array.shape}")
    check_size(array.shape[1], array.shape[0])
    return to_picture(np.atleast_3d(array))

"""The one image loader: a path, a PIL image or an array becomes an upright 8-bit RGB image."""

import io
import os
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

import numpy as np
import pillow_heif
from PIL import ExifTags, Image, ImageFile, ImageOps, UnidentifiedImageError

from zoo.errors import InputError
from zoo.media.depth import MAX_PIXELS, check_size, to_picture
from zoo.media.tiff import Tiff, is_tiff

ImageInput = str | os.PathLike[str] | Image.Image | np.ndarray

FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "PPM", "JPEG2000", "AVIF", "HEIF")
ON_ITS_SIDE = (5, 6, 7, 8)  # EXIF orientations
# Each decoder has its own way to fail.
FAILURES = (OSError, ValueError, SyntaxError, EOFError, RuntimeError, LookupError, TypeError, struct.error)

pillow_heif.register_heif_opener()
if Image.MAX_IMAGE_PIXELS:  # Pillow's own limit would refuse real photos
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)

SUFFIXES = frozenset(suffix for suffix, kind in Image.registered_extensions().items() if kind in (*FORMATS, "MPO"))


def load_image(source: ImageInput | io.BytesIO) -> Image.Image:
    """Return `source` upright and in RGB, or raise `InputError`."""
    with explained(source):
        if isinstance(source, np.ndarray):
            return to_rgb(_from_array(source))
        if isinstance(source, Image.Image):
            return to_rgb(decode(source))
        if isinstance(source, io.BytesIO):
            return to_rgb(_from_file(source))
        if not isinstance(source, str | os.PathLike):
            raise InputError("an image is a path, a PIL image or an RGB array")
        if os.path.getsize(source) == 0:
            raise InputError("the file is empty")
        with open(source, "rb") as file:
            return to_rgb(_from_file(file))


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


def _from_array(array: np.ndarray) -> Image.Image:
    if array.shape[2:] not in ((), (1,), (3,), (4,)) or array.ndim < 2 or array.dtype.kind not in "buif":
        raise InputError(f"expected numbers of shape (H, W), (H, W, 3) or (H, W, 4), got {array.dtype} {array.shape}")
    check_size(array.shape[1], array.shape[0])
    return to_picture(np.atleast_3d(array))

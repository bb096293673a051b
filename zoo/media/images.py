"""The one image loader: a path, a PIL image or an array becomes an upright 8-bit RGB image."""

import io
import os

import numpy as np
import pillow_heif
from PIL import ExifTags, Image, ImageFile, ImageOps, UnidentifiedImageError

from zoo.errors import InputError

ImageInput = str | os.PathLike[str] | Image.Image | np.ndarray

MAX_PIXELS = 250_000_000  # the largest phone cameras have 200 million
FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "PPM", "JPEG2000", "AVIF", "HEIF")
SENSOR_DEPTHS = (8, 10, 12, 14, 16, 32)

pillow_heif.register_heif_opener()
if Image.MAX_IMAGE_PIXELS:  # Pillow's own limit would refuse real photos
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)

SUFFIXES = frozenset(suffix for suffix, kind in Image.registered_extensions().items() if kind in (*FORMATS, "MPO"))


def load_image(source: ImageInput | io.BytesIO) -> Image.Image:
    """Return `source` upright and in RGB, or raise `InputError`."""
    name = describe(source)
    try:
        if isinstance(source, np.ndarray):
            return _to_rgb(_from_array(source))
        if isinstance(source, Image.Image):
            return _to_rgb(_decode(source))
        if isinstance(source, io.BytesIO):
            return _to_rgb(_decode(Image.open(source, formats=FORMATS)))
        if not isinstance(source, str | os.PathLike):
            raise InputError("an image is a path, a PIL image or an RGB array")
        if os.path.getsize(source) == 0:
            raise InputError("the file is empty")
        with open(source, "rb") as file:
            return _to_rgb(_decode(Image.open(file, formats=FORMATS)))
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    except Image.DecompressionBombError:
        raise InputError(f"{name}: the image is past the limit of {MAX_PIXELS:,} pixels") from None
    except UnidentifiedImageError:
        raise InputError(f"{name}: not an image (the formats are {', '.join(FORMATS)})") from None
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:  # each decoder has its own kind
        cause = getattr(error, "strerror", None) or f"the image is cut off or damaged ({str(error).strip()})"
        raise InputError(f"{name}: {cause}") from error


def describe(source: object) -> str:
    """How error messages name an image."""
    if isinstance(source, str | os.PathLike):
        return os.fspath(source)
    return getattr(source, "filename", "") or f"the given {type(source).__name__}"


def _check_size(width: int, height: int) -> None:
    if width * height == 0:
        raise InputError("the image has no pixels")
    if width * height > MAX_PIXELS:
        raise InputError(f"{width}×{height} is past the limit of {MAX_PIXELS:,} pixels")


def _decode(image: Image.Image) -> Image.Image:
    _check_size(*image.size)
    if isinstance(image, ImageFile.ImageFile) and _has_deep_colour(image):
        image = _decode_deep_colour(image)
    image.load()
    upright = image.getexif().get(ExifTags.Base.Orientation, 1) == 1
    return image if upright else ImageOps.exif_transpose(image)


def _has_deep_colour(image: ImageFile.ImageFile) -> bool:
    return image.mode == "RGB" and image.format in ("PNG", "TIFF") and any("RGB;16" in str(t.args) for t in image.tile)


def _decode_deep_colour(image: ImageFile.ImageFile) -> Image.Image:
    """Pillow keeps only the top byte of 16-bit colour, which leaves 12-bit data nearly black."""
    import av

    assert image.fp is not None
    image.fp.seek(0)
    with av.open(image.fp, "r") as container:
        decoded = _from_array(next(container.decode(video=0)).to_ndarray(format="rgb48le"))
    decoded.getexif()[ExifTags.Base.Orientation] = image.getexif().get(ExifTags.Base.Orientation, 1)
    return decoded


def _from_array(array: np.ndarray) -> Image.Image:
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[..., 0]
    if array.shape[2:] not in ((), (3,), (4,)) or array.ndim < 2 or array.dtype.kind not in "buif":
        raise InputError(f"expected numbers of shape (H, W), (H, W, 3) or (H, W, 4), got {array.dtype} {array.shape}")
    _check_size(array.shape[1], array.shape[0])
    return Image.fromarray(array if array.dtype == np.uint8 else _to_bytes(array))


def _to_bytes(values: np.ndarray) -> np.ndarray:
    """Scale by the smallest range that holds the values: cameras store 10 to 14 bits in 16-bit files."""
    peak = float(values.max())
    if not np.isfinite(peak) or values.min() < 0:
        raise InputError("pixel values must be finite and not negative")
    ranges = [2.0**depth - 1 for depth in SENSOR_DEPTHS]
    if values.dtype.kind in "bf":
        ranges.insert(0, 1.0)
    white = next((limit for limit in ranges if peak <= limit), peak)
    return np.rint(values * np.float32(255 / white)).astype(np.uint8)


def _to_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):
        image = Image.fromarray(_to_bytes(np.asarray(image)))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")

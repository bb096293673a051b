"""TIFF: which pages are pictures, and their pixels. Pillow misreads deep ones, so tifffile takes those."""

import logging
from collections.abc import Iterator
from typing import IO, Any

import numpy as np
from PIL import ExifTags, Image, ImageOps

from zoo.errors import InputError
from zoo.media.depth import check_size, to_picture

SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
WHITE_IS_ZERO, BLACK_IS_ZERO, RGB = range(3)  # photometric interpretations

logging.getLogger("tifffile").addHandler(logging.NullHandler())  # what matters of it becomes an InputError


def is_tiff(file: IO[bytes]) -> bool:
    file.seek(0)
    return file.read(4) in SIGNATURES


class Tiff:
    def __init__(self, file: IO[bytes]) -> None:
        """`file` stays the caller's to close."""
        import tifffile

        file.seek(0)
        self.file, self.parsed = file, tifffile.TiffFile(file)
        self.opened: Image.Image | None = None

    def pages(self) -> Iterator[int]:
        """The numbers of the pages that are neither masks nor reduced copies. A cut-off file raises after them."""
        pages: Any = self.parsed.pages
        first = None
        for number, page in enumerate(pages):
            page = page.aspage()
            is_preview = page.is_reduced and (len(pages) > 1 or page.subifds)
            if not (is_preview or page.is_mask or (first is not None and _is_copy(page, first))):
                first = page if first is None else first
                yield number
        self.file.seek(pages.next_page_offset)
        if any(self.file.read(self.parsed.tiff.offsetsize)):
            raise EOFError("a page is missing")
        if first is None:
            raise InputError("only a preview can be read, as in a camera's RAW file; export it as JPEG or TIFF")

    def picture(self, number: int) -> Image.Image:
        """The page, upright."""
        page: Any = self.parsed.pages[number].aspage()
        check_size(page.imagewidth, page.imagelength)
        if np.max(page.bitspersample) > 8 and page.photometric in (WHITE_IS_ZERO, BLACK_IS_ZERO, RGB):
            return ImageOps.exif_transpose(_deep(page))
        self.opened = self.opened or Image.open(self.file, formats=["TIFF"])
        self.opened.seek(number)
        return ImageOps.exif_transpose(self.opened)


def _is_copy(page: Any, first: Any) -> bool:
    """Not every writer flags the levels of a pyramid. They have the first page's shape, at half its size or less."""
    scale = first.imagewidth / max(1, page.imagewidth)
    return scale > 1.9 and abs(first.imagelength / scale - page.imagelength) < 2


def _deep(page: Any) -> Image.Image:
    planes = page.asarray(squeeze=False, maxworkers=1)[:, 0]  # (separate samples, H, W, interleaved samples)
    values = np.moveaxis(planes, 0, -1).reshape(page.imagelength, page.imagewidth, -1)
    colours, has_alpha = 3 if page.photometric == RGB else 1, any(page.extrasamples[:1])
    if page.photometric == WHITE_IS_ZERO:
        picture = ImageOps.invert(to_picture(values[..., :1]))
    else:
        picture = to_picture(values[..., : colours + has_alpha])
    picture.getexif()[ExifTags.Base.Orientation] = int(page.tags.valueof("Orientation", 1))
    return picture

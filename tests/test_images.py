import io
import struct
import subprocess
import sys
import zlib
from pathlib import Path
from tempfile import SpooledTemporaryFile

import datasets
import imagecodecs
import numpy as np
import pytest
import tifffile
import torch
from PIL import Image

import zoo
from tests.photos import PERSON
from zoo.media.images import image_size, is_one_image, load_image
from zoo.media.listing import find_images

PICTURE = PERSON.image.crop((150, 40, 300, 160))
RGB, GREY = np.asarray(PICTURE), np.asarray(PICTURE.convert("L"))
DEEP = RGB * np.uint16(257)
TURNS = Image.Transpose


def difference(image, expected):
    expected = expected if expected.ndim == 3 else expected[..., None]
    return np.abs(np.asarray(image).astype(int) - expected).mean()


def png(width, height, depth, rows):
    def chunk(kind, body):
        return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, depth, 2, 0, 0, 0))
    pixels = zlib.compress(b"".join(b"\0" + row.tobytes() for row in rows))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", pixels) + chunk(b"IEND", b"")


@pytest.mark.parametrize(
    ("name", "mode"),
    [
        *((f"a.{suffix}", "RGB") for suffix in ("jpg", "png", "webp", "tif", "bmp", "heic", "avif")),
        *(("a.png", mode) for mode in ("L", "LA", "P", "RGBA")),
        ("a.jpg", "CMYK"),
        ("a.gif", "P"),
        ("кошка 猫 é.JPG", "RGB"),
    ],
)
def test_each_format_and_mode_gives_the_same_picture(tmp_path, name, mode):
    converted = PICTURE.quantize() if mode == "P" else PICTURE.convert(mode)
    converted.save(tmp_path / name, quality=95)
    image = load_image(tmp_path / name)
    assert image.mode == "RGB"
    assert difference(image, GREY if mode.startswith("L") else RGB) < 4


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tif", "heic"])
@pytest.mark.parametrize(
    ("orientation", "stored"),
    [
        (2, TURNS.FLIP_LEFT_RIGHT),
        (3, TURNS.ROTATE_180),
        (5, TURNS.TRANSPOSE),
        (6, TURNS.ROTATE_90),
        (8, TURNS.ROTATE_270),
    ],
)
def test_exif_orientation_is_applied_once(tmp_path, suffix, orientation, stored):
    exif, path = Image.Exif(), tmp_path / f"a.{suffix}"
    exif[274] = orientation
    PICTURE.transpose(stored).save(path, exif=exif.tobytes(), quality=95)
    with Image.open(path) as opened:
        for image in (load_image(path), load_image(opened), load_image(load_image(path))):
            assert difference(image, RGB) < 4
    assert image_size(path) == PICTURE.size


@pytest.mark.parametrize("bits", [10, 12, 16])
@pytest.mark.parametrize("name", ["grey.png", "grey.tif", "colour.png", "colour.tif"])
def test_deep_images_keep_their_brightness(tmp_path, bits, name):
    expected = GREY if "grey" in name else RGB
    values, path = np.rint(expected / 255 * (2**bits - 1)).astype(np.uint16), tmp_path / name
    if name == "colour.png":
        path.write_bytes(png(*PICTURE.size, 16, values.astype(">u2")))
    elif name == "grey.png":
        Image.fromarray(values).save(path)
    else:
        tifffile.imwrite(path, values)
    assert difference(load_image(path), expected) < 1


@pytest.mark.parametrize(
    ("values", "options"),
    [
        (DEEP, {"tile": (32, 32), "compression": "zlib"}),
        (DEEP, {"compression": "lzw", "predictor": True, "byteorder": ">"}),
        (DEEP.transpose(2, 0, 1), {"photometric": "rgb", "planarconfig": "separate"}),
        (np.dstack([DEEP >> 4, np.full(GREY.shape, 65535, np.uint16)]), {"extrasamples": ["unassalpha"]}),
        (np.rot90(DEEP), {"extratags": [(274, "H", 1, 6)]}),
        (RGB / 255, {"photometric": "rgb"}),
        (65535 - GREY * np.uint16(257), {"photometric": "miniswhite"}),
        (255 - GREY, {"photometric": "miniswhite"}),
        (RGB.transpose(2, 0, 1), {"photometric": "rgb", "planarconfig": "separate"}),
    ],
)
def test_every_layout_of_a_tiff_gives_the_same_picture(tmp_path, values, options):
    tifffile.imwrite(tmp_path / "a.tif", values, **options)
    assert difference(load_image(tmp_path / "a.tif"), GREY if values.ndim == 2 else RGB) < 1


def test_a_deep_tiff_that_pillow_opened_is_read_in_full(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", DEEP >> 4, tile=(32, 32))
    with Image.open(tmp_path / "a.tif") as opened:
        assert difference(load_image(opened), RGB) < 1


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_a_hot_pixel_does_not_darken_a_deep_png(tmp_path, channels):
    expected = GREY if channels < 3 else RGB
    values = np.dstack([expected * np.uint16(16), *[np.full(GREY.shape, 65535, np.uint16)] * (1 - channels % 2)])
    values[7, 7] = 65535
    (tmp_path / "a.png").write_bytes(imagecodecs.png_encode(values.squeeze()))
    assert difference(load_image(tmp_path / "a.png"), expected) < 1


@pytest.mark.parametrize("white", [1, 255])
def test_floats_may_overshoot(white):
    values = (RGB / 255 * 1.2 - 0.05) * white
    assert difference(load_image(values), (RGB * 1.2 - 12.75).clip(0, 255)) < 0.5


def test_a_small_subject_on_black_keeps_its_range():
    values = np.zeros((400, 400), np.uint16)
    values[:10, :10] = 2048
    assert load_image(values).getpixel((5, 5)) == (128, 128, 128)


def test_what_is_transparent_is_white():
    assert load_image(Image.new("RGBA", (4, 4), (255, 0, 0, 0))).getpixel((0, 0)) == (255, 255, 255)


@pytest.mark.parametrize("array", [RGB, RGB / 255, RGB.astype(np.float32), RGB.astype(int), RGB[::-1].copy()[::-1]])
def test_arrays(array):
    assert difference(load_image(array), RGB) == 0


def test_tensors():
    first = torch.tensor(RGB).permute(2, 0, 1)
    for tensor in (first, first[None], torch.tensor(RGB), (first / 255).requires_grad_(), first.bfloat16()):
        assert difference(load_image(tensor), RGB) == 0
    assert difference(load_image(torch.tensor(GREY)[None]), GREY) == 0
    assert (is_one_image(first), is_one_image(first[None])) == (True, False)
    assert not is_one_image({"a.jpg": "horse", "b.jpg": "cow"})


def test_bytes_and_open_files_are_read_as_their_file_is(tmp_path):
    exif = Image.Exif()
    exif[0x112] = 6
    for target in (tmp_path / "a.png", saved := io.BytesIO()):
        PICTURE.transpose(TURNS.ROTATE_90).save(target, "PNG", exif=exif)
    with open(tmp_path / "a.png", "rb") as file, SpooledTemporaryFile() as upload:
        upload.write(saved.getvalue())
        for source in (saved.getvalue(), bytearray(saved.getvalue()), saved, file, file, upload):
            assert is_one_image(source)
            assert difference(load_image(source), RGB) == 0


def test_a_datasets_column_decoded_or_not(finder):
    cells = [{"bytes": None, "path": str(PERSON.path)}, {"bytes": PERSON.path.read_bytes(), "path": None}]
    rows = datasets.Dataset.from_dict({"image": cells})
    rows, expected = rows.cast_column("image", datasets.Image()), finder.annotate(PERSON.path).boxes
    for table in (rows, rows.cast_column("image", datasets.Image(decode=False)), rows.with_format("numpy")):
        assert [faces.boxes for faces in finder.annotate_many(table["image"])] == [pytest.approx(expected)] * 2


def test_bgr_where_the_caller_says_so():
    for pixels in (RGB[..., ::-1], np.dstack([DEEP[..., ::-1], np.full_like(DEEP[..., 0], 65535)])):
        assert difference(zoo.from_bgr(pixels), RGB) == 0
    with pytest.raises(zoo.InputError, match="could not read"):
        zoo.from_bgr(None)


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (RGB.transpose(2, 0, 1), "shape"),
        (np.zeros((0, 5, 3), np.uint8), "no pixels"),
        (np.full((5, 5), np.nan), "finite"),
        (RGB / 127 - 1, "negative"),
        (b"", "no bytes"),
        (b"file,x,y", "not an image"),
        ("https://example.invalid/cat.jpg", "download the image"),
        (Path("https://example.invalid/cat.jpg"), "download the image"),
        ({"image": PICTURE, "label": 1}, "not a row with image, label"),
        (torch.zeros(2, 3, 8, 8), "batch of 2 images is for annotate_many"),
        (None, "a path, a PIL image or an RGB array"),
    ],
)
def test_bad_values_name_the_cause(source, cause):
    with pytest.raises(zoo.InputError, match=cause):
        load_image(source)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "No such file"),
        (b"", "empty"),
        (b"file,x,y\n", "not an image"),
        (png(20_000, 20_000, 8, []), "past the limit"),
        (png(90_000, 90_000, 8, []), "past the limit"),
    ],
)
@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
def test_bad_files_name_the_file_and_the_cause(tmp_path, content, cause):
    if content is not None:
        (tmp_path / "bad.png").write_bytes(content)
    with pytest.raises(zoo.InputError, match=rf"bad\.png: .*{cause}"):
        load_image(tmp_path / "bad.png")


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "heic", "tif"])
def test_a_cut_off_file_is_refused(tmp_path, suffix):
    path = tmp_path / f"a.{suffix}"
    PICTURE.save(path)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.raises(zoo.InputError, match="cut off"):
        load_image(path)


def test_folders_are_searched_without_hidden_files(tmp_path):
    for name in ("b.JPG", "sub/a.heic", "._b.JPG", ".thumbs/c.jpg", "notes.txt"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert find_images(tmp_path) == [tmp_path / "b.JPG", tmp_path / "sub/a.heic"]


def test_files_that_other_tools_wrote(shared):
    images = {path.name: load_image(path) for path in find_images(shared / "samples" / "images")}
    assert len(images) > 15
    assert all(image.mode == "RGB" and np.asarray(image).std() > 5 for image in images.values())
    for number in (3, 6, 7):
        assert difference(images[f"Portrait_{number}.jpg"], np.asarray(images["Portrait_1.jpg"])) < 8


def test_a_plain_photo_loads_no_other_decoder():
    script = (
        "import sys; from zoo.media.images import load_image; from zoo.media.video import is_video; "
        "is_video(sys.argv[1]), load_image(sys.argv[1]); print(*sys.modules)"
    )
    loaded = subprocess.run([sys.executable, "-c", script, PERSON.path], capture_output=True, text=True, check=True)
    assert not {"av", "h5py", "imagecodecs", "openpyxl", "pandas", "tifffile"} & set(loaded.stdout.split())

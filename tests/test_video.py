import io
from fractions import Fraction

import av
import numpy as np
import pytest
import tifffile
from PIL import Image

import zoo
from zoo.media.images import load_image
from zoo.media.video import frames, is_video, length

SIZE = (64, 48)


def shade(index):
    """A picture that says which frame it is."""
    return Image.new("RGB", SIZE, (20 + 16 * index,) * 3)


def shown(frame):
    return round((np.asarray(frame.image()).mean() - 20) / 16)


def film(path, count=8, codec="libx264", form=None, ticks=None, picture=shade, setup=None, tamper=None, **options):
    """At 25 frames a second. `setup` may change the stream, and `tamper` each packet."""
    with av.open(str(path), "w", form) as container:
        stream = container.add_stream(codec, 25, options={"threads": "1", **options})
        stream.cctx.width, stream.cctx.height = SIZE
        stream.cctx.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        if setup:
            setup(stream)
        packets = []
        for index in range(count):
            frame = av.VideoFrame.from_image(picture(index))
            frame.pts, frame.time_base = ticks[index] if ticks else index, Fraction(1, 25)
            packets += stream.encode(frame)
        for index, packet in enumerate(packets + stream.encode()):
            if tamper:
                tamper(index, packet)
            container.mux(packet)
    return path


def until_error(path, cause):
    found = []
    with pytest.raises(zoo.InputError, match=cause):
        found.extend(frames(path))
    return found


B_FRAMES = {"x264-params": "bframes=3:b-adapt=0:scenecut=0"}


@pytest.mark.parametrize(
    ("name", "form", "codec"),
    [
        *((name, None, "libx264") for name in ("a.ts", "a.h264", "a.avi", "a.mkv", "a.flv", "a.asf", "a.MP4")),
        *((name, None, "mpeg2video") for name in ("a.vob", "a.mxf", "a.m2v")),
        ("a.mod", "mpeg", "mpeg2video"),
        ("a.avi", None, "mpeg4"),
        ("a.ogv", None, "libvpx"),
    ],
)
def test_every_container_gives_its_frames_in_order_with_their_times(tmp_path, name, form, codec):
    options = B_FRAMES if codec == "libx264" else {"bf": "2"} if "mpeg" in codec else {}
    path = film(tmp_path / name, 12, codec, form, **options)
    found = list(frames(path))
    assert [(frame.index, shown(frame)) for frame in found] == [(index, index) for index in range(12)]
    assert [frame.time for frame in found] == pytest.approx(np.arange(12) / 25)
    assert (is_video(path), length(path).frames) == (True, 12)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts"])
def test_uneven_times_are_kept(tmp_path, name):
    ticks = [0, 1, 2, 9, 10, 11, 30, 31]
    found = frames(film(tmp_path / name, ticks=ticks, **B_FRAMES))
    assert [frame.time for frame in found] == pytest.approx(np.divide(ticks, 25))


def test_a_bare_stream_that_was_put_into_an_mp4_keeps_its_order(tmp_path):
    def restamp(index, packet):
        packet.pts = packet.dts = index

    found = frames(film(tmp_path / "a.mp4", tamper=restamp, **B_FRAMES))
    assert [frame.time for frame in found] == pytest.approx(np.arange(8) / 25)


@pytest.mark.parametrize("options", [{"bf": "0"}, B_FRAMES])
def test_time_goes_on_where_recordings_were_joined(tmp_path, options):
    (tmp_path / "joined.mts").write_bytes(film(tmp_path / "a.ts", **options).read_bytes() * 3)
    assert [frame.time for frame in frames(tmp_path / "joined.mts")] == pytest.approx(np.arange(24) / 25)


@pytest.mark.parametrize(
    ("name", "codec", "options"),
    [("a.mjpeg", "mjpeg", {}), ("a.hevc", "libx265", {"x265-params": "vui-timing-info=0:log-level=0:pools=none"})],
)
def test_a_stream_with_no_rate_has_no_times(tmp_path, name, codec, options):
    found = frames(film(tmp_path / name, 4, codec, **options))
    assert [(frame.index, frame.time) for frame in found] == [(index, None) for index in range(4)]


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
def test_frames_are_stretched_turned_and_mirrored_as_a_player_does(tmp_path, degrees, mirrored):
    stored = Image.new("RGB", SIZE)
    stored.paste("white", (0, 0, 32, 16))

    def setup(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(3, 2)
        stream.set_display_rotation(degrees, hflip=mirrored)

    (frame,) = frames(film(tmp_path / "a.mp4", 1, picture=lambda _: stored, setup=setup))
    expected = np.rot90(stored.resize((96, 48)), degrees // 90)[:, :: -1 if mirrored else 1]
    assert np.abs(np.asarray(frame.image()) - expected.astype(int)).mean() < 3


def test_a_title_in_any_encoding_is_no_obstacle(tmp_path):
    path = film(tmp_path / "a.avi", setup=lambda stream: stream.container.metadata.update(title="cafe"))
    path.write_bytes(path.read_bytes().replace(b"cafe", b"caf\xe9"))
    assert len(list(frames(path))) == length(path).frames == 8


@pytest.mark.parametrize(
    ("name", "codec", "lost"),
    [("a.mp4", "libx264", [3, 4]), ("a.mp4", "libx264", [11]), ("a.avi", "mjpeg", [0, 5])],
)
def test_frames_after_damage_keep_their_numbers_and_times(tmp_path, name, codec, lost):
    path = film(tmp_path / name, 12, codec, g="1")
    content = bytearray(path.read_bytes())
    with av.open(str(path)) as container:
        for index, packet in enumerate(container.demux()):
            if index in lost:
                content[packet.pos : packet.pos + packet.size] = b"\x55" * packet.size
    path.write_bytes(content)
    found, kept = until_error(path, rf"{name}: .*frame {lost[0]} "), [index for index in range(12) if index not in lost]
    assert [frame.index for frame in found] == [shown(frame) for frame in found] == kept
    assert [frame.time for frame in found] == pytest.approx(np.divide(kept, 25))


@pytest.mark.parametrize("name", ["a.mkv", "a.avi", "a.flv"])
def test_a_video_shorter_than_its_header_says_is_cut_off(tmp_path, name):
    rng = np.random.default_rng(0)
    path = film(tmp_path / name, 40, picture=lambda _: Image.fromarray(rng.integers(0, 255, (48, 64, 3), np.uint8)))
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    assert 10 < len(until_error(path, "cut off")) < 40


def test_sound_that_outlasts_the_picture_is_no_damage(tmp_path):
    with av.open(str(tmp_path / "a.mkv"), "w") as container:
        video, sound = container.add_stream("mpeg4", 25), container.add_stream("flac", 8000, layout="mono")
        silence = av.AudioFrame.from_ndarray(np.zeros((1, 24000), np.int16), layout="mono")
        silence.sample_rate, silence.pts = 8000, 0
        container.mux(video.encode(av.VideoFrame.from_image(shade(0))) + video.encode())
        container.mux(sound.encode(silence) + sound.encode())
    assert (len(list(frames(tmp_path / "a.mkv"))), round(length(tmp_path / "a.mkv").seconds)) == (1, 3)


def test_a_playlist_opens_no_other_file(tmp_path):
    (tmp_path / "list.ts").write_text(f"ffconcat version 1.0\nfile {film(tmp_path / 'a.mp4').name}\n")
    assert until_error(tmp_path / "list.ts", "not a video") == []


@pytest.mark.parametrize("suffix", ["gif", "png", "webp", "avif", "tif", "heic"])
def test_an_image_with_several_frames_is_a_video(tmp_path, suffix):
    one, several = tmp_path / f"one.{suffix}", tmp_path / f"several.{suffix}"
    shade(0).save(one)
    timed = {} if suffix in ("tif", "heic") else {"duration": [100, 300, 100]}
    shade(0).save(several, save_all=True, append_images=[shade(1), shade(2)], **timed)
    assert (is_video(one), is_video(several), length(several).frames) == (False, True, 3)
    found = list(frames(several))
    assert [(frame.index, shown(frame)) for frame in found] == [(0, 0), (1, 1), (2, 2)]
    assert [frame.time for frame in found] == ([0, 0.1, 0.4] if timed else [None] * 3)


def test_previews_are_not_frames(tmp_path):
    large, small = np.asarray(shade(9)), np.asarray(shade(0).reduce(4))
    for name, pages in {
        "thumbnail-first.tif": [(small[:, :9], 1), (large, 0)],
        "pyramid.tif": [(large, 0), (small, 0)],
    }.items():
        with tifffile.TiffWriter(tmp_path / name) as tiff:
            for page, flag in pages:
                tiff.write(page, subfiletype=flag)
    shade(9).save(tmp_path / "phone.jpg", "MPO", save_all=True, append_images=[shade(0)])
    assert [(is_video(path), load_image(path).size) for path in tmp_path.iterdir()] == [(False, SIZE)] * 3


def test_a_deep_stack_is_read_past_a_damaged_page_and_up_to_a_cut(tmp_path):
    pages = np.array([shade(index).convert("L") for index in range(5)], np.uint16)
    tifffile.imwrite(whole := io.BytesIO(), pages, compression="zlib")
    content = bytearray(whole.getvalue())
    parsed = tifffile.TiffFile(io.BytesIO(content)).pages
    (tmp_path / "cut.tif").write_bytes(content[: parsed[1].offset])
    assert is_video(tmp_path / "cut.tif")
    assert len(until_error(tmp_path / "cut.tif", "cut off")) == 1
    content[parsed[2].dataoffsets[0]] ^= 0xFF
    (tmp_path / "a.tif").write_bytes(content)
    assert [shown(frame) for frame in until_error(tmp_path / "a.tif", "frame 2 is damaged")] == [0, 1, 3, 4]


def test_a_file_that_cannot_be_opened_is_left_to_fail_as_a_photo(tmp_path):
    (tmp_path / "a.tif").write_bytes(b"II*\0\xff\xff\0\0")
    assert (is_video(tmp_path / "a.tif"), is_video(tmp_path / "missing.gif")) == (False, False)
    with pytest.raises(zoo.InputError, match="cut off"):
        load_image(tmp_path / "a.tif")


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("suffix", ["tif", "tiff", "gif", "png", "webp", "mkv", "avi", "ts", "mp4"])
def test_damage_anywhere_gives_frames_or_a_message(tmp_path, suffix):
    path, rng = tmp_path / f"a.{suffix}", np.random.default_rng(0)
    if suffix == "tiff":
        tifffile.imwrite(path, np.ones((5, 6, 7), np.uint16))
    elif is_video(path):
        film(path)
    else:
        shade(0).reduce(8).save(path, save_all=True, append_images=[shade(1).reduce(8)] * 2)
    whole, messages = np.fromfile(path, np.uint8), []
    for _ in range(20):
        content = whole.copy()
        content[rng.integers(len(content), size=3)] = rng.integers(256, size=3)
        content.tofile(path)
        try:
            pictures = [frame.image() for frame in frames(path)] if is_video(path) else [load_image(path)]
        except zoo.InputError as error:
            messages.append(str(error))
        else:
            assert {picture.mode for picture in pictures} == {"RGB"}
    assert all(message.startswith(str(path)) for message in messages)

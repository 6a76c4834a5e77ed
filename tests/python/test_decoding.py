"""Files decode to the pixels of Pillow's `convert("RGB")`, or to an error that says what is wrong."""

import io
import struct
import zlib

import numpy as np
import pytest
from PIL import Image, ImageOps, PngImagePlugin
from torchvision.transforms import v2

import ringfeed

pytestmark = pytest.mark.filterwarnings("ignore:Palette images with Transparency")


def noise(mode="RGB", height=37, width=53):
    rgba = Image.fromarray(np.random.default_rng(0).integers(0, 256, (height, width, 4), dtype=np.uint8))
    return rgba.convert(mode) if "A" in mode else rgba.convert("RGB").convert(mode)


def encode(image, kind, **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def pillow(data):
    return np.asarray(Image.open(io.BytesIO(data)).convert("RGB"))


def batches(paths, **options):
    return iter(ringfeed.DataLoader(ringfeed.Images(paths, [0] * len(paths), **options), batch_size=1, seed=0))


def pixels(batch):
    return batch[0][0].permute(1, 2, 0).numpy()


@pytest.fixture
def write(tmp_path):
    """Writes files under names that say nothing true about their formats."""

    def write(*contents):
        paths = [tmp_path / f"{i}.JPEG" for i in range(len(contents))]
        for path, content in zip(paths, contents, strict=True):
            path.write_bytes(content)
        return paths

    return write


def chunk(kind, data):
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


def png(height, width, depth, colour, rows, extra=b"", interlace=0):
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, depth, colour, 0, 0, interlace))
    data = chunk(b"IDAT", zlib.compress(b"".join(b"\0" + bytes(row) for row in rows)))
    return b"\x89PNG\r\n\x1a\n" + header + extra + data + chunk(b"IEND", b"")


def interlaced_png():
    image = np.asarray(noise())
    passes = [(0, 8, 0, 8), (0, 8, 4, 8), (4, 8, 0, 4), (0, 4, 2, 4), (2, 4, 0, 2), (0, 2, 1, 2), (1, 2, 0, 1)]
    rows = [row.tobytes() for y, down, x, across in passes for row in image[y::down, x::across]]
    return png(37, 53, 8, 2, rows, interlace=1)


def junk(size):
    return np.random.default_rng(size).bytes(size)


def bmp(bits, data=None, *, header=40, compression=0, masks=(), height=5, width=7, colours=0):
    if header == 12:
        info = struct.pack("<IHHHH", header, width, height, 1, bits)
    else:
        info = struct.pack("<IiiHHI12xI4x", header, width, height, 1, bits, compression, colours)
    info = (info + struct.pack(f"<{len(masks)}I", *masks)).ljust(header, b"\0")
    if bits <= 8:
        info += junk((colours or 1 << bits) * (3 if header == 12 else 4))
    return b"BM" + struct.pack("<8xI", 14 + len(info)) + info + (data or junk(5 * 28))


def ycck():
    data = encode(noise("CMYK"), "JPEG")
    transform = data.index(b"Adobe") + 11
    return data[:transform] + b"\2" + data[transform + 1 :]


def black_ink():
    return encode(Image.frombytes("CMYK", (53, 37), noise("RGBA").tobytes()), "JPEG")


def animation(kind):
    first = Image.new("RGBA", (53, 37))
    first.paste(noise("RGBA", 20, 20), (10, 6))
    return encode(first, kind, save_all=True, append_images=[noise("RGBA")], lossless=True)


def flipped_bit(data, at):
    return data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :]


JPEG = encode(noise(height=64, width=64), "JPEG")
GREY_ROWS = [junk(7)] * 3

READABLE = {
    **{f"jpeg {mode}": encode(noise(mode), "JPEG") for mode in ("L", "CMYK")},
    **{f"jpeg {how}": encode(noise(), "JPEG", subsampling=how) for how in ("4:4:4", "4:2:2", "4:2:0")},
    "jpeg progressive": encode(noise(), "JPEG", progressive=True),
    "jpeg stored as RGB": encode(noise(), "JPEG", keep_rgb=True),
    "jpeg YCCK": ycck(),
    "jpeg with black ink": black_ink(),
    "jpeg MPO": encode(noise(), "MPO", save_all=True, append_images=[noise("L")]),
    "jpeg with trailing bytes": JPEG + junk(99),
    "jpeg with stray bytes in its header": JPEG.replace(b"\xff\xc0", b"stray\xff\xc0", 1),
    "jpeg with zeros for an end marker": JPEG[:-2] + bytes(32),
    "jpeg with an early end marker": JPEG[:-700] + JPEG[-2:],
    **{f"png {mode}": encode(noise(mode), "PNG") for mode in ("1", "L", "LA", "P", "RGB", "RGBA")},
    "png palette with transparency": encode(noise("P"), "PNG", transparency=junk(100)),
    "png with a short palette": png(3, 7, 8, 3, GREY_ROWS, chunk(b"PLTE", junk(300))),
    **{f"png {depth}-bit grey": png(3, 56 // depth, depth, 0, GREY_ROWS) for depth in (2, 4)},
    **{f"png 16-bit type {kind}": png(3, 4, 16, kind, [junk(8 * n)] * 3) for kind, n in ((2, 3), (4, 2), (6, 4))},
    "png interlaced": interlaced_png(),
    "png with odd chunks": png(3, 7, 8, 0, GREY_ROWS, chunk(b"ABCD", b"?") + chunk(b"PLTE", b"abc")),
    "png with no end marker": encode(noise(), "PNG")[:-12],
    "png with a wrong chunk checksum": flipped_bit(encode(noise(), "PNG"), -13),
    "png animation": animation("PNG"),
    **{f"webp lossy {mode}": encode(noise(mode), "WEBP") for mode in ("RGB", "RGBA")},
    **{f"webp lossless {mode}": encode(noise(mode), "WEBP", lossless=True) for mode in ("RGB", "RGBA")},
    "webp animation": animation("WEBP"),
    **{f"bmp {mode}": encode(noise(mode), "BMP") for mode in ("1", "L", "RGBA")},
    **{f"bmp {bits}-bit": bmp(bits) for bits in (1, 4, 8, 16, 24, 32)},
    **{f"bmp {size}-byte header": bmp(8, header=size) for size in (12, 52, 56, 64, 108, 124)},
    "bmp top-down": bmp(24, height=-5),
    "bmp with a short palette": bmp(8, colours=100),
    "bmp 565": bmp(16, compression=3, masks=(0xF800, 0x7E0, 0x1F)),
    "bmp alpha first": bmp(32, header=124, compression=3, masks=(0xFF000000, 0xFF0000, 0xFF00, 0xFF)),
    "bmp RLE8": bmp(8, bytes.fromhex("0901 0000 0003 02030400 0205 0000 0002 0301 0406 0000 0707 0001"), compression=1),
    "bmp RLE4": bmp(4, bytes.fromhex("0712 0000 0005 34567000 0289 0000 0002 0301 04ab 0000 07cd 0001"), compression=2),
}

BROKEN = {
    "empty": (b"", "empty"),
    "text": (b"<html>Not found</html>", "reads JPEG, PNG, WebP and BMP"),
    **{kind: (encode(noise(), kind), f"format is {kind}") for kind in ("GIF", "TIFF", "PPM")},
    **{f"cut {kind}": (encode(noise(), kind)[:-99], "truncated") for kind in ("JPEG", "PNG", "WEBP", "BMP")},
    "huge JPEG": (JPEG.replace(struct.pack(">BHH", 8, 64, 64), struct.pack(">BHH", 8, 65000, 65000)), "too large"),
    "huge PNG": (png(2**30, 2**30, 8, 0, GREY_ROWS), "too large"),
    "huge BMP": (bmp(24, height=2**31 - 1, width=2**31 - 1), "too large"),
    "damaged PNG": (flipped_bit(encode(noise(), "PNG", compress_level=0), 999), "cannot decode this PNG"),
    "hollow PNG": (png(13000, 13000, 8, 0, GREY_ROWS), "truncated"),
}


@pytest.mark.parametrize("kind", READABLE)
def test_pixels_equal_pillows(write, kind):
    np.testing.assert_array_equal(pixels(next(batches(write(READABLE[kind])))), pillow(READABLE[kind]))


def test_a_16_bit_grey_ramp_stays_a_ramp(write):
    ramp = np.arange(65536, dtype=np.uint16).reshape(256, 256)
    decoded = pixels(next(batches(write(encode(Image.fromarray(ramp), "PNG")))))
    np.testing.assert_array_equal(decoded, np.dstack([ramp >> 8] * 3))


@pytest.mark.parametrize("kind", BROKEN)
def test_a_broken_file_is_an_error_even_where_the_crop_is_intact(write, kind):
    data, cause = BROKEN[kind]
    paths = write(JPEG, data, JPEG)
    loader = batches(paths, transform=v2.Compose([v2.CenterCrop(2), v2.PILToTensor()]))
    first = pixels(next(loader))
    with pytest.raises(ringfeed.DataError, match=cause) as error:
        next(loader)
    assert str(paths[1]) in str(error.value)
    np.testing.assert_array_equal(pixels(next(loader)), first)


def test_a_vanished_file_is_an_error_with_its_path_and_index(write):
    paths = write(*[JPEG] * 8)
    loader = batches(paths)
    paths[7].unlink()
    for _ in range(7):
        next(loader)
    with pytest.raises(ringfeed.DataError) as error:
        next(loader)
    assert str(paths[7]) in str(error.value)
    assert " 7" in str(error.value).replace(str(paths[7]), "")


def oriented(how, orientation):
    exif = Image.Exif()
    exif[0x112] = orientation
    xmp = f'<rdf:Description tiff:Orientation="{orientation}"/>'
    text = PngImagePlugin.PngInfo()
    if how == "PNG profile":
        text.add_text("Raw profile type exif", f"\nexif\n32\n{exif.tobytes().hex()}\n", zip=True)
    elif how == "PNG XMP":
        text.add_itxt("XML:com.adobe.xmp", xmp)
    options = {"EXIF": {"exif": exif}, "XMP": {"xmp": xmp.encode()}}.get(how.split()[1], {})
    return encode(noise(), how.split()[0], pnginfo=text, **options)


@pytest.mark.parametrize(
    "how", ["JPEG EXIF", "JPEG XMP", "PNG EXIF", "PNG profile", "PNG XMP", "WEBP EXIF", "WEBP XMP"]
)
def test_orientation_is_applied_only_on_request(write, how):
    paths = write(*(oriented(how, orientation) for orientation in range(10)))
    crop = v2.CenterCrop((20, 30))
    transform = v2.Compose([crop, v2.PILToTensor()])
    for path, batch in zip(paths, batches(paths), strict=True):
        np.testing.assert_array_equal(pixels(batch), pillow(path.read_bytes()))
    for path, batch in zip(paths, batches(paths, transform=transform, apply_exif_orientation=True), strict=True):
        with Image.open(path) as image:
            np.testing.assert_array_equal(pixels(batch), np.asarray(crop(ImageOps.exif_transpose(image))))


def test_public_images_decode_where_pillow_does_and_to_its_pixels(test_data):
    paths = sorted(
        path for path in test_data.rglob("*") if path.suffix.lower() in (".jpg", ".jpeg", ".png", ".webp", ".bmp")
    )
    assert paths
    loader = batches(paths)
    for path in paths:
        try:
            with Image.open(path) as image:
                ramp = image.mode == "I;16"
                expected = np.dstack([np.asarray(image) >> 8] * 3) if ramp else np.asarray(image.convert("RGB"))
        except OSError:
            with pytest.raises(ringfeed.DataError, match=path.name):
                next(loader)
        else:
            assert np.array_equal(pixels(next(loader)), expected), path

"""Images with more than 8 bits mean the same throughout a run."""

import struct
import tomllib
import zlib

import numpy as np
import pandas as pd
import pytest
import tifffile
from PIL import Image
from support import ROOT, command, tool, without

import label2label
from label2label import UserError
from label2label.data.images import Framing, open_image

TWELVE_BITS = Framing(8, 8, value_range=(0, 4095))
VALUES = np.random.default_rng(0).integers(4096, size=(8, 8, 3)).astype(np.uint16)


def write_png(path, values):
    """Pillow writes no 16-bit colour."""
    kind = {2: 4, 3: 2, 4: 6}[values.shape[2]]
    rows = b"".join(b"\0" + row.astype(">u2").tobytes() for row in values)
    chunks = (
        b"IHDR" + struct.pack(">IIBBBBB", 8, 8, 16, kind, 0, 0, 0),
        b"IDAT" + zlib.compress(rows),
        b"IEND",
    )
    framed = ((len(c) - 4).to_bytes(4) + c + zlib.crc32(c).to_bytes(4) for c in chunks)
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(framed))


@pytest.mark.parametrize("kind", ["png", "alpha", "grey and alpha", "<", ">", "zlib"])
def test_twelve_bit_colour_keeps_every_bit(kind, tmp_path):
    values, path, opaque = VALUES, tmp_path / "image", np.full((8, 8), 65_535)
    if kind == "grey and alpha":
        write_png(path, np.dstack([values[..., 0], opaque]))
        values = values[..., [0, 0, 0]]
    elif kind in ("png", "alpha"):
        write_png(path, values if kind == "png" else np.dstack([values, opaque]))
    else:
        tifffile.imwrite(path, values, **{"compression" if kind == "zlib" else "byteorder": kind})
    np.testing.assert_array_equal(TWELVE_BITS.read(path), (values / 4095 * 255).round())
    with pytest.raises(UserError, match="--value-range=0,4095"):
        open_image(path)
    assert Framing(8, 8).read(path).max() < 16  # as runs of formats 1 and 2 read it


def test_colour_in_separate_planes_is_refused(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", VALUES.T, photometric="rgb", planarconfig="separate")
    with pytest.raises(UserError, match="interleaved"):
        TWELVE_BITS.read(tmp_path / "a.tif")


@pytest.mark.parametrize(("kind", "white"), [("u1", 255), ("u2", 4095), ("f4", 4095)])
def test_white_is_zero(kind, white, tmp_path):
    values = np.linspace(0, white, 64).reshape(8, 8).astype(kind)
    tifffile.imwrite(tmp_path / "a.tif", values, photometric="miniswhite")
    pixels = TWELVE_BITS.read(tmp_path / "a.tif")[..., 0]
    np.testing.assert_allclose(pixels, 255 - values / white * 255, atol=0.51)


def test_one_scale_serves_a_run_and_its_export(sheet, toy, tmp_path, capfd):
    table = sheet[:40].assign(image=[f"{i}.png" for i in range(40)])
    for i, path in enumerate(toy.paths(slice(40))):
        values = np.asarray(Image.open(path).convert("L"), np.uint16) * (16 if i % 2 else 1)
        values[0, 0] = 65_535 if i % 3 else 0  # a stuck pixel
        Image.fromarray(values).save(tmp_path / f"{i}.png")
    table.to_csv(tmp_path / "labels.csv")
    how = ["--profile", "smoke", "--method", "fc", "--set", "steps=2", "--out", tmp_path / "run"]
    command("train", tmp_path / "labels.csv", *how)
    assert "4095 as white" in capfd.readouterr().err
    label2label.export(tmp_path / "run", tmp_path / "model.onnx")
    for model in map(label2label.load, (tmp_path / "run", tmp_path / "model.onnx")):
        for brightest in 1000, 4000, 16_000, 60_000:
            (frame := np.full((48, 48), 1000, np.uint16))[0, 0] = brightest
            assert model.framing.read(frame)[9, 9, 0] == 62
        with pytest.raises(UserError, match="outside the value range 0 to 4095"):
            model.predict(frame * 10)


def test_a_model_without_a_range_uses_the_formats_or_refuses():
    model = label2label.load(run := label2label.train("toy", method="fc", profile="smoke"))
    twelve_bits = np.tile(VALUES, (6, 6, 1))
    for values, white in (twelve_bits * 8, 65_535), (twelve_bits / 8190, 1):
        hot = values.copy()
        hot[0, 0] = 65_535
        expected = (values / white * 255).round()
        np.testing.assert_array_equal(model.framing.read(hot)[9:-9, 9:-9], expected[9:-9, 9:-9])
    for hot_pixel in 0, 65_535:
        twelve_bits[0, 0] = hot_pixel
        with pytest.raises(UserError, match="--value-range=0,4095"):
            model.predict(twelve_bits)
    told = label2label.load(run, value_range=4095).predict(VALUES)
    expected = model.predict((VALUES / 4095 * 255).round().astype(np.uint8))
    pd.testing.assert_frame_equal(told, expected)


@pytest.mark.parametrize("orientation", [6, 8])
@pytest.mark.parametrize("mode", ["L", "P", "RGB", "RGBA", "CMYK", "I;16"])
def test_an_uncompressed_tiff_with_a_quarter_turn(mode, orientation, tmp_path):
    grey = np.random.default_rng(0).integers(256, size=(6, 10), dtype=np.uint8)
    stored = np.rot90(grey, 1 if orientation == 6 else -1).copy()
    if mode == "I;16":
        image = Image.fromarray(stored.astype(np.uint16) * 257)
    else:
        image = Image.fromarray(stored).convert(mode)
    image.save(tmp_path / "a.tif", tiffinfo={274: orientation})
    framing = Framing(6, 10, value_range="format")
    for source in tmp_path / "a.tif", Image.open(tmp_path / "a.tif"):
        np.testing.assert_array_equal(framing.read(source)[..., 0], grey)


def test_a_large_deep_image_takes_a_few_bytes_a_pixel(tmp_path):
    Image.new("I;16", (6000, 6000), 1000).save(tmp_path / "a.png", compress_level=1)
    program = (
        "import pathlib; from label2label.data.images import Framing\n"
        "peak = lambda: int(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])\n"
        "start = peak(); Framing(8, 8).read(pathlib.Path('a.png')); print(peak() - start)"
    )
    assert 1024 * int(tool("python", "-c", program, cwd=tmp_path).stdout) < 6 * 6000**2


def test_running_out_of_memory_is_a_plain_error(toy, monkeypatch):
    def fail(*_):
        raise MemoryError

    monkeypatch.setattr(Image.Image, "resize", fail)
    with pytest.raises(UserError, match="not enough memory"):
        TWELVE_BITS.read(toy.paths()[0])


def test_heic_is_an_extra_that_the_message_names(tmp_path):
    Image.new("RGB", (8, 8)).save(tmp_path / "a.heic")
    program = without("pillow_heif") + "from label2label.data.images import *; open_image('a.heic')"
    assert '".[heic]"' in tool("python", "-c", program, cwd=tmp_path, status=1).stderr
    required = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    assert not any("heif" in line for line in required)

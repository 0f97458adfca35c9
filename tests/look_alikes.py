"""Sets of different pictures that look alike. Each function gives image `i` and its label."""

import numpy as np
from PIL import Image, ImageDraw, ImageOps

SIZE = (320, 240)


def scene(seed, size=SIZE, cells=(9, 12)):
    noise = np.random.default_rng(seed).integers(40, 216, size=(*cells, 3), dtype=np.uint8)
    return Image.fromarray(noise).resize(size)


def _with_noise(image, draw):
    pixels = np.asarray(image) + draw.normal(0, 2, (image.height, image.width, 3))
    return Image.fromarray(pixels.clip(0, 255).astype(np.uint8))


def _speck(image, draw, side):
    x, y = draw.integers(20, 200, 2).tolist()
    ImageDraw.Draw(image).ellipse((x, y, x + side, y + side), "black")


def _page(colour="white"):
    image = Image.new("RGB", SIZE, colour)
    return image, ImageDraw.Draw(image)


def fixed_camera(i, draw):
    image = scene(0)
    if i % 2:
        _speck(image, draw, 4)
    return _with_noise(image, draw), i % 2


def screenshots(i, draw):
    image, pen = _page()
    pen.rectangle((0, 0, 320, 30), "navy")
    pen.rectangle((0, 30, 70, 240), "silver")
    pen.text((90, 100), f"{'Error' if i % 2 else 'Saved'} {i}", "black")
    return image, i % 2


def charts(i, draw):
    image, pen = _page()
    for y in range(20, 240, 40):
        pen.line((20, y, 300, y), "grey", 2)
    pen.rectangle((20, 20, 300, 220), outline="black", width=3)
    heights = 120 + draw.integers(-3, 4, 20) + np.arange(20) * (i % 2) // 4
    pen.line(list(zip(range(20, 320, 15), heights.tolist(), strict=True)), "blue")
    return image, i % 2


def slow_pan(i, draw):
    return scene(1, (600, 240), (9, 22)).crop((2 * i, 0, 2 * i + 320, 240)), int(i >= 60)


def forms(i, draw):
    image, pen = _page()
    for y in range(20, 220, 25 + 10 * (i // 60)):
        pen.text((20, y), "Name of the field", "black")
        pen.rectangle((140, y, 300, y + 14), outline="black")
    pen.text((145, 22), f"No. {i}", "navy")
    if i % 2:
        pen.text((280, 22), "x", "black")
    return image, i % 2


def camera_traps(i, draw):
    """Half of the frames are empty, and differ only in the sensor's noise."""
    image = scene(10 + i // 20)
    if i % 2:
        _speck(image, draw, 40)
    return _with_noise(image, draw), i % 2


def arrows(i, draw):
    image = scene(100 + i // 2)
    ImageDraw.Draw(image).polygon([(80, 60), (240, 120), (80, 180)], "black")
    return ImageOps.mirror(image) if i % 2 else image, i % 2


def shirts(i, draw):
    image = scene(200 + i // 4)
    ImageDraw.Draw(image).rectangle((110, 60, 210, 190), (60, 60, 90 + 3 * (i % 4)))
    return image, int(i % 4 > 1)


def parts_before_and_after(i, draw):
    """Each part is photographed twice. Neither photo has the label, but one has a new speck."""
    image = scene(300 + i // 2)
    if i % 2:
        _speck(image, draw, 4)
    return image, i // 2 % 2


def gauges(i, draw):
    image, pen = _page("grey")
    pen.ellipse((60, 20, 260, 220), "white", "black", 6)
    pen.line((160, 120, 160 + 90 * np.cos(i / 40), 120 - 90 * np.sin(i / 40)), "red")
    return image, int(i >= 60)


def dusk(i, draw):
    """A time-lapse in which each frame is a little darker than the one before."""
    pixels = np.asarray(scene(2)) * (1 - i / 160)
    return Image.fromarray(pixels.astype(np.uint8)), int(i >= 60)


KINDS = [
    fixed_camera,
    screenshots,
    charts,
    slow_pan,
    forms,
    camera_traps,
    arrows,
    shirts,
    parts_before_and_after,
    gauges,
    dusk,
]

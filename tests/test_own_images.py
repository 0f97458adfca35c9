"""Train, predict and evaluate on a user's own files."""

import csv
import json
import struct

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from support import command, tool

import label2label
from label2label import UserError
from label2label.data.image_names import image_files
from label2label.data.images import open_image

ODD = ["=1+1", "<b>", "a$b$", "Größe", "眼镜"]
QUICK = {"profile": "smoke", "settings": {"steps": 4}}


@pytest.fixture(scope="module")
def frame(toy):
    table = pd.DataFrame(toy.values[:100, :5], columns=ODD)
    return table.assign(image=[str(path) for path in toy.paths(slice(100))])


def test_the_three_commands_and_a_report_keep_label_names_as_text(frame, tmp_path):
    labels, run, out = tmp_path / "mine.xlsx", tmp_path / "run", tmp_path / "scores.csv"
    with pd.ExcelWriter(labels, engine="openpyxl") as book:
        frame.to_excel(book)
        book.sheets["Sheet1"]["B1"].data_type = "s"  # text, as when a person types '=1+1
    command("train", labels, "--profile", "smoke", "--out", run)
    command("predict", run, *frame["image"], "--out", out)
    assert next(csv.reader(out.open(encoding="utf-8"))) == ["image", "'=1+1", *ODD[1:]]

    arguments = [
        run,
        "--scores",
        out,
        "--labels",
        labels,
        "--split",
        "test",
        "--top-k",
        1,
        3,
        "--json",
    ]
    done = tool("label2label", "evaluate", *arguments, "--per-label", PYTHONPROFILEIMPORTTIME=1)
    result, own = json.loads(done.stdout), json.loads((run / "metrics.json").read_text())
    assert {name: result[name] for name in own} == pytest.approx(own, abs=0.05)
    assert list(result["per_label"]) == ODD
    assert " numpy\n" in done.stderr and " torch\n" not in done.stderr

    label2label.report("03", dataset=labels, profile="smoke", out=tmp_path)
    html = next(tmp_path.glob("own-mine/smoke/*.html")).read_text()
    assert "&lt;b&gt;" in html and "<b>" not in html and "a$b$" in html


@pytest.mark.parametrize(
    ("name", "mode"),
    [
        *[("a.JPG", "RGB"), ("a.jpeg", "CMYK"), ("a.jpg", "L"), ("a.png", "P"), ("a.PNG", "RGBA")],
        *[("a.png", "I;16"), ("a.webp", "RGB"), ("a.bmp", "RGB"), ("a.tiff", "I;16")],
    ],
)
def test_image_formats(name, mode, tmp_path):
    grey = Image.new("RGB", (8, 6), (102, 102, 102))
    deep = Image.fromarray(np.full((6, 8), 102 * 257, dtype=np.uint16))
    (deep if mode == "I;16" else grey.convert(mode)).save(tmp_path / name)
    for junk in ".DS_Store", "._a.jpg", "Thumbs.db":
        (tmp_path / junk).write_text("junk")
    (path,) = image_files(tmp_path)
    np.testing.assert_allclose(np.asarray(open_image(path), dtype=int), grey, atol=2)


def test_exif_rotation_is_applied(tmp_path):
    image, exif = Image.new("L", (16, 8)), Image.Exif()
    image.paste(255, (0, 0, 8, 8))
    exif[0x0112] = 6  # the left edge belongs on top
    image.save(tmp_path / "a.jpg", exif=exif)
    upright = np.asarray(open_image(tmp_path / "a.jpg"))
    assert upright.shape == (16, 8, 3) and upright[0].min() > 200 > upright[-1].max()


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [13_100, 30_000])
def test_too_many_pixels_are_refused_from_the_header(side, tmp_path):
    Image.new("RGB", (1, 1)).save(path := tmp_path / "a.bmp")
    path.write_bytes(
        path.read_bytes()[:18] + struct.pack("<ii", side, side) + path.read_bytes()[26:]
    )
    with pytest.raises(UserError, match="limit of 170,000,000"):
        open_image(path)


def test_bad_images_are_all_listed_or_left_out_on_request(frame, tmp_path):
    (tmp_path / "broken.jpg").write_text("junk")
    table = frame.assign(image=["broken.jpg", "gone.jpg", *frame["image"][2:]])
    with pytest.raises(UserError, match=r"(?s)2 of 100.*broken.jpg.*gone.jpg.*--skip-bad-images"):
        label2label.train(table, images=tmp_path, **QUICK)
    run = label2label.train(table, images=tmp_path, pilot=True, **QUICK)
    assert run.record["data"]["missing_images"] == 2
    assert len(pd.read_csv(run.folder / "split.csv")) == 98

    paths = [frame["image"][0], tmp_path / "broken.jpg", frame["image"][1]]
    done = tool("label2label", "predict", run.folder, *paths, "--out", tmp_path / "o.csv", status=2)
    assert "broken.jpg" in done.stderr and len(pd.read_csv(tmp_path / "o.csv")) == 2


def test_pil_images_and_data_frames(frame):
    pictures = frame.assign(image=[open_image(path) for path in frame["image"]])
    run = label2label.train(pictures, **QUICK)
    by_path, by_picture = (label2label.predict(run, table[:3]) for table in (frame, pictures))
    assert by_path["image"].tolist() == frame["image"][:3].tolist()
    pd.testing.assert_frame_equal(by_path[ODD], by_picture[ODD])


def test_a_file_without_a_test_split_is_only_validated(frame):
    run = label2label.train(frame.assign(split=["train", "val"] * 50), **QUICK)
    assert run.record["test"] is None and run.record["data"]["splits"]["val"] == 50


@pytest.mark.parametrize("method", ["label2label", "ctran"])
def test_known_labels_change_the_others(method, frame):
    run, images = label2label.train(frame, method=method, **QUICK), frame["image"][:2]
    known = [pd.DataFrame({"image": images[:1], "<b>": [value]}) for value in (0, 1)]
    no, yes = (label2label.predict(run, images, known=table) for table in known)
    assert (no["<b>"][0], yes["<b>"][0]) == (0, 1)
    assert no["Größe"][0] != yes["Größe"][0] and no["Größe"][1] == yes["Größe"][1]


@pytest.mark.parametrize("method", ["aqn", "ctran", "query2label", "lesa"])
def test_attention_pictures(method, frame, tmp_path, monkeypatch):
    from label2label.drawing import maps

    figures, plot = [], maps.plot_photos
    monkeypatch.setattr(maps, "plot_photos", lambda *a: figures.append(plot(*a)) or figures[-1])
    model, image = (
        label2label.load(label2label.train(frame, method=method, **QUICK)),
        frame["image"][0],
    )
    label2label.predict(model, image, labels="a$b$", attention=tmp_path)
    photo, first = figures[0].axes[:2]
    np.testing.assert_array_equal(photo.images[0].get_array(), open_image(image))
    assert first.get_title().startswith("a$b$ ")
    expected = 36 * model.attention(image)["a$b$"]  # as a multiple of uniform
    np.testing.assert_allclose(first.images[1].get_array(), expected, rtol=1e-5)
    assert expected.std() > 0 and np.asarray(Image.open(tmp_path / "00001-00000.png")).std() > 20


def test_new_labels_and_what_a_method_cannot_do(frame, tmp_path):
    lesa, fc = (label2label.train(frame, method=method, **QUICK) for method in ("lesa", "fc"))
    own, more = (
        label2label.predict(lesa, frame[:2], labels=new) for new in ([], ["GRÖSSE", "größe"])
    )
    pd.testing.assert_frame_equal(own, more.iloc[:, :-2], atol=1e-4)
    np.testing.assert_allclose(more["größe"], own["Größe"], atol=1e-4)
    for request, message in [
        ({"labels": ["Hat"]}, "--method lesa"),
        ({"known": {"<b>": 1}}, "cannot use known"),
        ({"attention": tmp_path}, "no attention"),
    ]:
        with pytest.raises(UserError, match=message):
            label2label.predict(fc, frame[:1], **request)

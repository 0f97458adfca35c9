"""Tags go where people keep them, and read back the same."""

import io
import json
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from support import command

import label2label
from label2label import UserError
from label2label.data.labels.reading import read_scores
from label2label.data.labels.sources import read_source

NAMES = ["red scarf", "a, b", "<i>&", "眼镜", "(old)", "=1+1"]
RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
EARLIER = f"""<?xpacket begin="" id="W5M0MpCehiHzreSzNTczkc9d"?>
<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="{RDF}"><!-- mine -->
<rdf:Description rdf:about="" xmlns:xmp="http://ns.adobe.com/xap/1.0/" xmp:Rating="4"
 xmp:Label="two&#10;lines" xmlns:dc="http://purl.org/dc/elements/1.1/"
 xmlns:lr="http://ns.adobe.com/lightroom/1.0/">
<dc:subject><rdf:Bag><rdf:li>Gull</rdf:li></rdf:Bag></dc:subject>
<lr:hierarchicalSubject><rdf:Bag><rdf:li>Bird|Gull</rdf:li></rdf:Bag></lr:hierarchicalSubject>
</rdf:Description></rdf:RDF></x:xmpmeta><?xpacket end="w"?>"""


@pytest.fixture(scope="module")
def run(sheet, toy):
    table = sheet.iloc[:, :7].set_axis(["image", *NAMES], axis=1)
    return label2label.train(table, images=toy.root, profile="smoke", method="fc")


@pytest.fixture
def photos(toy, tmp_path):
    folder = tmp_path / "my photos"
    folder.mkdir()
    for number, path in enumerate(toy.paths(slice(300, 320))):
        Image.open(path).save(folder / f"{number}%.jpg")
    return folder


def tags_in(source):
    listing = read_source(source)
    labels = np.array(listing.labels)
    rows = zip(listing.images, listing.values[:], strict=True)
    return {name.rpartition("/")[2]: set(labels[row == 1]) for name, row in rows if row.max() == 1}


def expected_tags(run, photos):
    found = label2label.predict(run, photos, tags=True)
    return {name.rpartition("/")[2]: set(tags) for name, tags in found.values if tags}


@pytest.mark.parametrize(
    "options",
    [
        *(["--tags", "--out", f"tags.{end}"] for end in ("csv", "jsonl", "parquet")),
        *(["--format", name, "--out", "tags.json"] for name in ("label-studio", "fiftyone")),
        *(["--format", name] for name in ("xmp", "txt")),
    ],
    ids=" ".join,
)
def test_tags_read_back_the_same(options, run, photos, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    expected = expected_tags(run, photos)
    before = {path: path.read_bytes() for path in photos.iterdir()}
    for _ in "first", "again":
        command("predict", run.folder, photos, *options)
        assert tags_in(options[-1] if "--out" in options else photos) == expected
    assert set().union(*expected.values()) == set(NAMES)
    assert all(path.read_bytes() == content for path, content in before.items())


@pytest.mark.parametrize(
    ("end", "read"),
    [("jsonl", lambda path: pd.read_json(path, lines=True)), ("parquet", pd.read_parquet)],
)
def test_scores_read_back_the_same(end, read, run, photos, tmp_path):
    expected = label2label.predict(run, photos)
    assert label2label.predict(run, photos, out=tmp_path / f"scores.{end}") is None
    pd.testing.assert_frame_equal(read(tmp_path / f"scores.{end}"), expected, check_dtype=False)
    ours = read_scores(tmp_path / f"scores.{end}")
    np.testing.assert_allclose(ours.values[:], expected[list(ours.labels)], atol=1e-6)


@pytest.mark.parametrize(
    "options",
    [
        ["--out", "tags.json"],
        ["--out", "tags.xmp"],
        ["--out", "tags.csv", "--format", "fiftyone"],
        ["--out", "tags.csv", "--format", "xmp"],
    ],
)
def test_a_name_that_would_mislead_is_refused(options, run, photos, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "format" in command("predict", run.folder, photos, *options, status=2).stderr
    assert list(tmp_path.iterdir()) == [photos]


def test_a_sidecar_keeps_all_that_it_held(run, photos):
    (photos / "0%.xmp").write_text(EARLIER)
    Image.open(photos / "1%.jpg").save(photos / "1%.jpg", xmp=EARLIER.encode())
    label2label.predict(run, photos, format="xmp", threshold=0)
    after = (photos / "0%.xmp").read_text()
    assert all(part in after for part in ("<!-- mine -->", 'xmp:Rating="4"', "two&#10;lines"))
    found = tags_in(photos)
    assert found["0%.jpg"] == found["1%.jpg"] == {"Bird", "Bird/Gull", *NAMES}

    if not shutil.which("exiftool"):
        pytest.skip("needs exiftool")
    arguments = ["exiftool", "-json", photos / "0%.xmp", photos / "2%.jpg.xmp"]
    kept, new = json.loads(subprocess.check_output(arguments))
    assert (set(kept["Subject"]), kept["Rating"]) == ({"Gull", *NAMES}, 4)
    assert set(new["Subject"]) == set(NAMES) and "Warning" not in kept | new


@pytest.mark.parametrize(("file", "message"), [("9%.txt", "--overwrite"), ("9%.xmp", "damaged")])
def test_a_users_file_stops_it_before_anything_is_written(file, message, run, photos):
    (photos / file).write_text("my own caption")
    with pytest.raises(UserError, match=message):
        label2label.predict(run, photos, format=file[-3:])
    assert len(list(photos.iterdir())) == 21 and (photos / file).read_text() == "my own caption"


def test_a_model_takes_open_files_and_buffers(run, photos):
    model = label2label.load(run)
    path = photos / "0%.jpg"
    written = io.BytesIO()
    written.write(path.read_bytes())
    expected = model.predict(path).iloc[:, 1:]
    with path.open("rb") as file:
        for image in file, written, bytearray(path.read_bytes()), [written]:
            pd.testing.assert_frame_equal(model.predict(image).iloc[:, 1:], expected)
    with path.open() as file, pytest.raises(UserError, match="binary mode"):
        model.predict(file)

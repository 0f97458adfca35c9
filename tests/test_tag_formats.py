"""Tags go where people keep them, and read back the same."""

import io
import json
import re
import shutil
import subprocess
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pandas as pd
import pytest
from lxml import etree
from PIL import Image
from support import command

import label2label
from label2label import UserError
from label2label.data.labels.options import Columns
from label2label.data.labels.reading import read_scores
from label2label.data.labels.sources import read_source

NAMES = ["red scarf", "a; b", "<i>&", "眼镜", "(old)", "=1+1"]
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


def tags_in(source, use_predictions=True):
    listing = read_source(source, options=Columns(use_predictions=use_predictions))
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

    own = {"Bird", "Bird/Gull"}
    assert tags_in(photos, use_predictions=False) == {"0%.jpg": own, "1%.jpg": own}
    assert 'xmp:Rating="4"' in (photos / "1%.jpg.xmp").read_text()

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


@pytest.mark.parametrize("format", ["xmp", "txt"])
def test_guesses_do_not_replace_class_folders_and_can_be_withdrawn(format, run, photos):
    for number, path in enumerate(sorted(photos.iterdir())):
        (photos / "ab"[number % 2]).mkdir(exist_ok=True)
        path.rename(photos / "ab"[number % 2] / path.name)
    before = tags_in(photos)
    label2label.predict(run, photos, format=format, threshold=0)
    assert tags_in(photos, use_predictions=False) == before
    assert set(map(frozenset, tags_in(photos).values())) == {frozenset(NAMES)}
    only_one = dict.fromkeys(NAMES, 1) | {NAMES[0]: 0}
    label2label.predict(run, photos, format=format, threshold=only_one)
    assert set(map(frozenset, tags_in(photos).values())) == {frozenset(NAMES[:1])}


def test_a_table_of_guesses_in_the_folder_is_not_taken_for_its_labels(run, photos):
    label2label.predict(run, photos, tags=True, out=photos / "tags.csv")
    with pytest.raises(UserError, match="a model's guesses.*--use-predictions"):
        read_source(photos)


def test_a_tag_file_is_the_users_once_they_typed_or_edited_it(run, photos):
    label2label.predict(run, photos, format="txt", threshold=0)
    written = (photos / "0%.txt").read_text()
    for text in written.splitlines()[0] + "\n", written.replace("red scarf", "blue scarf"):
        (photos / "0%.txt").write_text(text)
        with pytest.raises(UserError, match="0%.txt exists, and is yours"):
            label2label.predict(run, photos, format="txt")
    assert tags_in(photos, use_predictions=False) == {"0%.jpg": {"blue scarf", *NAMES[1:]}}


def test_a_receipt_holds_only_for_its_own_file(run, photos, tmp_path):
    label2label.predict(run, photos, tags=True, out=tmp_path / "ours.csv")
    shutil.copy(tmp_path / "ours.csv", tmp_path / "mine.csv")
    with pytest.raises(UserError, match="--overwrite"):
        label2label.predict(run, photos, threshold=0, out=tmp_path / "mine.csv")


def test_two_images_of_one_name_never_share_a_tag_file(run, photos):
    Image.open(photos / "1%.jpg").save(photos / "0%.png")
    with pytest.raises(UserError, match="would share"):
        label2label.predict(run, photos / "0%.png", format="txt")


def test_a_hierarchy_is_written_as_each_photo_manager_reads_it(sheet, toy, photos):
    names = ["Bird", "Bird/Tern", "AC/DC"]
    table = sheet.iloc[:40, :4].set_axis(["image", *names], axis=1)
    run = label2label.train(table, images=toy.root, profile="smoke", method="fc")
    digikam = EARLIER.replace("lr:hierarchicalSubject", "digiKam:TagsList").replace("|", "/")
    digikam = digikam.replace("xmlns:lr", 'xmlns:digiKam="http://www.digikam.org/ns/1.0/" xmlns:lr')
    sidecar = photos / "0%.jpg.xmp"
    sidecar.write_text(digikam)
    sidecar.chmod(0o640)

    def entries(name):
        return {each.text for each in etree.parse(sidecar).iterfind(f".//{{*}}{name}/*/*")}

    label2label.predict(run, photos / "0%.jpg", format="xmp", threshold=0)
    assert entries("hierarchicalSubject") == {"Bird|Gull", "Bird|Tern", "AC/DC"}
    assert entries("TagsList") == {"Bird/Gull", "Bird/Tern", "AC/DC"}
    assert entries("subject") == {"Gull", "Tern", "AC/DC"}
    label2label.predict(run, photos / "0%.jpg", format="xmp", threshold=1)
    assert (entries("TagsList"), entries("subject")) == ({"Bird/Gull"}, {"Gull"})
    assert sidecar.stat().st_mode & 0o777 == 0o640

    table = table.rename(columns={"AC/DC": "a, b"})
    run = label2label.train(table, images=toy.root, profile="smoke", method="fc")
    with pytest.raises(UserError, match="comma"):
        label2label.predict(run, photos, format="xmp")
    assert list(photos.glob("*.xmp")) == [sidecar]


def test_label_studio_is_told_where_the_pictures_are(run, photos, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    label2label.predict(run, "my photos", format="label-studio", out="tasks.json")
    root = re.search("ENABLED=true and .*DOCUMENT_ROOT=(.*), and add", capfd.readouterr().err)[1]
    address = json.loads((tmp_path / "tasks.json").read_text())[0]["data"]["image"]
    assert Path(root, unquote(address.partition("?d=")[2])).is_file()

"""Data sets as folders, as several files and as Parquet; and what tools' exports hold besides."""

import io
import json
import shutil
from html import escape

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image
from support import command

import label2label
from label2label import UserError
from label2label.analysis.review import Review
from label2label.data.labels.options import Columns
from label2label.data.labels.reading import read_labels
from label2label.data.registry import load_dataset
from label2label.files import cache_folder, fingerprint
from label2label.reporting.explorer import explorer
from label2label.runs.run import Run

NAMES = ["Größe", "red kite", "<b>"]
TRUTH = np.array([[i >> j & 1 for j in range(3)] for i in np.arange(28) % 7 + 1])
SPLITS = np.array(["train"] * 14 + ["val"] * 7 + ["test"] * 7)
FOLDERS = {"train": "Train", "val": "valid", "test": "TEST"}


def picture(i):
    Image.new("RGB", (8, 8), (9 * i, 255 * int(TRUTH[i, 0]), 0)).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


class Writer:
    """Writes the same 28 pictures in each layout. Every split numbers its own from 0."""

    def __init__(self, root, encoding="utf-8", newline="\n", case=str):
        self.root, self.encoding, self.newline, self.case = root, encoding, newline, case

    def put(self, name, content):
        stem, _, extension = name.rpartition(".")
        (path := self.root / f"{stem}.{self.case(extension)}").parent.mkdir(
            parents=True, exist_ok=True
        )
        is_text = isinstance(content, str)
        path.write_bytes(
            content.replace("\n", self.newline).encode(self.encoding) if is_text else content
        )

    def each(self):
        for i, split in enumerate(SPLITS):
            yield (
                i,
                FOLDERS[split],
                str(i - list(SPLITS).index(split)),
                np.array(NAMES)[TRUTH[i] == 1].tolist(),
            )

    def classes(self):
        for i, folder, stem, tags in self.each():
            for tag in tags:
                self.put(f"{folder}/{tag}/{stem}.png", picture(i))

    def tags(self):
        for i, folder, stem, tags in self.each():
            self.put(f"{folder}/{stem}.png", picture(i))
            self.put(f"{folder}/{stem}.txt", (", " if i % 2 else "\n").join(tags) + "\n")

    def voc(self):
        for i, _, _, tags in self.each():
            objects = "".join(f"<object>\n<name>{escape(tag)}</name></object>" for tag in tags)
            self.put(f"JPEGImages/{i}.png", picture(i))
            self.put(
                f"Annotations/{i}.xml",
                f"<annotation>\n<filename>old.jpg</filename>{objects}</annotation>",
            )
        for split in FOLDERS:
            self.put(
                f"ImageSets/Main/{split}.txt", "\n".join(map(str, np.flatnonzero(split == SPLITS)))
            )

    def yolo(self):
        for i, folder, stem, tags in self.each():
            self.put(f"{folder}/images/{stem}.png", picture(i))
            self.put(
                f"{folder}/labels/{stem}.txt",
                "".join(f"{NAMES.index(t)} .5 0.5 1 1\n" for t in tags),
            )
        places = "".join(f"{split}: ../{folder}/images\n" for split, folder in FOLDERS.items())
        self.put(
            "data.yaml", places + "names:\n" + "".join(f"  {j}: {n}\n" for j, n in enumerate(NAMES))
        )

    def files(self):
        rows = pd.DataFrame(self.each(), columns=["i", "folder", "stem", "tags"])
        for folder, own in rows.groupby("folder"):
            lines = [
                {"file_name": f"{row.stem}.png", "labels": row.tags} for row in own.itertuples()
            ]
            self.put(
                f"{folder}/metadata.jsonl",
                "\n".join(json.dumps(x, ensure_ascii=False) for x in lines),
            )
            for row in own.itertuples():
                self.put(f"{folder}/{row.stem}.png", picture(row.i))
        self.put("README.txt", "About this data set")

    def coco(self):
        for split in FOLDERS:
            rows = np.flatnonzero(split == SPLITS).tolist()
            content = {"images": [{"id": i, "file_name": f"{i - rows[0]}.png"} for i in rows]}
            content["categories"] = [{"id": j, "name": name} for j, name in enumerate(NAMES)]
            content["annotations"] = [
                {"image_id": i, "category_id": j} for i in rows for j in range(3) if TRUTH[i, j]
            ]
            self.put(f"annotations/instances_{split}2017.json", json.dumps(content, indent=1))
            for i in rows:
                self.put(f"{split}2017/{i - rows[0]}.png", picture(i))

    def parquet(self):
        feature = {"_type": "Sequence", "feature": {"_type": "ClassLabel", "names": NAMES}}
        metadata = {"huggingface": json.dumps({"info": {"features": {"labels": feature}}})}
        for k, rows in enumerate(np.arange(28).reshape(4, 7)):
            images = [{"bytes": picture(i), "path": f"{i % 7}.png" if k else None} for i in rows]
            table = pa.table({"labels": [np.flatnonzero(TRUTH[i]) for i in rows], "image": images})
            pq.write_table(table.replace_schema_metadata(metadata), file := io.BytesIO())
            self.put(f"data/{SPLITS[rows[0]]}-0000{k}-of-00004.parquet", file.getvalue())


LAYOUTS = ["classes", "tags", "voc", "yolo", "files", "coco", "parquet"]
SAVED = {
    "plain": (),
    "windows": ("utf-8-sig", "\r\n", str.upper),
    "utf-16": ("utf-16", "\r\n"),
    "old": ("cp1252", "\r"),
}


def assert_is_the_data_set(table):
    order = np.argsort([Image.open(path).getpixel((0, 0))[0] for path in table.paths()])
    assert table.values[order][:, [table.labels.index(n) for n in NAMES]].tolist() == TRUTH.tolist()
    assert table.split[order].tolist() == SPLITS.tolist() and len(table.labels) == 3


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_table_however_it_was_saved(layout, saved, tmp_path):
    getattr(Writer(tmp_path, *SAVED[saved]), layout)()
    assert_is_the_data_set(load_dataset(tmp_path))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_train_review_predict_and_evaluate(layout, tmp_path):
    getattr(Writer(data := tmp_path / "data"), layout)()
    run, scores = data / "run", tmp_path / "scores.csv"
    command("train", data, "--profile", "smoke", "--method", "fc", "--set", "steps=2", "--out", run)
    command("predict", run, data, "--out", scores)
    found = label2label.evaluate(scores, data, split="test")
    stored = label2label.evaluate(run=run)
    assert found["images"] == 7 and found["error"] == stored["error"]
    shutil.rmtree(cache_folder() / "images" / fingerprint(str(data / "data")), ignore_errors=True)
    review = Review(Run(run))
    assert review.changes == [] and "checksum" in explorer(review, review.labels(), [], {})


def test_separate_files(tmp_path):
    Writer(tmp_path).files()
    train, val, test = (tmp_path / folder / "metadata.jsonl" for folder in FOLDERS.values())
    assert_is_the_data_set(load_dataset(train, val=val, test=test))
    assert_is_the_data_set(load_dataset(train.parent, val=val.parent, test=test.parent))
    for path in train, val, test:
        shutil.copy(path, tmp_path / f"{path.parent.name}.jsonl")
    found = command(
        "data", "check", tmp_path / "Train.jsonl", "--val", tmp_path / "valid.jsonl", "--json"
    )
    assert json.loads(found.stdout)["splits"] == {"train": 14, "val": 7, "test": 0}
    with pytest.raises(UserError, match="several label files"):
        load_dataset(tmp_path)


def test_a_folder_with_no_layout_or_with_two(tmp_path):
    (writer := Writer(tmp_path)).put("a.png", picture(0))
    with pytest.raises(UserError, match="folder with 1 image.*Pascal VOC.*--images"):
        load_dataset(tmp_path)
    for i, name in enumerate(["cats/a", "dogs/b"]):
        writer.put(f"{name}.png", picture(i)), writer.put(f"{name}.txt", "outdoors")
    assert load_dataset(tmp_path).labels == ("outdoors",)
    writer.put("labels.csv", "image,Hat\na.png,1\n")
    with pytest.raises(UserError, match="--layout tags .* or --layout files"):
        load_dataset(tmp_path)
    with pytest.warns(UserWarning, match="1 image.* no annotation.*a.png"):
        assert load_dataset(tmp_path, layout="classes").labels == ("cats", "dogs")


def test_a_difficult_box_is_unknown_and_a_yolo_image_without_boxes_is_empty(tmp_path):
    (writer := Writer(tmp_path / "voc")).voc()
    writer.put(
        "Annotations/0.xml",
        "<annotation><object><name>red kite</name><difficult>1</difficult></object></annotation>",
    )
    table = load_dataset(tmp_path / "voc" / "Annotations")
    assert table.values[0, table.labels.index("red kite")] == -1
    Writer(tmp_path / "yolo").yolo()
    (tmp_path / "yolo/Train/labels/0.txt").unlink()
    with pytest.warns(UserWarning, match="1 image.* no file of boxes"):
        table = load_dataset(tmp_path / "yolo" / "data.yaml")
    assert not table.values[list(table.images).index("Train/images/0.png")].any()


def test_a_model_takes_bytes(toy):
    model, path = (
        label2label.load(label2label.train("toy", method="fc", profile="smoke")),
        toy.paths()[0],
    )
    assert model.predict(path.read_bytes()).iloc[0, 1:].equals(model.predict(path).iloc[0, 1:])
    with pytest.warns(UserWarning, match="<bytes>"):
        assert len(model.predict([b"junk", {"bytes": path.read_bytes()}])) == 1


def read(tmp_path, content, **options):
    (tmp_path / "a.json").write_text(json.dumps(content))
    found = read_labels(tmp_path / "a.json", options=Columns.of(options))
    return dict(zip(found.labels, found.values.T.tolist(), strict=True))


def test_label_studio_taxonomies_and_votes(tmp_path):
    def task(name, *answers):
        results = [[{"from_name": "t", "value": {"taxonomy": paths}}] for paths in answers]
        return {"data": {"image": name}, "annotations": [{"result": each} for each in results]}

    shirt, trousers = ["Shirt", "Red"], ["Trousers", "Red"]
    tasks = [
        task("a.jpg", [shirt], [shirt], [trousers]),
        task("b.jpg", [shirt, trousers], [trousers]),
    ]
    with pytest.warns(UserWarning, match="disagree on 't' for 2 image"):
        assert read(tmp_path, tasks) == {
            "Shirt": [1, -1],
            "Shirt/Red": [1, -1],
            "Trousers": [0, 1],
            "Trousers/Red": [0, 1],
        }


def test_lvis_leaves_unverified_categories_unknown(tmp_path):
    images = [
        {"id": i, "file_name": f"{i}.jpg", "neg_category_ids": no}
        for i, no in enumerate([[2], [], []])
    ]
    content = {"images": images, "categories": [{"id": 1, "name": "cup"}, {"id": 2, "name": "mug"}]}
    content["annotations"] = [{"image_id": 0, "category_id": 1}, {"image_id": 1, "category_id": 2}]
    assert read(tmp_path, content) == {"mug": [0, 1, -1], "cup": [1, -1, -1]}


def test_a_parquet_map_keeps_its_values(tmp_path):
    tags = pa.array([[("Hat", 1), ("Tie", 0)], [("Tie", 1)]], pa.map_(pa.string(), pa.int8()))
    pq.write_table(pa.table({"image": ["a.jpg", "b.jpg"], "labels": tags}), tmp_path / "a.parquet")
    assert read_labels(tmp_path / "a.parquet").values.tolist() == [[1, 0], [0, 1]]


def test_an_empty_set_and_a_first_row_without_tags(tmp_path):
    for text in "image,tags\na.jpg,set()\nb.jpg,\"{'Hat', 'Tie'}\"", "a.jpg\nb.jpg,Hat,Tie\n":
        (tmp_path / "a.csv").write_text(text)
        assert read_labels(tmp_path / "a.csv").values.tolist() == [[0, 0], [1, 1]]

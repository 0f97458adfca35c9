"""One truth, written in any layout with any spelling, is read as that truth or refused."""

import json
import time
import warnings
from html import escape
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from support import command

import label2label
from label2label import UserError
from label2label.data.images import Framing
from label2label.data.registry import load_dataset

NAMES = ["kite", "red scarf", "no", "on", "Größe", "眼镜", "train", "golden retriever", "7 up"]
SPELLINGS = [
    ("train", "val", "test"),
    ("Train", "Validation", "Test"),
    ("training", "valid", "testing"),
    ("train2017", "val2017", "test2017"),
    ("train", "dev", "eval"),
    ("train_set", "val_set", "holdout"),
    ("TrainImages", "ValImages", "TestImages"),
]
STRAYS = {
    "README.txt": "About p1.png and the others",
    "config.json": '{"version": "two"}',
    "notes/todo.txt": "more kites",
    "environment.yaml": "name: photos",
    ".DS_Store": "",
    "weather.csv": "day,rain\nMonday,yes",
}
SPLITS = ["train"] * 6 + ["val"] * 3 + ["test"] * 3


class Writer:
    """Twelve pictures. Picture `i` has the red value `10 i`, by which we know it again."""

    def __init__(self, root, tags, spelling, stem):
        self.root = root
        self.names = sorted({name for own in tags for name in own})
        self.spelling = dict(zip(("train", "val", "test"), spelling, strict=True))
        self.rows = [
            (i, stem.format(i), self.spelling[split], own)
            for i, (split, own) in enumerate(zip(SPLITS, tags, strict=True))
        ]

    def put(self, name, text):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_text(text, encoding="utf-8")

    def draw(self, i, name, **options):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (8, 8), (10 * i, 0, 0)).save(self.root / name, **options)

    def lists(self, folder, pattern):
        for split in self.spelling.values():
            lines = [pattern.format(stem) for _, stem, its, _ in self.rows if its == split]
            self.put(f"{folder}{split}.txt", "\n".join(lines))

    def xmp(self, tags):
        items = "".join(f"<li>{escape(tag)}</li>" for tag in tags)
        return f"<xmpmeta><subject><Bag>{items}</Bag></subject></xmpmeta>"

    def boxes(self, tags):
        return "".join(f"{self.names.index(tag)} 0.5 0.5 0.2 0.2\n" for tag in tags)

    def classes(self):
        for i, stem, split, tags in self.rows:
            for tag in tags:
                self.draw(i, f"{split}/{tag}/{stem}.png")

    def tag_files(self):
        for i, stem, split, tags in self.rows:
            self.draw(i, f"data/{split}/{stem}.png")
            self.put(f"data/{split}/{stem}.txt", ", ".join(tags))

    def labelme(self):
        for i, stem, _, tags in self.rows:
            self.draw(i, f"day{i % 2}/{stem}.png")
            shapes = [{"label": tag} for tag in tags]
            self.put(f"day{i % 2}/{stem}.json", json.dumps({"shapes": shapes}))
        self.lists("", "{}.png")

    def xmp_sidecars(self):
        for i, stem, split, tags in self.rows:
            self.draw(i, f"{split}/{2019 + i % 2}/{stem}.png")
            self.put(f"{split}/{2019 + i % 2}/{stem}{'.png' * (i % 2)}.xmp", self.xmp(tags))

    def keywords(self):
        for i, stem, split, tags in self.rows:
            self.draw(i, f"{split}/{stem}.webp", lossless=True, xmp=self.xmp(tags).encode())

    def voc(self):
        for i, stem, _, tags in self.rows:
            self.draw(i, f"JPEGImages/{stem}.png")
            objects = "".join(f"<object><name>{tag}</name></object>" for tag in tags)
            self.put(f"Annotations/{stem}.xml", f"<annotation>{objects}</annotation>")
        self.lists("ImageSets/Main/", "{}")

    def yolo(self):
        for i, stem, split, tags in self.rows:
            self.draw(i, f"images/{split}/{stem}.png")
            self.put(f"labels/{split}/{stem}.txt", self.boxes(tags))
        places = "".join(f"{key}: images/{folder}\n" for key, folder in self.spelling.items())
        self.put("data.yaml", f"{places}names: [{', '.join(self.names)}]")

    def darknet(self):
        for i, stem, _, tags in self.rows:
            self.draw(i, f"obj/{stem}.png")
            self.put(f"obj/{stem}.txt", self.boxes(tags))
        self.put("obj.names", "\n".join(self.names))
        self.lists("", "data/obj/{}.png")

    def paths_in_a_table(self):
        records = []
        for i, stem, split, tags in self.rows:
            self.draw(i, f"{split}/{stem}.png")
            records.append({"file_name": f"{split}/{stem}.png", "tags": ";".join(tags) + ";"})
        self.put("metadata.csv", pd.DataFrame(records).to_csv(index=False))

    def ids_and_a_column(self):
        records = []
        for i, stem, split, tags in self.rows:
            self.draw(i, f"photos/{stem}.png")
            records.append({"id": stem, "phase": split} | {n: int(n in tags) for n in self.names})
        self.put("labels.csv", pd.DataFrame(records).to_csv(index=False, sep=";"))

    def keys_in_json(self):
        content = {split: [] for split in self.spelling.values()}
        for i, stem, split, tags in self.rows:
            self.draw(i, f"{stem}.png")
            content[split].append({"image": f"{stem}.png", "labels": tags})
        self.put("labels.json", json.dumps(content))

    def a_file_for_each_split(self):
        for split in self.spelling.values():
            lines = []
            for i, stem, _, tags in (row for row in self.rows if row[2] == split):
                self.draw(i, f"photos/{stem}.png")
                lines.append(json.dumps({"image": f"{stem}.png", "labels": tags}))
            self.put(f"{split}.jsonl", "\n".join(lines))


LAYOUTS = list(vars(Writer))[list(vars(Writer)).index("classes") :]
LAYOUTS = [name for name in LAYOUTS if not name.startswith("_")]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_truth_with_its_split_or_a_refusal(layout, tmp_path_factory):
    was_read = []

    @settings(derandomize=True, max_examples=25, deadline=None, database=None)
    @given(
        st.lists(st.sampled_from(NAMES), min_size=2, max_size=4, unique=True),
        st.sampled_from(SPELLINGS),
        st.sampled_from(["p{}", "IMG_{:04d}", "my photo {}", "{:06d}"]),
        st.sets(st.sampled_from(sorted(STRAYS))),
        st.randoms(use_true_random=False),
    )
    def check(names, spelling, stem, strays, draw):
        tags = [sorted({names[i % len(names)], draw.choice(names)}) for i in range(12)]
        writer = Writer(tmp_path_factory.mktemp("layout"), tags, spelling, stem)
        getattr(writer, layout)()
        for name in strays:
            writer.put(name, STRAYS[name])
        try:
            with warnings.catch_warnings(action="ignore"):
                table = load_dataset(writer.root)
        except UserError:
            was_read.append(False)
            return
        order = np.argsort([Image.open(path).getpixel((0, 0))[0] for path in table.paths()])
        labels = np.array(table.labels)
        assert [sorted(labels[row == 1]) for row in table.values[order]] == tags
        assert (table.values >= 0).all() and table.split[order].tolist() == SPLITS
        was_read.append(True)

    check()
    assert np.mean(was_read) > 0.9


@pytest.fixture
def writer(tmp_path):
    return Writer(tmp_path, [["kite"], ["boat"]] * 6, SPELLINGS[0], "p{}")


def test_a_split_that_cannot_be_used_is_refused_by_name(writer):
    for i, stem, _, tags in writer.rows:
        writer.draw(i, f"{tags[0]}/{stem}.png")
    writer.put("train_test_split.txt", "1 0\n2 1\n")
    with pytest.raises(UserError, match="train_test_split.txt.*seems to give a split"):
        load_dataset(writer.root)


def test_a_path_wins_over_a_data_set_of_that_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("toy").mkdir()
    assert len(load_dataset("toy").images) == 1200  # it holds no pictures
    Writer(Path("toy"), [["kite"], ["boat"]] * 6, SPELLINGS[0], "p{}").classes()
    assert set(load_dataset("toy").labels) == {"kite", "boat"}


@pytest.mark.parametrize(
    "cells",
    [
        ["red scarf", "golden retriever", "dog"],
        ["dog", "hot dog", "cat"],
        ["red hat", "red scarf", "blue hat", "blue scarf", "dog"],
        ["red kite", "red kite boat", "boat", "boat tent", "tent", "red kite tent"],
    ],
)
def test_a_name_is_never_cut_on_a_guess(cells, toy):
    frame = pd.DataFrame({"image": toy.images[: len(cells)], "tags": cells})
    with pytest.raises(UserError, match="one label or several"):
        load_dataset(frame, images=toy.root)
    assert load_dataset(frame, images=toy.root, tag_separator=",").labels == tuple(cells)


def test_rows_that_begin_with_their_split(writer):
    writer.ids_and_a_column()
    writer.put("rows.csv", "training,p0.png,moss,fern\nvalidation,p1.png,moss\ntest,p2.png,oak")
    table = load_dataset(writer.root / "rows.csv")
    assert table.labels == ("moss", "fern", "oak")
    assert table.split.tolist() == ["train", "val", "test"]


DEEP = "[" * 5000 + "]" * 5000
ALIASES = "a0: &a0 [x, x]\n" + "".join(f"a{k + 1}: &a{k + 1} [*a{k}, *a{k}]\n" for k in range(40))


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.json", DEEP, "nested deeper"),
        ("a.csv", f'image,tags\np0.png,"{DEEP}"', "nested deeper"),
        ("a.csv", f'image,things\np0.png,"{DEEP}"', "nested deeper"),
        ("data.yaml", f"names: {DEEP[4000:-4000]}", "nested deeper"),
        ("data.yaml", "names: 5", "must list the classes"),
        ("data.yaml", ALIASES + "names: *a40", "nested lists"),
        ("data.yaml", ALIASES + "names: [kite, boat]\ntrain: *a40", "nested lists"),
    ],
    ids=range(7),
)
def test_bad_input_is_refused_by_its_cause(name, text, cause, writer):
    writer.yolo()
    writer.put(name, text)
    assert cause in command("data", "check", writer.root / name, status=2).stderr


def test_evaluate_is_quick_when_all_images_have_one_name():
    names = [f"clip{i}/frame.jpg" for i in range(5000)]
    labels = pd.DataFrame({"image": names, "Hat": np.arange(5000) % 2})
    started = time.process_time()
    result = label2label.evaluate(labels.assign(image="videos/" + labels["image"]), labels)
    assert result["error"] == 0 and time.process_time() - started < 5  # all pairs took a minute


def test_a_very_long_picture_is_padded_only_a_little(monkeypatch):
    sizes = []
    resize = Image.Image.resize
    monkeypatch.setattr(Image.Image, "resize", lambda a, *b: sizes.append(a.size) or resize(a, *b))
    Framing(224, 224, shift=16).read(Image.new("RGB", (60_000, 20)))
    assert np.prod(sizes[0]) < 2 * 60_000 * 20

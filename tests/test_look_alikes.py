"""Different pictures that look alike are all kept, and the split has its usual shares."""

import warnings

import numpy as np
import pandas as pd
import pytest
from look_alikes import KINDS, fixed_camera, scene
from PIL import Image, ImageOps
from support import command

import label2label
from label2label.data.copies.search import PictureSearch
from label2label.data.registry import load_dataset

pytestmark = pytest.mark.filterwarnings("ignore:.*only those with equal pixels")
QUICK = {"profile": "smoke", "method": "fc", "settings": {"steps": 1}}


def draw_set(kind, folder, numbers=range(120)):
    draw = np.random.default_rng(numbers[0])
    rows = []
    for i in numbers:
        image, label = kind(i, draw)
        image.save(folder / f"{i}.bmp")
        rows.append((f"{i}.bmp", label))
    return pd.DataFrame(rows, columns=["image", "marked"])


def numbers_of(images, folder, labels=None):
    paths = [folder / f"{i}.png" for i in range(len(images))]
    for image, path in zip(images, paths, strict=True):
        image.save(path)
    values = np.array(labels or [1] * len(paths), np.int8)[:, None]
    return PictureSearch(paths).numbers(values).tolist()


@pytest.mark.parametrize("kind", KINDS)
def test_no_image_is_lost_and_the_shares_are_usual(kind, tmp_path):
    labels = draw_set(kind, tmp_path)
    with warnings.catch_warnings(record=True, action="always") as said:
        drawn = load_dataset(labels, images=tmp_path)
    assert [len(drawn.rows(part)) for part in ("train", "val", "test")] == [86, 10, 24]
    assert len(said) <= 1

    split = np.resize(["train", "test", "train", "train", "val"], 120)
    stated = load_dataset(labels.assign(split=split), images=tmp_path)
    assert stated.split.tolist() == split.tolist()


def test_init_suggest_unlabelled_and_corrections_keep_new_look_alikes(tmp_path):
    old = draw_set(fixed_camera, tmp_path, range(60))
    (tmp_path / "new").mkdir()
    new = draw_set(fixed_camera, tmp_path / "new", range(60, 120))
    new["image"] = "new/" + new["image"]
    first = label2label.train(old, images=tmp_path, **QUICK)
    assert len(label2label.train(new, images=tmp_path, init=first).split()[0]) == 120
    assert len(label2label.suggest(first, tmp_path, count=60)) == 60
    how = {"teacher": first, "unlabelled": tmp_path} | QUICK
    student = label2label.train(old, images=tmp_path, **how)
    assert student.record["spec"]["recipe"]["unlabelled_images"] == 60
    new.to_csv(tmp_path / "more.csv", index=False)
    assert len(load_dataset(old, images=tmp_path, corrections=tmp_path / "more.csv").images) == 120


def test_equal_pixels_count_among_look_alikes_whatever_the_labels_and_the_format(tmp_path):
    labels = draw_set(fixed_camera, tmp_path, range(40))
    Image.open(tmp_path / "0.bmp").save(tmp_path / "again.png")
    labels.loc[40] = "again.png", 1
    with pytest.warns(UserWarning, match="look alike, so only those with equal pixels"):
        table = load_dataset(labels, images=tmp_path)
    assert table.groups[40] == table.groups[0] and len(set(table.groups)) == 40


@pytest.mark.parametrize("order", [(0, 1, 2), (1, 0, 2), (2, 0, 1)])
def test_two_pictures_are_not_one_because_a_third_resembles_both(order, tmp_path):
    flat = np.asarray(scene(0, cells=(3, 4))) // 4 + 60
    steps = [Image.fromarray(flat + np.uint8(7 * step)) for step in order]
    numbers = numbers_of([*steps, scene(1), scene(2)], tmp_path)
    assert numbers[order.index(0)] != numbers[order.index(2)] and len(set(numbers)) == 4


def test_one_contradicted_pair_is_kept_apart_and_the_other_copies_are_still_found(tmp_path):
    originals = [scene(i) for i in range(8)]
    numbers = numbers_of(
        originals + list(map(ImageOps.mirror, originals)), tmp_path, [1] * 15 + [0]
    )
    assert numbers == [*range(8), *range(7), 15]


def test_two_crops_of_one_photo_are_one_picture(tmp_path):
    photo = scene(0)
    crops = [photo.crop((20, 0, 320, 225)), photo.crop((0, 18, 295, 240))]
    assert numbers_of([*crops, photo, scene(1)], tmp_path) == [0, 0, 0, 3]


def test_keep_copies_takes_the_split_as_given_and_counts_them(tmp_path):
    numbers_of([scene(i % 9).resize((320 + i, 240)) for i in range(12)], tmp_path)
    split = ["test"] * 3 + ["val"] + ["train"] * 8
    labels = pd.DataFrame({"image": [f"{i}.png" for i in range(12)], "a": [0, 1, 1] * 4})
    labels.assign(split=split).to_csv(tmp_path / "labels.csv", index=False)
    without = command("data", "check", tmp_path / "labels.csv")
    assert "'train': 5" in without.stdout and "--keep-copies" in without.stderr
    kept = command("data", "check", tmp_path / "labels.csv", "--keep-copies")
    assert "'train': 8" in kept.stdout and "3 training image(s) are copies" in kept.stderr

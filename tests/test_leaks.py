"""No picture and no person is both trained on and held out."""

import random

import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageOps

import label2label
from label2label import UserError
from label2label.data.copies.search import PictureSearch
from label2label.data.datasets.toy import draw_scenes
from label2label.data.registry import load_dataset

QUICK = {"profile": "smoke", "method": "fc", "settings": {"steps": 2}}


def number_pictures(paths):
    return PictureSearch(paths).numbers(np.ones((0, 1), np.int8))


def scene(seed):
    noise = np.random.default_rng(seed).integers(256, size=(9, 12, 3), dtype=np.uint8)
    return Image.fromarray(noise).resize((200, 150))


def save_copy(image, path, draw):
    """Each of cropping, resizing and mirroring is done to half of the copies."""
    width, height = image.size
    if draw.random() < 0.5:
        left, top, right, bottom = (draw.uniform(0, 0.1) * side for side in image.size * 2)
        image = image.crop((left, top, width - right, height - bottom))
    if draw.random() < 0.5:
        scale = draw.uniform(0.5, 1.5)
        image = image.resize((round(scale * image.width), round(scale * image.height)))
    if draw.random() < 0.5:
        image = ImageOps.mirror(image)
    image.convert("RGB").save(path, "JPEG", quality=draw.randint(50, 95))


@pytest.fixture(scope="module")
def album(tmp_path_factory):
    """60 pictures `0.png` to `59.png`, each with a copy in `copies/`."""
    folder = tmp_path_factory.mktemp("album")
    (folder / "copies").mkdir()
    draw = random.Random(0)
    for i in range(60):
        scene(i).save(folder / f"{i}.png")
        save_copy(scene(i), folder / "copies" / f"c{i}.jpg", draw)
    return folder


ORIGINALS = pd.DataFrame({"image": [f"{i}.png" for i in range(60)], "Hat": np.arange(60) % 2})
COPIES = ORIGINALS.assign(image=[f"copies/c{i}.jpg" for i in range(60)])


def test_a_drawn_split_keeps_copies_together(album):
    table = load_dataset(pd.concat([ORIGINALS, COPIES]), images=album)
    assert table.split[:60].tolist() == table.split[60:].tolist()
    assert len(set(table.groups)) == 60 and len(table.rows("test")) == 24


def test_a_stated_split_stays_and_loses_the_training_copies(album):
    originals = ORIGINALS.assign(split=["train"] * 40 + ["val"] * 10 + ["test"] * 10)
    with pytest.warns(UserWarning, match="20 image.* training copies of held-out"):
        table = load_dataset(pd.concat([originals, COPIES.assign(split="train")]), images=album)
    assert table.images.tolist() == [*ORIGINALS["image"], *COPIES["image"][:40]]
    assert table.split[:60].tolist() == originals["split"].tolist()


def test_init_suggest_unlabelled_and_corrections_know_the_copies(album, tmp_path):
    first = label2label.train(ORIGINALS[:50], images=album, **QUICK)
    splits = first.split()[1]
    second = label2label.train(COPIES[:50], images=album, init=first)
    assert second.split()[1].tolist() == splits.tolist()

    offered = label2label.suggest(first, album / "copies", count=10)
    assert set(offered["image"]) == set(COPIES["image"][50:])

    how = {"teacher": first, "unlabelled": album / "copies"} | QUICK
    student = label2label.train(ORIGINALS[:50], images=album, **how)
    assert student.record["spec"]["recipe"]["unlabelled_images"] == 10

    COPIES[:50].to_csv(tmp_path / "more.csv", index=False)
    table = load_dataset(ORIGINALS[:50], images=album, corrections=tmp_path / "more.csv")
    assert table.images[50:].tolist() == COPIES["image"][:50][splits == "train"].tolist()


def test_pictures_that_share_their_shape_are_not_joined(tmp_path):
    """Like X-rays: one strong template, and a faint part of each picture's own."""
    template = np.asarray(scene(999).convert("L"), float)
    for i in range(40):
        own = np.asarray(scene(i).convert("L"), float)
        Image.fromarray((0.75 * template + 0.25 * own).astype("u1")).save(tmp_path / f"{i}.png")
    numbers = number_pictures(sorted(tmp_path.iterdir()))
    assert numbers.tolist() == list(range(40))


@pytest.mark.parametrize("heading", ["patient_id", "Subject", "id"])
def test_a_column_of_people_groups_the_split(heading, album):
    frame = ORIGINALS.assign(**{heading: np.arange(60) // 3})
    for options in {}, {"label_column": "Hat"}:
        table = load_dataset(frame, images=album, **options)
        assert table.reading["columns"][heading] == "group"
        assert (table.split.reshape(20, 3) == table.split[::3, None]).all()

    crossing = frame.assign(split=["train", "val", "test"] * 20)
    with pytest.raises(UserError, match=f"20 value.* of '{heading}' are in more than one"):
        load_dataset(crossing, images=album)
    assert len(set(load_dataset(crossing, images=album, ignore_column="split").groups)) == 20
    kept = load_dataset(crossing, images=album, ignore_column=heading)
    assert kept.split.tolist() == crossing["split"].tolist()


@pytest.mark.slow
@pytest.mark.parametrize("name", ["lfwa", "voc2007", "corel5k", "clothing", "pa100k", "nuswide"])
def test_planted_copies_are_found_among_real_photos(name, real_data, tmp_path):
    table = load_dataset(name, pilot=True)
    paths = table.paths()
    draw = random.Random(0)
    sources = draw.sample(range(len(paths)), 500)
    copies = [tmp_path / f"{source}.jpg" for source in sources]
    for source, copy in zip(sources, copies, strict=True):
        save_copy(Image.open(paths[source]), copy, draw)
    values = np.concatenate([table.values[:], table.values[np.array(sources)]])
    numbers = PictureSearch(paths + copies).numbers(values)
    recall = (numbers[len(paths) :] == numbers[sources]).mean()
    n_joined = len(paths) - len(set(numbers[: len(paths)]))
    print(f"\n{name}: {recall:.1%} of 500 copies found; {n_joined} of {len(paths)} others joined.")
    assert recall >= 0.97


def test_thumbnails_on_disk_give_the_same_pictures(tmp_path, monkeypatch):
    draw = np.random.default_rng(0)
    noise = draw.integers(256, size=(5, 12, 12, 3), dtype=np.uint8)
    paths = [tmp_path / f"{i}.jpg" for i in range(10)]
    for i, path in enumerate(paths):
        Image.fromarray(noise[i % 5]).resize((200 + 10 * i, 150)).save(path)
    paths[1].write_bytes(b"broken")
    monkeypatch.setattr("label2label.data.copies.thumbnails._MOST_BYTES_IN_MEMORY", 20_000)
    assert number_pictures(paths).tolist() == [0, 1, 2, 3, 4, 0, 6, 2, 3, 4]


def test_objects_on_a_plain_background_are_told_apart(tmp_path):
    """Aligning must not move the object that differs out of the picture."""
    scenes = draw_scenes(tmp_path, 400).set_index("image")
    paths = [tmp_path / name for name in scenes.index]
    pairs = PictureSearch(paths)._evidence().pairs
    colours = [Image.open(path).getcolors(9999) for path in paths]
    shapes = [{colour for count, colour in each if count > 40} for each in colours]
    assert pairs and all(shapes[a] == shapes[b] for a, b in pairs)  # some scenes do come twice

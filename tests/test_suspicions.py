"""Files that no rule foresaw are read rightly, or refused with their cause."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PIL import Image
from support import blocks, command, reference

import label2label
from label2label import UserError
from label2label.errors import NeedsOptions

SHARED = """split_lists_longer_names split_table_numbered sidecar_spaced_tags
spaced_tags_one_odd_tag tags_wide_commas class_folders_word_pairs tags_paired_with_numbers
one_heading_over_flags boxes_on_image_line coco_attribute_ids coco_checkbox_attributes
json_beside_each_image tag_text_beside_bookkeeping tags_in_numbered_columns darktable_own_tags
xmp_tags_list_only"""
CAUSES = {
    "split_table_numbered": "list_eval_partition.txt",
    "tags_paired_with_numbers": "numbers",
    "one_heading_over_flags": "heading",
    "boxes_on_image_line": "boxes",
}


@pytest.mark.parametrize("name", SHARED.split())
def test_a_reference_case(name, monkeypatch):
    monkeypatch.chdir(reference("cases") / name)
    expected = json.loads((reference("cases") / name / "expected.json").read_text())
    check = ["data", "check", expected["file"], "--images", "images", "--json"]
    if name in CAUSES:
        assert CAUSES[name] in command(*check, status=2).stderr
        return
    found = [json.loads(command(*check, *expected["options"]).stdout)]
    try:
        found.append(label2label.check_data(expected["file"], images="images"))
    except NeedsOptions as error:
        found.append(json.loads(command(*check, *error.options).stdout))
    except UserError as error:
        assert expected["options"][0] in str(error)
    for each in found:
        assert (each["images"], each["positives"]) == (expected["images"], expected["positives"])
        assert expected.get("splits", {}).items() <= each["splits"].items()


LABELS = ["boat", "gull", "kite", "tent"]


def table_in(folder, seed):
    """Each of 24 pictures with its tags."""
    rng = np.random.default_rng(seed)
    (folder / "images").mkdir()
    tags = {}
    for i in range(24):
        pixels = rng.integers(256, size=(16, 16, 3), dtype=np.uint8)
        Image.fromarray(pixels).save(folder / f"images/p{i:02d}.png")
        tags[f"p{i:02d}.png"] = sorted({LABELS[i % 4], *rng.choice(LABELS, 1).tolist()})
    return tags


def as_frame(tags, layout):
    if layout == "flags":
        return pd.DataFrame(
            [{"image": i} | {n: int(n in own) for n in LABELS} for i, own in tags.items()]
        )
    if layout == "long":
        return pd.DataFrame([(i, n) for i in tags for n in tags[i]], columns=["image", "label"])
    cells = list(tags.values()) if layout == "json" else [layout.join(own) for own in tags.values()]
    return pd.DataFrame({"image": list(tags), "tags": cells})


def write(tags, layout, folder, column):
    """Write the labels, with any further `column` if the layout has those. Return the source."""
    if layout in ("txt sidecars", "json sidecars"):
        for image, own in tags.items():
            text = ", ".join(own) if "txt" in layout else json.dumps({"tags": own, "views": 3})
            (folder / "images" / image).with_suffix(f".{layout.split()[0]}").write_text(text)
        return folder / "images"
    if layout == "coco":
        content = {
            "images": [{"id": i, "file_name": i} for i in tags],
            "categories": [{"id": name, "name": name} for name in LABELS],
            "annotations": [{"image_id": i, "category_id": n} for i in tags for n in tags[i]],
        }
        (folder / "labels.json").write_text(json.dumps(content))
        return folder / "labels.json"
    frame = as_frame(tags, layout)
    if column:
        frame["stray"] = frame["image"].map(column)
    if layout == "json":
        frame.to_json(folder / "labels.json", orient="records")
        return folder / "labels.json"
    frame.to_csv(folder / "labels.csv", index=False)
    return folder / "labels.csv"


LAYOUTS = ["flags", "long", " ", "|", "，", "json", "coco", "txt sidecars", "json sidecars"]
STRAYS = ["list", "numbered list", "scores", "column", "column of tags", "sidecar"]


@pytest.mark.parametrize("layout", LAYOUTS)
@settings(
    derandomize=True,
    max_examples=12,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
@given(seed=st.integers(0, 2**16), stray=st.sampled_from(STRAYS))
def test_a_stray_addition_changes_nothing_or_is_named(layout, seed, stray, tmp_path_factory):
    folder = tmp_path_factory.mktemp("labels")
    tags = table_in(folder, seed)
    rng = np.random.default_rng(seed)
    texts = {
        "column": ["near", "far"],
        "column of tags": ["sun fog", "fog rain", "sun", "rain sun"],
    }
    column = {image: rng.choice(texts[stray]) for image in tags} if stray in texts else None
    source = write(tags, layout, folder, column)
    lines = {
        "list": list(tags)[:8],
        "numbered list": [f"{image} {rng.integers(3)}" for image in tags],
        "scores": ["image,blur", *(f"{image},{rng.random()}" for image in tags)],
    }
    if stray in lines:
        place = source if source.is_dir() else folder
        (place / "stray.txt").write_text("\n".join(lines[stray]))
    elif stray == "sidecar":
        (folder / "images/p03.png.stray.yaml").write_text("camera: north")
    try:
        found = label2label.check_data(source, images=folder / "images")
    except UserError as error:
        assert "stray" in str(error) or "--layout" in str(error)
        assert stray != "column of tags" or "--ignore-column stray" not in str(error)
        return
    assert "list" not in stray, "A split was drawn beside a list that may be one."
    assert found["positives"] == {n: sum(n in own for own in tags.values()) for n in LABELS}


def sagemaker(tags):
    return "out.manifest.jsonl", [
        json.dumps(
            {
                "source-ref": f"s3://b/{image}",
                "job": [LABELS.index(n) for n in own],
                "job-metadata": {"class-map": {LABELS.index(n): n for n in own}},
            }
        )
        for image, own in tags.items()
    ]


def vertex_ai(tags):
    rows = [
        {
            "imageGcsUri": f"gs://b/{image}",
            "classificationAnnotations": [{"displayName": n} for n in own],
        }
        for image, own in tags.items()
    ]
    return "import.jsonl", list(map(json.dumps, rows))


def mxnet_list(tags):
    rows = [[i, *(int(n in tags[image]) for n in LABELS), image] for i, image in enumerate(tags)]
    return "all.lst", ["\t".join(map(str, row)) for row in rows]


def keras_yolo(tags):
    boxes = {
        i: [f"{3 + k},{k + j},11,{9 + j},{LABELS.index(n)}" for j, n in enumerate(tags[i])]
        for k, i in enumerate(tags)
    }
    return "boxes.txt", [" ".join([image, *own]) for image, own in boxes.items()]


def create_ml(tags):
    box = {"x": 1, "y": 2, "width": 3, "height": 4}
    rows = [
        {"image": i, "annotations": [{"label": n, "coordinates": box} for n in tags[i]]}
        for i in tags
    ]
    return "annotations.json", [json.dumps(rows)]


def tagger_output(tags):
    cells = [json.dumps([[n, 0.5 + k / 100] for n in own]) for k, own in enumerate(tags.values())]
    return "tags.csv", pd.DataFrame({"image": list(tags), "tags": cells}).to_csv(
        index=False
    ).splitlines()


def fiftyone(tags):
    return "labels.json", [json.dumps({"classes": None, "labels": {i[:-4]: tags[i] for i in tags}})]


@pytest.mark.parametrize(
    "kind", [sagemaker, vertex_ai, mxnet_list, keras_yolo, create_ml, tagger_output, fiftyone]
)
def test_another_format_is_not_misread(kind, tmp_path):
    tags = table_in(tmp_path, 0)
    name, lines = kind(tags)
    (tmp_path / name).write_text("\n".join(lines))
    check = ["data", "check", tmp_path / name, "--images", tmp_path / "images", "--json"]
    try:
        found = label2label.check_data(tmp_path / name, images=tmp_path / "images")
    except NeedsOptions as error:
        found = json.loads(command(*check, *error.options).stdout)
    except UserError as error:
        assert kind is not fiftyone and ("DataFrame" in str(error) or "numbers" in str(error))
        return
    counts = [sum(name in own for own in tags.values()) for name in LABELS]
    assert sorted(found["positives"].values()) == sorted(counts)


def azure_ml(tags):
    details = {"format": "png", "width": "16px", "height": "16px"}
    rows = [
        {"image_url": f"AmlDatastore://data/{image}", "image_details": details, "label": own}
        for image, own in tags.items()
    ]
    return {"train.jsonl": "\n".join(map(json.dumps, rows))}


def scalabel(tags):
    def box(name):
        corners = {"x1": 1.5, "y1": 2.0, "x2": 9.5, "y2": 8.0}
        return {"id": 3, "category": name, "attributes": {"occluded": False}, "box2d": corners}

    frames = [
        {
            "name": image,
            "attributes": {"weather": ["rainy", "clear"][k % 2], "timeofday": "daytime"},
            "timestamp": 10000,
            "labels": list(map(box, tags[image])),
        }
        for k, image in enumerate(tags)
    ]
    return {"frames.json": json.dumps(frames)}


def openmmlab(tags):
    rows = [{"img_path": i, "gt_label": list(map(LABELS.index, tags[i]))} for i in tags]
    return {"all.json": json.dumps({"metainfo": {"classes": LABELS}, "data_list": rows})}


def openmmlab_tasks(tags):
    rows = [
        {"img_path": i, "gt_label": {"weather": k % 2, "seen": [int(n in tags[i]) for n in LABELS]}}
        for k, i in enumerate(tags)
    ]
    return {"all.json": json.dumps({"metainfo": {"tasks": ["weather", "seen"]}, "data_list": rows})}


def automl_vision(tags):
    rows = [
        f"{'TEST' if k % 4 == 1 else 'TRAIN'},gs://b/{image},{name},0.{k % 5},0.1,,,0.8,0.9,,"
        for k, image in enumerate(tags)
        for name in tags[image]
    ]
    return {"boxes.csv": "\n".join(rows)}


def supervisely(tags):
    files = {}
    for k, (image, own) in enumerate(tags.items()):
        given = [{"id": 100 + k, "name": name, "value": None} for name in own]
        given.append({"id": 99, "name": "weather", "value": ["rainy", "clear"][k % 2]})
        content = {"description": "", "size": {"width": 16}, "tags": given, "objects": []}
        files[f"images/{image}.json"] = json.dumps(content)
    return files


def coco_with_weather(tags):
    content = {
        "images": [
            {"id": k, "file_name": i, "license": 1, "weather": ["rainy", "clear"][k % 2]}
            for k, i in enumerate(tags)
        ],
        "categories": [{"id": j, "name": name} for j, name in enumerate(LABELS)],
        "annotations": [
            {"image_id": k, "category_id": LABELS.index(n)}
            for k, i in enumerate(tags)
            for n in tags[i]
        ],
    }
    return {"coco.json": json.dumps(content)}


DOCUMENTED = [azure_ml, scalabel, openmmlab, openmmlab_tasks, automl_vision, supervisely]


@pytest.mark.parametrize("kind", [*DOCUMENTED, coco_with_weather])
def test_a_documented_format_is_read_whole_or_what_is_left_is_named(kind, tmp_path):
    tags = table_in(tmp_path, 0)
    files = kind(tags)
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    source = tmp_path / (name if len(files) == 1 else "images")
    check = ["data", "check", source, "--images", tmp_path / "images", "--json"]
    try:
        found = label2label.check_data(source, images=tmp_path / "images")
    except NeedsOptions as error:
        found = json.loads(command(*check, *error.options).stdout)
    except UserError as error:
        assert kind not in (azure_ml, openmmlab) and (
            "DataFrame" in str(error) or "numbers" in str(error)
        )
        return
    assert {n: found["positives"][n] for n in LABELS} == {
        name: sum(name in own for own in tags.values()) for name in LABELS
    }
    if "weather" in "".join(files.values()):
        assert "rainy" in json.dumps(found) and "weather" not in found["labels"]
    else:
        assert "not read as labels" not in json.dumps(found)


def test_the_recipe_for_any_other_format(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tags = table_in(tmp_path, 0)
    records = [
        {"source-ref": f"s3://b/{i}", "job-metadata": {"class-map": dict(enumerate(own))}}
        for i, own in tags.items()
    ]
    (tmp_path / "output.manifest").write_text("\n".join(map(json.dumps, records)))
    recipe = blocks("label-files.md", "python")[-1].replace(
        '"images")', '"images", profile="smoke")'
    )
    exec(recipe, names := {})
    assert sorted(names["run"].record["data"]["labels"]) == LABELS

    frame = names["table"].assign(split=["train"] * 16 + ["test"] * 8, group=np.arange(24) // 2)
    found = label2label.check_data(frame, images="images")
    assert (found["splits"]["test"], found["groups"]) == (8, 12)

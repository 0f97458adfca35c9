"""Label files in the layouts of public data sets and labelling tools, and in every format."""

import io
import json
import re
import shlex
import shutil
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xlwt
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from support import ROOT, command

import label2label
from label2label import UserError
from label2label.data.labels.options import Columns
from label2label.data.labels.reading import read_labels
from label2label.data.labels.sources import read_source
from label2label.errors import NeedsOptions

REFUSED = {
    "stray_quote": "row 3",
    "channel_files": "Each id has several files",
    "label_first_no_header": "no header",
    "yolo_several_classes": "seems to have several classes",
}
CASES = sorted(path.name for path in (ROOT / "tests" / "cases").iterdir())


def draw_pictures(expected, folder):
    """The repository holds no pictures, so a case only names its own."""
    for i, name in enumerate(expected.get("image_files", [])):
        (path := folder / "images" / name).parent.mkdir(parents=True, exist_ok=True)
        xmp = expected.get("xmp", {}).get(name, "").encode()
        Image.new("RGB", (16, 16), (30 * (i % 9), 60 * (i // 9), 0)).save(path, xmp=xmp)
    rows = []
    for i, (name, labels) in enumerate(expected.get("embedded", {}).items()):
        Image.new("RGB", (16, 16), (30 * i, 0, 0)).save(file := io.BytesIO(), "JPEG")
        rows.append({"image": {"bytes": file.getvalue(), "path": name}, "labels": labels})
    if rows:
        pd.DataFrame(rows).to_parquet(folder / expected["file"])


@pytest.fixture
def case(tmp_path, monkeypatch):
    def open_case(name):
        shutil.copytree(ROOT / "tests" / "cases" / name, tmp_path, dirs_exist_ok=True)
        monkeypatch.chdir(tmp_path)
        expected = json.loads((tmp_path / "expected.json").read_text(encoding="utf-8"))
        draw_pictures(expected, tmp_path)
        return expected, ["data", "check", expected["file"], "--images", "images", "--json"]

    return open_case


@pytest.mark.parametrize("name", CASES)
def test_with_its_options_a_case_is_read_rightly(name, case):
    expected, check = case(name)
    if name in REFUSED:
        assert REFUSED[name] in command(*check, status=2).stderr
        return
    found = json.loads(command(*check, *expected["options"]).stdout)
    if name == "multi_hot":
        assert found["labels"] == ["label 1", "label 2", "label 3"]
        return
    assert (found["images"], found["positives"]) == (expected["images"], expected["positives"])
    assert expected.get("splits", {}).items() <= found["splits"].items()
    assert list(found["columns"].values()).count("image") == 1


PROPOSED = "box_rows chexpert choices label_called_group list_of_objects names_beside_numbers "
PROPOSED += "nih_chest objects_with_boxes patient_column protein_atlas spaced_tags_odd_heading "
PROPOSED += "tags_beside_flags url_beside_id json_lines"


@pytest.mark.parametrize("name", [name for name in CASES if name not in (*REFUSED, "multi_hot")])
def test_without_them_it_is_right_or_its_proposal_is_or_it_names_an_option(name, case):
    expected, check = case(name)
    try:
        found = label2label.check_data(expected["file"], images="images")
    except NeedsOptions:
        message = command(*check, status=2).stderr
        assert f"would give {len(expected['positives'])} labels" in message
        found = json.loads(command(*shlex.split(message.splitlines()[-1])[1:]).stdout)
        assert "Patient ID" not in expected["options"] or found["columns"]["Patient ID"] == "group"
    except UserError as error:
        assert name not in PROPOSED.split() and expected["options"][0] in str(error)
        return
    assert (found["images"], found["positives"]) == (expected["images"], expected["positives"])
    assert expected.get("splits", {}).items() <= found["splits"].items()


def test_data_check_gives_an_account(case):
    _, check = case("class_folders_beside_splits")
    Path("images/settings.json").write_text("{}")
    printed = command(*check[:-1]).stdout
    assert re.search(r"split_from +the images' paths", printed)
    assert re.search(r"files_not_used +settings.json", printed)
    assert re.search(r"images_left_out +2 have no annotation", printed)


def test_what_else_the_cases_ask_for(case):
    _, check = case("label_only_in_test")
    assert "train split for 'raft'" in " ".join(json.loads(command(*check).stdout)["warnings"])

    case("images_without_labels")
    done = command("evaluate", "--scores", "scores.csv", "--labels", "labels.csv", "--json")
    found = json.loads(done.stdout)
    assert (found["f1"], found["micro_f1"], found["macro_f1"]) == (75, 100, 100)
    assert "2 of 8 images have no label" in done.stderr

    case("ones_and_blanks")
    evaluate = ["evaluate", "--scores", "scores.csv", "--labels", "train.csv", "--json"]
    assert "--blank absent" in command(*evaluate, status=2).stderr
    assert json.loads(command(*evaluate, "--blank", "absent").stdout)["mAP"] < 60
    done = command(*evaluate, "--blank", "unknown")
    assert json.loads(done.stdout)["mAP"] is None and "No negative" in done.stderr

    expected, _ = case("nih_chest")
    told = Columns(label_column=("Finding Labels",), group_column="Patient ID")
    listing = read_source(expected["file"], options=told)
    assert len(set(listing.groups)) == len(set(zip(listing.groups, listing.split, strict=True))) < 8


def test_another_format_is_refused_by_name(tmp_path):
    from scipy.io import savemat

    savemat(tmp_path / "attributes.mat", {"x": np.eye(2)})
    message = command("data", "check", tmp_path / "attributes.mat", status=2).stderr
    assert "MATLAB" in message and "reads CSV" in message


def test_a_workbook_with_a_legend_or_with_two_tables(tmp_path):
    table = pd.DataFrame({"image": ["a.jpg", "b.jpg"], "Hat": [1, 0]})
    legend = pd.DataFrame({"name": ["Hat"], "meaning": ["anything on the head"]})
    for other, outcome in [
        (legend, pytest.warns(UserWarning, match="not 'first'")),
        (table.assign(image=["c.jpg", "d.jpg"]), pytest.raises(UserError, match="several sheets")),
    ]:
        with pd.ExcelWriter(tmp_path / "labels.xlsx") as book:
            other.to_excel(book, sheet_name="first"), table.to_excel(book, sheet_name="second")
        with outcome:
            assert read_labels(tmp_path / "labels.xlsx").values.tolist() == [[1], [0]]


def write_xls(table, path):
    page = (book := xlwt.Workbook()).add_sheet("labels")
    for i, row in enumerate([list(table), *table.to_numpy().tolist()]):
        for j, cell in enumerate(row):
            page.write(i, j, None if pd.isna(cell) else cell)
    book.save(path)


def write_coco(table, path):
    labels = list(table)[1:]
    content = {
        "images": [{"id": 9 - i, "file_name": name} for i, name in enumerate(table["image"])],
        "categories": [{"id": j, "name": name} for j, name in enumerate(labels)],
        "annotations": [
            {"image_id": 9 - i, "category_id": j}
            for i, j in np.argwhere(table[labels].to_numpy() == 1).tolist()
        ],
    }
    path.write_text(json.dumps(content))


def present(table):
    return [(row.pop("image"), [n for n in row if row[n] == 1]) for row in table.to_dict("records")]


def write_cvat(table, path):
    from xml.etree import ElementTree

    root = ElementTree.Element("annotations")
    for name, tags in present(table):
        image = ElementTree.SubElement(root, "image", name=name)
        image.extend([ElementTree.Element("tag", label=tag) for tag in tags])
    ElementTree.ElementTree(root).write(path, "utf-8", xml_declaration=True)


def write_label_studio(table, path):
    def task(name, tags):
        result = [{"from_name": "c", "type": "choices", "value": {"choices": tags}}] * bool(tags)
        return {"data": {"image": f"/data/upload/1/{name}"}, "annotations": [{"result": result}]}

    path.write_text(json.dumps([task(*row) for row in present(table)]))


TABLES = {
    "a.csv": lambda table, path: table.to_csv(path),
    "a.tsv": lambda table, path: table.to_csv(path, sep="\t", index=False, encoding="utf-16"),
    "a.xlsx": lambda table, path: table.to_excel(path),
    "a.ods": lambda table, path: table.to_excel(path, index=False),
    "a.xls": write_xls,
    "a.parquet": lambda table, path: table.to_parquet(path),
    "a.json": lambda table, path: table.to_json(path, orient="records"),
    "columns.json": lambda table, path: table.to_json(path),
    "a.jsonl": lambda table, path: table.to_json(path, orient="records", lines=True),
}
EXPORTS = {"coco.json": write_coco, "cvat.xml": write_cvat, "studio.json": write_label_studio}
NAMES = st.sampled_from(
    ["Hat", "red scarf", "Größe", "眼镜", "<b>", "a,b", "it's", "a$b$", "x & y"]
)
seeded = settings(derandomize=True, max_examples=25, deadline=None, database=None)


@pytest.mark.parametrize("name", TABLES | EXPORTS)
@seeded
@given(st.lists(NAMES, min_size=1, max_size=4, unique=True), st.data())
def test_any_table_reads_back_from_every_format(name, tmp_path_factory, labels, data):
    cell = st.sampled_from([1, 0, -1] if name in TABLES else [1, 0])
    rows = data.draw(
        st.lists(st.lists(cell, min_size=len(labels), max_size=len(labels)), max_size=5)
    )
    values = np.array([*rows, [1] * len(labels)])
    table = pd.DataFrame(np.where(values < 0, np.nan, values), columns=labels)
    table.insert(0, "image", [f"p {i}.jpg" for i in range(len(table))])
    (TABLES | EXPORTS)[name](table, path := tmp_path_factory.getbasetemp() / name)
    found = read_labels(path, options=Columns(blank="unknown"))
    assert [image.split("/")[-1] for image in found.images] == table["image"].tolist()
    assert sorted(found.labels) == sorted(labels)
    assert found.values[:, [found.labels.index(n) for n in labels]].tolist() == values.tolist()


@settings(seeded, max_examples=400)
@given(st.data())
def test_no_row_vanishes_without_a_message(tmp_path_factory, data):
    header, cells = data.draw(
        st.sampled_from([("A,B", "1,0"), ("tags", "A B"), ("A,notes", "0,ok")])
    )
    text = f"image,{header}\n" + "".join(f"p{i}.jpg,{cells}\n" for i in range(6))
    for _ in range(data.draw(st.integers(1, 3))):
        place = data.draw(st.integers(0, len(text)))
        text = (
            text[:place] + data.draw(st.sampled_from([*"\"',;\t\n\r#\\ ", "\n\n"])) + text[place:]
        )
    (path := tmp_path_factory.getbasetemp() / "typed.csv").write_text(text, newline="")
    with warnings.catch_warnings(record=True, action="always") as said:
        try:
            images = read_labels(path).images
        except UserError:
            return
    assert said or len(images) >= 6, text

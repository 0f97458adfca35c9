"""The label files that users bring."""

import csv
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from label2label import UserError, evaluate
from label2label.data.labels.options import Columns
from label2label.data.labels.reading import read_labels
from label2label.data.labels.sources import read_source
from label2label.data.registry import load_dataset
from label2label.data.text import as_text
from label2label.errors import MOST_BYTES, MOST_LABELS

WIDE = "image,Hat,Glasses\na.jpg,1,0\nb.jpg,1,1\n"
FRAME = pd.read_csv(io.StringIO(WIDE))
SAME = {
    "wide": WIDE,
    **{f"separator {s!r}": WIDE.replace(",", s) for s in (";", "\t", " ", "   ", " , ", "|")},
    **{name: WIDE.encode(name) for name in ("utf-8-sig", "utf-16")},
    "crlf": WIDE.replace("\n", "\r\n"),
    "cr": WIDE.replace("\n", "\r"),
    "title": "Étiquettes, été\nImage labels\n\n".encode("cp1252") + WIDE.encode(),
    "empty rows": WIDE.replace("\n", "\n\n,,\n"),
    "pandas": FRAME.to_csv(),
    "pandas twice": pd.read_csv(io.StringIO(FRAME.to_csv())).to_csv(),
    "pandas index": FRAME.set_index("image").rename_axis(None).to_csv(),
    "excel": "sep=;\nimage;Hat;Glasses;;\na.jpg;1;0;;\nb.jpg;1;1;;\n",
    "r csv": '"","image","Hat","Glasses"\n"1","a.jpg",TRUE,FALSE\n"2","b.jpg",TRUE,TRUE\n',
    "r table": '"image" "Hat" "Glasses"\n"1" "a.jpg" 1 0\n"2" "b.jpg" 1 1\n',
    "r table, ids": '"id" "Hat" "Glasses"\n"1" "a" 1 0\n"2" "b" 1 1\n',
    "celeba": "2\nHat Glasses \na.jpg  1 -1\nb.jpg  1  1\n",
    "open images": "ImageID,Source,LabelName,Confidence\n"
    "a,x,Hat,1\na,x,Glasses,0\nb,x,Hat,1.0\nb,y,Glasses,1",
    "words": "image;Hat;Glasses\na.jpg;Yes;no\nb.jpg;TRUE;1,0\n",
    "floats": "image,Hat,Glasses\na.jpg,1.0,-1.0\nb.jpg,1.0,1.0\n",
    **{f"tags {s!r}": f'image,tags\na.jpg,Hat\nb.jpg,"Hat{s}Glasses"\n' for s in " ,;|"},
    "tags unquoted": "image,tags\na.jpg,Hat\nb.jpg,Hat,Glasses\n",
    "tags listed": "image,tags\na.jpg,['Hat']\nb.jpg,\"['Hat', 'Glasses']\"\n",
    "long": "image,label\na.jpg,Hat\nb.jpg,Hat\nb.jpg,Glasses\n",
    **{f"column {c}": WIDE.replace("image", c) for c in ("FILE", "Filename", "path", "ID", "Foto")},
    "remarks": "image,Hat,Glasses,Notes\na.jpg,1,0,checked\nb.jpg,1,1,\n",
    "image last": "Hat,Glasses,file\n1,0,a\n1,1,b\n",
    "id and file": "id,file,Hat,Glasses\n0,a.jpg,1,0\n1,b.jpg,1,1\n",
    "backslashes": "image,Hat,Glasses\nphotos\\a.jpg,1,0\nC:\\old\\photos\\b.JPG,1,1\n",
    "repeated row": WIDE + "a.jpg,1,0\n",
    "joined files": "image,Hat,Glasses\na.jpg,1,0\nimage,Hat,Glasses\nb.jpg,1,1\n",
}


def save(folder, content, name="labels.csv"):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder / name


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "photos").mkdir()
    for name in "a", "b", "007":
        Image.new("RGB", (4, 4)).save(tmp_path / "photos" / f"{name}.jpg")
    return tmp_path


def is_the_table(table):
    found = table.images.tolist(), table.labels, table.values.tolist()
    return found == (["photos/a.jpg", "photos/b.jpg"], ("Hat", "Glasses"), [[1, 0], [1, 1]])


@pytest.mark.parametrize("form", SAME)
def test_every_form_gives_the_same_table(form, folder):
    assert is_the_table(load_dataset(save(folder, SAME[form])))


@pytest.mark.parametrize("form", [form for form in SAME if form not in ("celeba", "floats")])
def test_both_files_of_evaluate_follow_the_same_rules(form, tmp_path):
    given, plain = save(tmp_path, SAME[form]), save(tmp_path, WIDE, "plain.csv")
    assert evaluate(given, plain)["error"] == evaluate(plain, given)["error"] == 0


@pytest.mark.parametrize("options", [{}, {"index": False, "startrow": 3, "startcol": 2}])
def test_workbooks(options, folder):
    FRAME.to_excel(folder / "labels.xlsx", **options)
    assert is_the_table(load_dataset(folder / "labels.xlsx"))


def test_the_authors_lfwa_list(real_data):
    path = real_data / "formats" / "lfwa" / "val_lfwa.txt"
    with pytest.warns(UserWarning, match="--label-names lfwa"):
        assert read_labels(path).labels[0] == "label 1"
    listing = read_labels(path, options=Columns(label_names="lfwa"))
    assert listing.values.shape == (6880, 40) and listing.labels[4] == "Bald"


def test_unknown_is_never_zero(tmp_path):
    listing = read_labels(save(tmp_path, "image,A,B,C,D\na.jpg,,NaN,?,0\n"))
    assert listing.values.tolist() == [[-1, -1, -1, 0]]
    path = save(tmp_path, "image,A,B,C\na.jpg,-1,0,1\n")
    assert read_labels(path, -1).values.tolist() == [[-1, 0, 1]]
    assert read_labels(path, 0).values.tolist() == [[0, -1, 1]]


@pytest.mark.parametrize("nothing", ["b.jpg,", "b.jpg", "b.jpg,[]"])
def test_a_row_without_tags_has_every_label_absent(nothing, tmp_path):
    listing = read_labels(save(tmp_path, f"image,tags\na.jpg,Hat\n{nothing}\n"))
    assert listing.values.tolist() == [[1], [0]]


def test_spellings_of_one_tag_are_merged_with_a_warning(tmp_path):
    with pytest.warns(UserWarning, match="HAT.*one label"):
        listing = read_labels(save(tmp_path, "image,tags\na.jpg,HAT\nb.jpg,Hat\nc.jpg,Hat\n"))
    assert listing.labels == ("Hat",) and listing.values.all()


def test_ids_and_another_image_folder(folder, tmp_path_factory):
    elsewhere = tmp_path_factory.mktemp("elsewhere")
    pd.DataFrame({"id": [7], "Hat": [1]}).to_excel(elsewhere / "labels.xlsx")
    for path in save(elsewhere, "id,Hat\n007,1\n"), elsewhere / "labels.xlsx":
        assert load_dataset(path, images=folder / "photos").images.tolist() == ["007.jpg"]
        with pytest.raises(UserError, match="--images"):
            load_dataset(path)


def test_splits_and_groups():
    frame = pd.DataFrame({"image": [f"{i}.jpg" for i in range(90)], "Hat": 1})
    grouped = read_source(frame.assign(Group=np.arange(90) // 3))
    assert grouped.labels == ("Hat",) and set(grouped.split) == {"train", "val", "test"}
    assert (grouped.split.reshape(30, 3) == grouped.split[::3, None]).all()
    given = read_labels(frame.assign(split=["Train", "validation", "TEST"] * 30))
    assert given.split.tolist() == ["train", "val", "test"] * 30


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("image,A,B\na.jpg,1,0\nb.jpg,-1,1", "row 3, column 'A'.*--unknown"),
        ("image,A,B\n\na.jpg,1,maybe", "row 3, column 'B': 'maybe'"),
        ("image,A,B\na.jpg,1,0.5", "row 2, column 'B': '0.5'"),
        ("image,A,A\na.jpg,1,0", "header row, column 'A'"),
        ("image,A\na.jpg,1\na.jpg,0", "row 3, column 'A'.*earlier row"),
        ("image,tags\na.jpg,A B\na.jpg,A", "row 3, column 'tags'.*earlier row"),
        ("image,A,split\na.jpg,1,later", "row 2, column 'split'"),
        ("image,A\n,1", "row 2, column 'image'"),
        ("image,A,B\na.jpg,1,0\nb.jpg,1", "row 3.*cut off"),
        ("image,A\n", "lists no image"),
        ("", "no table"),
        (WIDE.encode("utf-16-le"), "--encoding utf-16-le"),
        ("image,,B\na.jpg,1,0\nb.jpg,0,1\nc.jpg,0,1", "no heading"),
        (b"\xd0\xcf\x11\xe0\0\0", "not a workbook"),
        (b"PK\x03\x04 cut off", "damaged"),
    ],
)
def test_refusals_name_the_place(content, message, tmp_path):
    with pytest.raises(UserError, match=f"labels.csv.*{message}"):
        read_labels(save(tmp_path, content))


def test_limits(tmp_path):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(MOST_BYTES + 1)
    with pytest.raises(UserError, match="limit of 500,000,000"):
        read_labels(tmp_path / "huge.csv")
    names = [f"x{j}" for j in range(MOST_LABELS + 1)]
    wide = ",".join(["image", *names]) + "\na.jpg" + ",1" * len(names)
    for content in wide, "image,label\n" + "".join(f"a.jpg,{name}\n" for name in names):
        with pytest.raises(UserError, match="limit of 25,000"):
            read_labels(save(tmp_path, content))


_NAMES = st.text("abÖ眼=+-@'\" ,;|<$", min_size=1, max_size=6).map(str.strip).filter(bool)
seeded = settings(derandomize=True, max_examples=150, deadline=None, database=None)


@seeded
@given(st.lists(_NAMES, min_size=1, max_size=4, unique=True), st.data())
def test_any_table_survives_being_written(tmp_path_factory, labels, data):
    row = st.lists(st.sampled_from([1, 0, -1]), min_size=len(labels), max_size=len(labels))
    values = data.draw(st.lists(row, min_size=1, max_size=4))
    words = data.draw(st.sampled_from([("0", "1", ""), ("-1", "1.0", "?"), ("No", "YES", "NaN")]))
    text, place = io.StringIO(), data.draw(st.integers(0, len(labels)))
    writer = csv.writer(text, delimiter=data.draw(st.sampled_from(",;\t")))
    lines = [("image", [as_text(name) for name in labels])]
    lines += [(f"{i}.jpg", [words[value] for value in cells]) for i, cells in enumerate(values)]
    writer.writerows([*cells[:place], name, *cells[place:]] for name, cells in lines)
    content = text.getvalue().encode(data.draw(st.sampled_from(["utf-8", "utf-8-sig", "utf-16"])))
    listing = read_labels(
        save(tmp_path_factory.getbasetemp(), content), None, Columns(blank="unknown")
    )
    assert (list(listing.labels), listing.values.tolist()) == (labels, values)


@seeded
@given(st.lists(st.sampled_from(["image", "tags", "label", "split", "a.jpg", *"1,,;\"'[] \n\n\\"])))
def test_any_text_is_read_or_refused_plainly(tmp_path_factory, pieces):
    for start in "", "image,", "image,tags\na.jpg,":
        try:
            listing = read_labels(save(tmp_path_factory.getbasetemp(), start + "".join(pieces)))
        except UserError as error:
            assert "labels.csv" in str(error)
        else:
            assert listing.values.shape == (len(listing.images), len(listing.labels))

"""The loop of labelling: corrections, suggestions, their pages in a browser, and targets."""

import html
import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import command

import label2label
from label2label import UserError
from label2label.analysis.review import Review
from label2label.data.labels.reading import read_scores
from label2label.data.registry import load_dataset
from label2label.runs.run import Run

ODD = ["<img src=x onerror=alert(1)>", "=1+1", 'a,"b"', "眼镜"]
COLUMNS = {"label_column": ODD, "choice_column": "size"}
FROZEN = {"backbone": "tiny", "size": 48, "steps": 10, "precision": "fp32"}


@pytest.fixture(scope="module")
def project(sheet, toy, tmp_path_factory):
    """A folder with a label file, its photos, 30 more photos and a finished run."""
    folder = tmp_path_factory.mktemp("project")
    (folder / "new").mkdir()
    for i, path in enumerate(toy.paths(slice(230))):
        shutil.copy(path, folder / ("new" if i >= 200 else ""))
    own = sheet.iloc[:, :5].set_axis(["image", *ODD], axis=1)
    own.assign(size=np.resize(["S", "M", "L"], 200)).to_csv(folder / "labels.csv", index=False)
    label2label.train(
        folder / "labels.csv",
        method="fc",
        profile="transfer",
        settings=FROZEN,
        **COLUMNS,
        out=folder / "run",
    )
    return folder


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    if not (program := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("needs Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


def opened(browser, path):
    page = browser.new_page()
    page.on("dialog", lambda dialog: pytest.fail("A label's name ran as a script."))
    page.goto(path.as_uri())
    return page


def download_and_train(page, folder, monkeypatch):
    """Press the button, and run the command that the page shows."""
    with page.expect_download() as download:
        page.click(".bar button")
    download.value.save_as(file := folder / download.value.suggested_filename)
    monkeypatch.chdir(folder)
    words = shlex.split(page.inner_text(".labelling pre"))
    command(*words[1:-1], folder / "second")
    return file, Run(folder / "second")


def value(table, image, label):
    return table.values[table.images.tolist().index(image), table.labels.index(label)]


def test_three_corrections_by_keyboard(project, browser, tmp_path, no_kernels, monkeypatch):
    def doubt_four_labels(z, truth):
        return np.eye(*z.shape) * np.linspace(0.9, 0.4, z.shape[1]), np.ones(z.shape[1], bool)

    monkeypatch.setattr("label2label.analysis.review.find_suspects", doubt_four_labels)
    before, first = (project / "labels.csv").read_bytes(), Run(project / "run")
    suspects = Review(first).suspects()
    page = opened(browser, label2label.review(first, tmp_path / "review.html"))
    assert page.locator(".labelling figcaption b").all_inner_texts()[:4] == ODD
    assert page.locator(".labelling figure img").count() == len(suspects) > 4
    for key in "nz":
        page.keyboard.press(key)
    assert page.locator("dialog img").bounding_box()["height"] > 400
    for key in ["k", "Escape", "f", "u"]:
        page.keyboard.press(key)
    page.reload()
    assert page.locator("[aria-pressed=true]").all_inner_texts() == ["Keep", "Flip", "Unsure"]
    page.locator(".labelling figure").nth(3).get_by_text("Flip").click()
    assert page.inner_text("output") == f"4 of {len(suspects)} done."

    file, second = download_and_train(page, tmp_path, monkeypatch)
    assert list(pd.read_csv(file)["label"]) == [ODD[0], "'=1+1", *ODD[2:]]
    table, given = second.table(), suspects["given"]
    now = [value(table, *pair) for pair in suspects[["image", "label"]][:4].to_numpy()]
    assert now == [given[0], 1 - given[1], -1, 1 - given[3]]
    assert (table.split == first.table().split).all()
    assert (project / "labels.csv").read_bytes() == before
    for later in Review(second), Review(first, corrections=file):
        assert list(later.suspects()["label"]) == list(suspects["label"][4:])


def test_suggested_images_are_labelled_on_a_page(project, browser, tmp_path, monkeypatch):
    command("suggest", project / "run", project, "--count", 5, "--out", tmp_path / "a.html")
    page = opened(browser, tmp_path / "a.html")
    cards = page.locator("figure")
    for key in "na":
        page.keyboard.press(key)
    cards.nth(2).get_by_label("=1+1").click(), cards.nth(2).get_by_label("size=M").check()
    ticked = cards.nth(2).get_by_label("=1+1").is_checked()
    page.reload()
    assert page.inner_text("output") == "2 of 5 done."
    assert all(name.startswith("new/") for name in page.locator("figcaption").all_inner_texts())
    table = download_and_train(page, tmp_path, monkeypatch)[1].table()
    assert table.split[200:].tolist() == ["train"] * 2
    name = cards.nth(2).locator("figcaption").inner_text()
    assert [value(table, name, n) for n in ("=1+1", "size=M", "size=S")] == [ticked, 1, 0]


def test_suggested_images_are_labelled_in_a_table(project, tmp_path):
    out = tmp_path / "next.csv"
    with pytest.warns(UserWarning, match="only 30 new images"):
        chosen = label2label.suggest(project / "run", project / "new", out, count=40)
    scores = label2label.predict(project / "run", [project / name for name in chosen["image"]])
    np.testing.assert_allclose(chosen.iloc[:, 1:], scores.iloc[:, 1:], atol=1e-2)  # bf16 features
    pd.read_csv(out)[:20].assign(眼镜=1).to_csv(out, index=False)
    with pytest.raises(UserError, match="--overwrite"):
        label2label.suggest(project / "run", project / "new", out)
    table = load_dataset(project / "labels.csv", **COLUMNS, corrections=out)
    assert (
        set(table.split[200:]) == {"train"} and (table.values[200:].T[:4].T == [-1] * 3 + [1]).all()
    )


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("0001.png,Hat,1", "row 3.*'Hat'"),
        ("0001.png,眼镜,2", "row 3.*'2'"),
        ("0001.png,眼镜,", "row 3"),
        ("0000.png,眼镜,0", "row 3.*says otherwise"),
        ("nowhere.png,眼镜,0", "nowhere.png"),
    ],
)
def test_a_bad_correction_is_refused_by_its_row(row, message, project, toy, tmp_path):
    text = f"image,label,value\n0000.png,眼镜,1\n{row}\n"
    text = text.replace("0000.png", toy.images[0]).replace("0001.png", toy.images[1])
    (tmp_path / "fixes.csv").write_text(text, encoding="utf-8")
    with pytest.raises(UserError, match=message):
        load_dataset(project / "labels.csv", **COLUMNS, corrections=tmp_path / "fixes.csv")


def test_corrections_to_the_test_are_counted_aloud(project, tmp_path):
    run, file = Run(project / "run"), tmp_path / "fixes.csv"
    table = run.table()
    rows = table.rows("test")[:7]
    flipped = {"image": table.images[rows], "label": "眼镜", "value": 1 - table.values[rows][:, 3]}
    pd.DataFrame(flipped).to_csv(file, index=False)
    done = command("evaluate", run.folder, "--corrections", file, "--json")
    assert "change 7 labels of test images" in done.stderr
    assert f'"error": {run.metrics["error"]}' not in done.stdout


def test_a_target_or_a_file_of_thresholds_reaches_tags_exports_and_evaluate(toy, tmp_path):
    run, paths = label2label.train("toy", profile="smoke"), toy.paths(toy.rows("test"))
    model, truth = label2label.load(run), toy.truth("test")[:]
    with pytest.warns(UserWarning, match="cannot be shown to reach precision=0.99"):
        assert max(model.thresholds("precision=0.99").values()) == 1
    for target in "recall=0.8", "precision=0.7":
        tags = model.tag(paths, threshold=target)["tags"]
        said = np.array([[name in own for name in toy.labels] for own in tags])
        right = (said & (truth == 1)).sum()
        figures = {
            "recall": right / (truth == 1).sum(),
            "precision": right / said[truth >= 0].sum(),
        }
        assert figures[target.split("=")[0]] > float(target.split("=")[1])
        found = label2label.evaluate(run=run, threshold=target)
        assert found["recall_of_all_tags"] == pytest.approx(100 * figures["recall"], abs=0.1)

    own = pd.Series(model.thresholds(target), name="threshold").rename_axis("label")
    own.to_csv(tmp_path / "own.csv")
    assert list(model.tag(paths, threshold=tmp_path / "own.csv")["tags"]) == list(tags)
    command("export", run.folder, "--out", tmp_path / "m.onnx", "--threshold", target)
    assert label2label.load(tmp_path / "m.onnx").thresholds() == pytest.approx(dict(own))


@pytest.mark.parametrize("name", ["second", "cafe\u0301"])
def test_a_correction_reaches_the_very_picture_or_is_refused(name, project, toy, tmp_path):
    """A second folder has other photos under the names of the labelled ones."""
    (second := tmp_path / name).mkdir()
    for image, path in zip(toy.images[:6], toy.paths(slice(300, 306)), strict=True):
        shutil.copy(path, second / image)
    label2label.suggest(project / "run", second, file := tmp_path / "next.csv", count=6)
    filled = pd.read_csv(file).assign(眼镜=1)
    before = load_dataset(project / "labels.csv", **COLUMNS)
    for table in filled, filled.drop(columns="image_checksum"):
        table.to_csv(file, index=False)
        after = load_dataset(project / "labels.csv", **COLUMNS, corrections=file)
        assert (after.values[:200] == before.values).all()
        assert {path.parent for path in after.paths()[200:]} == {second}

        second.rename(tmp_path / "renamed")
        with pytest.raises(UserError, match="there is no image"):
            load_dataset(project / "labels.csv", **COLUMNS, corrections=file)
        (tmp_path / "renamed").rename(second)

    filled.to_csv(file, index=False)
    shutil.copy(toy.paths()[400], second / toy.images[0])
    with pytest.raises(UserError, match="has changed since this correction was made"):
        load_dataset(project / "labels.csv", **COLUMNS, corrections=file)


def test_the_printed_command_keeps_every_option(sheet, toy, tmp_path, no_kernels, monkeypatch):
    monkeypatch.setattr(
        "label2label.analysis.review.find_suspects",
        lambda z, truth: (0.9 * np.eye(*z.shape), np.ones(z.shape[1], bool)),
    )
    monkeypatch.chdir(tmp_path)
    table = pd.concat([sheet[:30], sheet[:1].assign(image="gone.png")])
    table.to_csv("old.csv", index=False)
    table.to_csv("new.csv", index=False)
    Path("fix.csv").write_text(f"image,label,value\n{toy.images[9]},red disc,?")
    how = {"profile": "transfer", "method": "fc", "settings": FROZEN, "pilot": True}
    run = label2label.train("old.csv", images=toy.root, **how)
    page = label2label.review(run, "page.html", labels="new.csv", corrections="fix.csv")
    words = shlex.split(
        html.unescape(re.search("<pre>(label2label .*)</pre>", page.read_text())[1])
    )
    assert words[2:5] == [str(tmp_path / "new.csv"), "--images", str(toy.root)]
    assert words[5:7] == ["--corrections", str(tmp_path / "fix.csv")]
    assert "--skip-bad-images" in words


def test_a_file_name_with_a_line_break_survives(project, browser, toy, tmp_path, monkeypatch):
    (odd := tmp_path / "odd").mkdir()
    names = ["two\nlines.bmp", "return\rkey.bmp"]
    for name, path in zip(names, toy.paths(slice(300, 302)), strict=True):
        shutil.copy(path, odd / name)
    command("predict", project / "run", odd, "--out", tmp_path / "scores.csv")
    assert {Path(name).name for name in read_scores(tmp_path / "scores.csv").images} == set(names)

    label2label.suggest(project / "run", odd, tmp_path / "next.html", count=2)
    page = opened(browser, tmp_path / "next.html")
    for card in page.locator("figure").all():
        card.get_by_text("Accept").click()
    table = download_and_train(page, tmp_path, monkeypatch)[1].table()
    assert {path.name for path in table.paths()[200:]} == set(names)

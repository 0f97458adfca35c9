"""The loop of labelling: corrections, suggestions, their pages in a browser, and targets."""

import html
import re
import shlex
import shutil
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import average_precision_score, f1_score
from support import command, tool, without

import label2label
from label2label import UserError
from label2label.analysis.review import Review
from label2label.data.labels.reading import read_scores
from label2label.data.registry import load_dataset
from label2label.reporting.explorer import _in_words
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


@pytest.fixture
def opened(browser):
    """Opens pages as tabs of one window, which share what they store."""
    window = browser.new_context(viewport={"width": 1280, "height": 800})
    errors = []

    def open_tab(path):
        page = window.new_page()
        page.on("dialog", lambda dialog: errors.append("A label's name ran as a script."))
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(path.as_uri())
        return page

    yield open_tab
    window.close()
    assert errors == []


@pytest.fixture(scope="module")
def wide(sheet, toy, tmp_path_factory):
    """A run with 12 labels, of which one has lost a third of its tags, and its two pages."""
    folder = tmp_path_factory.mktemp("wide")
    table = pd.DataFrame(toy.values[:500], toy.images[:500], toy.labels)
    removed = table.index[table["blue disc"] == 1][::3]
    table.loc[removed, "blue disc"] = 0
    table.to_csv(folder / "labels.csv", index_label="image")
    how = {"images": toy.root, "profile": "transfer", "method": "aqn", "out": folder / "run"}
    settings = FROZEN | {"width": 16, "feedforward": 16}
    run = label2label.train(folder / "labels.csv", settings=settings, **how)
    label2label.suggest(run, toy.paths(slice(500, 560)), folder / "next.html", count=30)
    label2label.review(run)
    return SimpleNamespace(run=run, removed=set(removed), next=folder / "next.html")


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def save_download(page, folder, button=".download"):
    with page.expect_download() as download:
        page.click(button)
    file = folder / download.value.suggested_filename
    download.value.save_as(file)
    return file


def download_and_train(page, folder, monkeypatch):
    """Press the button, and run the command that the page shows."""
    file = save_download(page, folder)
    monkeypatch.chdir(folder)
    words = shlex.split(page.inner_text(".command"))
    command(*words[1:-1], folder / "second")
    return file, Run(folder / "second")


def value(table, image, label):
    return table.values[table.images.tolist().index(image), table.labels.index(label)]


def test_suspects_by_keyboard(project, opened, tmp_path, monkeypatch):
    def doubt_four_labels(z, truth):
        return np.eye(*z.shape) * np.linspace(0.9, 0.4, z.shape[1]), np.ones(z.shape[1], bool)

    monkeypatch.setattr("label2label.analysis.review.find_suspects", doubt_four_labels)
    before, first = (project / "labels.csv").read_bytes(), Run(project / "run")
    suspects = Review(first).suspects()
    page = opened(label2label.review(first, tmp_path / "review.html"))
    page.select_option("select", "suspects")
    cards = page.locator(".cards figure")
    assert cards.locator("b").all_inner_texts()[:4] == ODD
    assert cards.count() == len(suspects) > 4 and "likely to be wrong" not in page.content()
    cards.first.locator("img").click()
    assert page.locator("dialog img").bounding_box()["height"] > 400
    assert page.inner_text("dialog figcaption").startswith(f"{ODD[0]}?")
    press(page, "y", "n", "Escape")
    page.wait_for_function("document.activeElement.matches('.cards figure')")
    press(page, "u", "y", "Backspace")
    page.reload()
    page.select_option("select", "suspects")
    assert cards.locator("[aria-pressed=true]").all_inner_texts() == ["Yes", "No", "Unsure"]

    file, second = download_and_train(page, tmp_path, monkeypatch)
    assert set(pd.read_csv(file)["label"]) == {ODD[0], "'=1+1", ODD[2]}
    table = second.table()
    assert [value(table, *pair) for pair in suspects[["image", "label"]][:3].values] == [1, 0, -1]
    assert (table.split == first.table().split).all()
    assert (project / "labels.csv").read_bytes() == before
    for later in Review(second), Review(first, corrections=file):
        assert list(later.suspects()["label"]) == list(suspects["label"][3:])


def test_from_a_weak_label_to_the_next_run(wide, opened, toy, tmp_path, monkeypatch):
    page = opened(wide.run.folder / "review.html")
    assert re.match("blue disc: .*add missing tags", page.inner_text("option >> nth=0"))
    cards = page.locator(".cards figure")
    shown = cards.locator(".file").all_inner_texts()
    assert len(wide.removed & set(shown[:20])) >= 16
    assert page.inner_text(".all >> nth=0") == "Yes to the 0 seen"
    cards.first.locator("img").click()
    assert page.locator("dialog canvas").is_visible()
    page.click(".close")

    for number in range(20):
        cards.nth(number).scroll_into_view_if_needed()
        if shown[number] not in wide.removed:
            cards.nth(number).get_by_text("No", exact=True).click()
    page.wait_for_function("document.querySelectorAll('.cards figure')[19].item.wasSeen")
    page.click(".all >> nth=0")
    answered = pd.read_csv(save_download(page, tmp_path))
    assert set(shown[:20]) <= set(answered["image"]) < set(shown)  # but none that was not seen

    other = opened(wide.next)
    other.get_by_text("Confirm", exact=True).nth(1).click()
    assert other.inner_text(".command") == page.inner_text(".command")
    table = download_and_train(other, tmp_path, monkeypatch)[1].table()
    assert len(table.images) == 501
    assert all(value(table, name, "blue disc") == 1 for name in wide.removed & set(shown[:20]))


def test_a_moved_threshold_gives_the_tags_that_the_page_counts(wide, opened, tmp_path):
    page = opened(wide.run.folder / "review.html")
    before = page.inner_text(".kinds")
    page.locator("input[type=range]").fill("25")
    counts = list(map(int, re.findall(r"\d+", page.inner_text(".kinds"))))
    assert page.inner_text(".kinds") != before
    file = save_download(page, tmp_path, ".thresholds")
    found = [
        label2label.evaluate(run=wide.run, split=part, threshold=file)["per_label"]["blue disc"]
        for part in ("train", "val", "test")
    ]
    assert sum(each["tags"] for each in found) == counts[0] + counts[2]
    assert sum(each["positives"] for each in found) == counts[1] + counts[2]
    usual = label2label.load(wide.run).thresholds()
    moved = label2label.load(wide.run).thresholds(file)
    assert [name for name in usual if usual[name] != moved[name]] == ["blue disc"]


def test_only_what_was_seen_and_confirmed_is_a_label(wide, opened, tmp_path):
    page = opened(wide.next)
    cards = page.locator(".cards figure")
    cards.nth(0).locator("input").first.click()  # touched, and no more
    for number in 1, 2, 3, 4, 5:
        cards.nth(number).get_by_text("Confirm").click()
    page.click(".undo")
    cards.nth(4).get_by_text("Skip").click()
    cards.nth(3).locator("input").first.click()
    cards.nth(2).get_by_text("More labels").click()
    cards.nth(2).get_by_text("Confirm").click()
    page.reload()
    rows = pd.read_csv(save_download(page, tmp_path))
    names = cards.locator(".file").all_inner_texts()
    assert rows["image"].value_counts().to_dict() == {names[1]: 10, names[2]: 12}
    shown = cards.nth(1).locator("label").all_inner_texts()
    assert set(rows["label"][rows["image"] == names[1]]) == set(shown)


def test_a_key_acts_once_and_only_on_a_card_in_view(wide, opened):
    page = opened(wide.next)
    press(page, "ArrowRight")
    for _ in range(5):
        page.keyboard.down("c")
    page.keyboard.up("c")
    assert page.locator(".done").count() == 1
    page.evaluate("window.scrollTo(0, 1500)")
    press(page, "c")
    assert page.locator(".done").count() == 1


def test_tabs_share_their_answers_and_pages_do_not(wide, opened, toy, tmp_path):
    tabs = opened(wide.next), opened(wide.next)
    for number, tab in enumerate([*tabs, tabs[0]]):
        tab.locator("figure").nth(number).get_by_text("Confirm").click()
    for tab in tabs:
        tab.wait_for_function("document.querySelectorAll('.done').length == 3")
    first = save_download(tabs[1], tmp_path)
    assert pd.read_csv(first)["image"].nunique() == 3

    label2label.suggest(wide.run, toy.paths(slice(600, 610)), tmp_path / "later.html", count=4)
    later = opened(tmp_path / "later.html")
    later.locator("figure").first.get_by_text("Confirm").click()
    second = save_download(later, tmp_path)
    assert pd.read_csv(second)["image"].nunique() == 1 and second != first


def test_on_a_phone_the_targets_fit_a_finger(wide, opened):
    for path in wide.next, wide.run.folder / "review.html":
        page = opened(path)
        page.set_viewport_size({"width": 390, "height": 800})
        targets = page.locator(".labelling :is(button, select, .ticks label):visible")
        sizes = targets.evaluate_all("all => all.map(e => Math.min(e.offsetWidth, e.offsetHeight))")
        assert min(sizes) >= 44 and page.evaluate("document.documentElement.scrollWidth") <= 390


def test_suggested_images_are_labelled_on_a_page(project, opened, tmp_path, monkeypatch):
    command("suggest", project / "run", project, "--count", 5, "--out", tmp_path / "a.html")
    page = opened(tmp_path / "a.html")
    cards = page.locator(".cards figure")
    press(page, "ArrowRight", "c")
    cards.nth(2).get_by_label("=1+1").click(), cards.nth(2).get_by_label("size=M").check()
    ticked = cards.nth(2).get_by_label("=1+1").is_checked()
    cards.nth(2).get_by_text("Confirm").click()
    page.reload()
    assert page.inner_text("output") == "Answers: 14. Images: 2."
    assert all(name.startswith("new/") for name in page.locator("figcaption").all_inner_texts())
    table = download_and_train(page, tmp_path, monkeypatch)[1].table()
    assert table.split[200:].tolist() == ["train"] * 2
    name = cards.nth(2).locator("figcaption").inner_text()
    assert [value(table, name, n) for n in ("=1+1", "size=M", "size=S")] == [ticked, 1, 0]


def test_train_leads_with_the_tags_that_ship(wide, toy):
    labels = wide.run.folder.parent / "labels.csv"
    printed = command("train", labels, "--images", toy.root, "--profile", "smoke").stdout
    lines = dict(line.split(maxsplit=1) for line in printed.splitlines())
    table = Run(Path(lines["run"])).table()
    tags = label2label.predict(lines["run"], table.paths(table.rows("test")), tags=True)["tags"]
    tagged = [[name in own for name in table.labels] for own in tags]
    expected = 100 * f1_score(table.truth("test")[:], tagged, average="macro")
    assert lines["macro_f1_of_tags"] == f"{expected:.2f}"
    assert printed.index("macro_f1_of_tags") < printed.index("error")
    refusal = command("evaluate", lines["run"], "--split", "train", status=2).stderr
    assert "only the profile transfer" in refusal


def test_each_label_is_judged_on_all_held_out_scores(wide):
    scores, truth = wide.run.held_out("out_of_fold")
    found = label2label.evaluate(run=wide.run, split="train")
    assert found["mAP"] == pytest.approx(100 * average_precision_score(truth, scores), abs=1e-3)
    figures = Review(wide.run).labels()
    assert figures["Positives"].tolist() == wide.run.table().values[:].sum(0).tolist()
    assert figures["AP"].between(figures["AP from"], figures["AP to"]).all()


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


def test_the_printed_command_keeps_every_option(sheet, toy, tmp_path, monkeypatch):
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
        html.unescape(re.search('"command">(label2label .*)</pre>', page.read_text())[1])
    )
    assert words[2:5] == [str(tmp_path / "new.csv"), "--images", str(toy.root)]
    assert words[5:7] == ["--corrections", str(tmp_path / "fix.csv")]
    assert "--skip-bad-images" in words


def test_a_file_name_with_a_line_break_survives(project, opened, toy, tmp_path, monkeypatch):
    (odd := tmp_path / "odd").mkdir()
    names = ["two\nlines.bmp", "return\rkey.bmp"]
    for name, path in zip(names, toy.paths(slice(300, 302)), strict=True):
        shutil.copy(path, odd / name)
    command("predict", project / "run", odd, "--out", tmp_path / "scores.csv")
    assert {Path(name).name for name in read_scores(tmp_path / "scores.csv").images} == set(names)

    label2label.suggest(project / "run", odd, tmp_path / "next.html", count=2)
    page = opened(tmp_path / "next.html")
    for card in page.locator("figure").all():
        card.get_by_text("Confirm").click()
    table = download_and_train(page, tmp_path, monkeypatch)[1].table()
    assert {path.name for path in table.paths()[200:]} == set(names)


HIGHLIGHTED = """all => all.filter(e => getComputedStyle(e).backgroundColor != 'rgb(255, 255, 255)')
    .map(e => e.textContent.split(':')[0])"""
FOCUSED = "[...document.querySelectorAll('.cards figure')].indexOf(document.activeElement)"


def highlighted(page, selector=".cards button"):
    return page.locator(selector).evaluate_all(HIGHLIGHTED)


def download_by_key(page, file):
    with page.expect_download() as download:
        press(page, "d")
    name = download.value.suggested_filename.replace(".csv", f"{file.name}.csv")
    download.value.save_as(file.with_name(name))


def train_as_printed(page, folder, monkeypatch):
    monkeypatch.chdir(folder)
    printed = command(*shlex.split(page.inner_text(".command"))[1:]).stdout
    return Run(Path(re.search("^run +(.*)", printed, re.MULTILINE)[1])).table()


@pytest.mark.parametrize("width", [1280, 390])
def test_the_review_by_keyboard_alone(width, wide, opened, tmp_path, monkeypatch):
    page = opened(wide.run.folder / "review.html")
    page.set_viewport_size({"width": width, "height": 800})
    names = page.locator(".cards .file").all_inner_texts()
    assert highlighted(page, ".kinds button") == ["False positives"]
    for control in "select", "input[type=range]":
        page.focus(control)
        before = page.input_value(control)
        press(page, "ArrowRight")
        assert page.input_value(control) == before and page.evaluate(FOCUSED) == 0

    press(page, "y", "y", "n", "u", "Backspace")
    assert highlighted(page) == ["Yes", "Yes", "No"] and page.evaluate(FOCUSED) == 3
    press(page, "ArrowLeft", "u")
    page.focus("select")
    press(page, "ArrowDown", "Backspace")  # from another label, an undo returns to its card
    assert highlighted(page) == ["Yes", "Yes", "No"] and page.evaluate(FOCUSED) == 2
    download_by_key(page, tmp_path / " (1)")
    table = train_as_printed(page, tmp_path, monkeypatch)
    assert [value(table, name, "blue disc") for name in names[:4]] == [1, 1, 0, 0]

    press(page, "u", "ArrowLeft", "ArrowLeft", "Delete")
    assert highlighted(page) == ["Yes", "Unsure"]
    download_by_key(page, tmp_path / " (2)")
    table = train_as_printed(page, tmp_path, monkeypatch)
    assert [value(table, name, "blue disc") for name in names[:4]] == [1, 0, -1, 0]


@pytest.mark.parametrize(("width", "height"), [(1280, 800), (390, 600)])
def test_the_suggestions_by_keyboard_alone(width, height, wide, opened, tmp_path, monkeypatch):
    page = opened(wide.next)
    page.set_viewport_size({"width": width, "height": height})
    cards = page.locator(".cards figure")
    names = cards.locator(".file").all_inner_texts()

    def confirm(number):
        """On a phone a card is taller than the screen, and the key first shows the rest."""
        for _ in range(3):
            last_label = cards.nth(number).locator("label").last.bounding_box()
            press(page, "c")
            if "done" in (cards.nth(number).get_attribute("class") or ""):
                break
        assert 0 < last_label["y"] + last_label["height"] <= height

    press(page, "ArrowRight")
    for number in range(3):
        confirm(number)
    press(page, "s", "Backspace", "Backspace")
    assert highlighted(page) == ["Confirm"] * 2 and page.evaluate(FOCUSED) == 2
    download_by_key(page, tmp_path / " (1)")

    press(page, "ArrowLeft", "Delete", "ArrowLeft", "Tab", "Space")
    label = cards.first.locator("label").first
    confirm(0)
    assert highlighted(page) == ["Confirm"]
    download_by_key(page, tmp_path / " (2)")
    table = train_as_printed(page, tmp_path, monkeypatch)
    assert table.images[500:].tolist() == names[:1]
    assert value(table, names[0], label.inner_text()) == label.locator("input").is_checked()


def test_a_page_for_one_label_has_more_cards_and_the_answers_so_far(wide, opened, tmp_path):
    def cards_at_the_lowest_threshold(page):
        slider = page.locator("input[type=range]")
        counts = []
        for end in "0", slider.get_attribute("max"):
            slider.fill(end)
            counts.append(page.locator(".cards figure").count())
        page.click(".reset")
        return max(counts)

    whole = opened(wide.run.folder / "review.html")
    press(whole, "ArrowRight", "y", "n")
    narrowed = opened(label2label.review(wide.run, tmp_path / "one.html", only="blue disc"))
    assert highlighted(narrowed) == ["Yes", "No"]
    assert cards_at_the_lowest_threshold(narrowed) > cards_at_the_lowest_threshold(whole) + 100


def test_review_needs_no_kernel_and_says_when_answers_cannot_reach_training(toy, tmp_path):
    figures = pd.Series({"Label": "a", "Positives": 0, "Next step": "add missing tags"})
    run = label2label.train("toy", method="fc", profile="smoke")
    assert "mend the figures and not the model" in _in_words(Review(run), 0, figures)["advice"]
    code = without("ipykernel", "papermill", "jupyter_client") + "import label2label\n"
    tool("python", "-c", f"{code}label2label.review({str(run.folder)!r}, 'a.html')", cwd=tmp_path)
    assert "Explore and correct" in (tmp_path / "a.html").read_text()

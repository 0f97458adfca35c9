"""`--init` neither forgets nor leaks, and `compare` and `review` use the right labels."""

import io
import re
import shutil

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy.special import expit
from support import command

import label2label
from label2label import UserError
from label2label.analysis.review import Review
from label2label.evaluation.metrics import metrics
from label2label.runs.run import Run

QUICK = {"profile": "smoke", "method": "fc", "settings": {"steps": 4}}
FROZEN = {"backbone": "tiny", "size": 48, "steps": 30, "precision": "fp32", "lr": 0.01}


def pictures(run, split):
    table = run.table()
    return {path.read_bytes() for path in table.paths(table.rows(split))}


@pytest.fixture
def renamed(sheet, toy, tmp_path):
    """The same pictures in another folder, each under another one's name."""
    (folder := tmp_path / "renamed").mkdir()
    table = sheet.assign(image=np.roll(sheet["image"], 7))
    for old, new in zip(sheet["image"], table["image"], strict=True):
        shutil.copy(toy.root / old, folder / new)
    return table.assign(image=[str(folder / name) for name in table["image"]])


def test_renamed_photos_keep_their_splits(sheet, renamed, toy):
    first = label2label.train(sheet, images=toy.root, **QUICK)
    second = label2label.train(renamed, init=first)
    assert all(pictures(first, part) == pictures(second, part) for part in ("train", "test"))
    found = label2label.compare(first, second)
    assert found["images"] == 40 and found["metrics"]["mAP"]["b"] == second.metrics["mAP"]


def test_a_chain_of_runs_never_tests_on_an_ancestors_training_images(sheet, renamed, toy):
    first = label2label.train(sheet[:120], images=toy.root, **QUICK)
    second = label2label.train(sheet[120:], images=toy.root, init=first)
    third = label2label.train(renamed, init=second)
    assert pictures(third, "test") == pictures(second, "test") > pictures(first, "test")


def test_new_images_alone_are_trained_with_the_earlier_ones(sheet, toy, tmp_path):
    first = label2label.train(sheet[:120], images=toy.root, **QUICK)
    new = sheet[120:][["image", "red disc"]].assign(horse=1 - sheet["red disc"])
    new.to_csv(labels := tmp_path / "new.csv", index=False)
    how = ["--images", toy.root, "--init", first.folder, "--out", tmp_path / "second"]
    printed = command("train", labels, *how).stdout
    second = Run(tmp_path / "second")
    table = second.table()
    assert pictures(second, "train") > pictures(first, "train")
    assert set(table.labels) == {*toy.labels, "horse"}
    assert (table.values[:80, 2:] == -1).all() and (table.values[80:, 1] == -1).all()

    earlier_test = first.table().take(first.table().rows("test"))
    scores = label2label.predict(second, earlier_test.paths())[list(toy.labels)].to_numpy()
    ours = metrics(scores, earlier_test.values, "probability")["mAP"]
    assert re.search("earlier_test_images +24", printed)
    assert f"{ours:.2f} (its parent: {first.metrics['mAP']:.2f})" in printed


def test_it_refuses_if_the_earlier_images_are_gone(project, sheet, toy, tmp_path):
    """The camera has used their names again, for other photos."""
    for name, path in zip(sheet["image"][:100], toy.paths(slice(100, 200)), strict=True):
        shutil.copy(path, tmp_path / name)
    others = sheet[100:].assign(image=sheet["image"][:100].to_numpy())
    with pytest.raises(UserError, match="would forget.*Put them back"):
        label2label.train(others, images=tmp_path, init=project)


def test_photos_that_were_saved_again_in_place_keep_their_splits(project, sheet, tmp_path):
    for name in sheet["image"][:100]:
        Image.open(tmp_path / name).resize((60, 60)).save(tmp_path / name)
    again = sheet[:100].assign(image="./" + sheet["image"], group=range(100))
    second = label2label.train(again, images=tmp_path, init=project)
    assert second.split()[1].tolist() == project.split()[1].tolist()


def test_transfer_does_not_forget_the_images_that_it_is_not_given(sheet, toy):
    how = {"images": toy.root, "profile": "transfer", "method": "fc", "settings": FROZEN}
    first = label2label.train(sheet[:180], **how)
    few = sheet[180:].assign(new=sheet["red disc"]).iloc[:, ::-1]  # one more label, another order
    second = label2label.train(few, images=toy.root, init=first, settings={"precision": "fp32"})
    paths, names = toy.paths(slice(200, 500)), list(toy.labels)
    before, after = (label2label.predict(run, paths)[names] for run in (first, second))
    assert (before - after).abs().mean(axis=None) < 0.3 * before.std().mean()
    truth = pd.DataFrame(toy.values[200:500], paths, names).reset_index(names="image")
    before, after = (
        label2label.evaluate(label2label.predict(run, paths), truth, run=run, threshold="f1")
        for run in (first, second)
    )
    assert after["macro_f1"] > before["macro_f1"] - 3


def test_compare_is_the_same_in_both_orders_and_says_what_it_leaves_out(sheet, toy, tmp_path):
    table = sheet.assign(split=["train", "train", "val", "test"] * 50)
    corrected = table[:160].assign(**{"red disc": 1 - table["red disc"]}).drop(columns="blue disc")
    a, b = (label2label.train(each, images=toy.root, **QUICK) for each in (table, corrected))
    corrected.to_csv(labels := tmp_path / "labels.csv", index=False)
    for pair in (a, b), (b, a):
        with pytest.raises(UserError, match="disagree about 40 true labels.*'red disc'.*--labels"):
            label2label.compare(*pair)
        said = command("compare", *(run.folder for run in pair), "--labels", labels).stderr
        assert "10 images that only" in said and "'blue disc'" in said
    forth, back = (label2label.compare(*pair, labels) for pair in ((a, b), (b, a)))
    assert forth["images"] == 40 and forth["metrics"]["mAP"]["b"] == b.metrics["mAP"]
    for name, gap in forth["metrics"].items():
        other = back["metrics"][name]
        assert (gap["a"], gap["gap"], gap["low"]) == (other["b"], -other["gap"], -other["high"])


def test_compare_accepts_both_orders_when_one_test_split_holds_the_other(sheet, toy):
    a, b = (
        label2label.train(
            sheet.assign(split=["train", part, "val", "test"] * 50), images=toy.root, **QUICK
        )
        for part in ("train", "test")
    )
    assert label2label.compare(a, b)["images"] == label2label.compare(b, a)["images"] == 50


@pytest.fixture
def project(sheet, toy, tmp_path, monkeypatch):
    def every_disagreement(z, truth):  # this run is too weak to have a say
        return abs(truth - expit(z)), np.ones(z.shape[1], bool)

    monkeypatch.setattr("label2label.analysis.review.find_suspects", every_disagreement)
    for path in toy.paths(slice(100)):
        shutil.copy(path, tmp_path)
    sheet[:100].to_csv(tmp_path / "labels.csv", index=False)
    return label2label.train(tmp_path / "labels.csv", out=tmp_path / "run", **QUICK)


def test_review_reads_labels_by_name_and_notices_changes(project, sheet, toy, tmp_path):
    own = Review(project)
    sheet[:100].iloc[::-1, ::-1].to_csv(tmp_path / "turned.csv", index=False)
    turned = Review(project, tmp_path / "turned.csv")
    pd.testing.assert_frame_equal(turned.suspects(), own.suspects())
    assert len(own.suspects()) and own.changes == turned.changes == []

    sheet[:100].assign(**{"red disc": 1 - sheet["red disc"]}).to_csv(tmp_path / "labels.csv")
    assert "100 labels differ" in Review(project, tmp_path / "labels.csv").changes[0]
    shutil.copy(toy.paths()[999], tmp_path / (name := own.suspects()["image"][0]))
    photo, labels = (later := Review(project)).changes
    assert name in photo and "labels.csv has changed" in labels
    assert name not in set(later.suspects()["image"])


def test_review_lists_every_suspect_and_keeps_a_users_notes(project, monkeypatch):
    many = pd.concat([Review(project).suspects()[:1]] * 6000)
    monkeypatch.setattr(Review, "suspects", lambda _: many)
    page, listing = label2label.review(project), project.folder / "review-suspects.csv"
    assert "6,000 labels" in page.read_text()
    assert len(pd.read_csv(io.StringIO(before := listing.read_text()))) == 6000
    for path in listing, page:
        path.write_text(noted := path.read_text() + "checked by me\n")
        with pytest.raises(UserError, match=f"{path.name}.*--overwrite"):
            label2label.review(project)
        assert path.read_text() == noted
        listing.write_text(before)

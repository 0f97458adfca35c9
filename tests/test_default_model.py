"""The default model on real photos, from training to int8. A tiny random model hides its faults."""

import numpy as np
import pandas as pd
import pytest
from support import command

import label2label
from label2label.data.registry import load_dataset
from label2label.data.splits import first_drawn
from label2label.evaluation.metrics import metrics
from label2label.int8 import use_floating_point


def sample(name, count):
    """A label table of `count` photos, in a random order, with the 20 commonest labels."""
    table = load_dataset(name)
    rows = np.random.default_rng(0).permutation(first_drawn(table.images, count))
    sheet = pd.DataFrame(table.values[rows], map(str, table.paths(rows)), table.labels)
    return sheet[(sheet == 1).sum().nlargest(20).index].where(sheet >= 0).astype("Int64")


def train(sheet, out, *options):
    sheet.to_csv(labels := out.with_suffix(".csv"), index_label="image")
    command("train", labels, "--out", out, *options)
    return label2label.load(out)


def figures(model, sheet):
    """mAP, and macro F1 at one half and at the model's own thresholds."""
    scores, truth = model.predict(sheet.index)[list(sheet)], sheet.fillna(-1).to_numpy(int)
    found = metrics(scores.to_numpy(), truth, "probability")
    margins = (scores - pd.Series(model.thresholds()))[list(sheet)].to_numpy()
    return np.array([found["mAP"], found["macro_f1"], metrics(margins, truth, "logit")["macro_f1"]])


def test_review_continue_compare_and_export(real_data, tmp_path):
    sheet = sample("voc2007", 220)
    model = train(sheet[:200], tmp_path / "first")
    command("review", tmp_path / "first")
    assert len(pd.read_csv(tmp_path / "first/review-suspects.csv")) < 0.02 * sheet[:200].size

    train(sheet, tmp_path / "second", "--init", tmp_path / "first")
    compared = label2label.compare(tmp_path / "first", tmp_path / "second")
    assert compared["images"] == 40 and compared["metrics"]["mAP"]["gap"] > -2

    names, split = model.run.split()
    test = sheet.loc[np.array(names)[split == "test"]]
    scores = model.predict(test.index).iloc[:, 1:]
    assert (tmp_path / "first/backbone.safetensors").stat().st_size < 105e6
    done = command("export", tmp_path / "first", "--out", tmp_path / "model.onnx")
    assert "wrong scores" not in done.stderr  # it has run the file on both runtimes
    model = label2label.load(tmp_path / "first")
    use_floating_point(model.network)  # as on a processor without the integer kernel
    for elsewhere in model, label2label.load(tmp_path / "model.onnx"):
        found = elsewhere.predict(test.index).iloc[:, 1:]
        n_changed = ((found > 0.5) != (scores > 0.5)).to_numpy().sum()
        assert n_changed <= 0.1 * (scores > 0.5).to_numpy().sum()
        assert (found - scores).abs().mean(axis=None) < 0.006
        assert abs((found - scores).mean(axis=None)) < 0.002  # in no one direction


@pytest.mark.parametrize(
    ("n_first", "n_both", "n_measured"),
    [(100, 115, 100), pytest.param(200, 230, 300, marks=pytest.mark.slow)],
)
def test_continuing_with_only_new_images_forgets_nothing(
    n_first, n_both, n_measured, real_data, tmp_path
):
    sheet = sample("corel5k", n_both + n_measured)
    first = train(sheet[:n_first], tmp_path / "first")
    second = train(sheet[n_first:n_both], tmp_path / "second", "--init", tmp_path / "first")
    assert len(second.run.split()[0]) == n_both
    before, after = (figures(model, sheet[n_both:]) for model in (first, second))
    print(f"\nCorel-5k mAP, macro F1 at 0.5 and fitted: {before.round(2)}, then {after.round(2)}")
    assert (after > before - 2).all()

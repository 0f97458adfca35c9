"""The default model on real photos, from training to int8. A tiny random model hides its faults."""

import numpy as np
import pandas as pd
import pytest
import torch
from support import command

import label2label
from label2label.data.images import Framing
from label2label.data.registry import load_dataset
from label2label.data.splits import first_drawn
from label2label.evaluation.metrics import metrics
from label2label.int8 import use_floating_point
from label2label.models.rounded_siglip import round_siglip
from label2label.models.transformers_backbone import HubBackbone
from label2label.runs.profiles import IMAGE_TEXT
from label2label.training.feature_cache import pixel_batches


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


@torch.no_grad()
def test_rounding_moves_an_embedding_far_less_than_photos_differ(real_data):
    (photos,) = pixel_batches(load_dataset("voc2007").paths(slice(12)), Framing(144, 208))
    exact = HubBackbone(IMAGE_TEXT.removeprefix("hf:"), download=True).eval()
    theirs, ours = (each.embed(each(photos / 127.5 - 1)) for each in (exact, round_siglip(exact)))
    moved = (ours - theirs).norm(dim=1) / (theirs - theirs.mean(0)).norm(dim=1)
    assert 0 < moved.median() < 0.14


@pytest.mark.slow
def test_a_run_keeps_its_accuracy_on_another_kind_of_processor(real_data, tmp_path, monkeypatch):
    """It trains without the integer kernel, as on a GPU or an ARM processor."""
    sheet = sample("voc2007", 600)
    sheet[:400].to_csv(tmp_path / "labels.csv", index_label="image")
    others = sheet[400:]
    with monkeypatch.context() as without_kernel:
        without_kernel.setattr("label2label.int8.has_int8_kernel", lambda: False)
        model = label2label.load(label2label.train(tmp_path / "labels.csv"))
        there = model.predict(others.index)[list(sheet)].to_numpy()
    here = model.predict(others.index)[list(sheet)].to_numpy()
    truth = others.fillna(-1).to_numpy(int)
    before, after = (metrics(scores, truth, "probability")["mAP"] for scores in (there, here))
    moved = np.abs(here - there)
    print(f"\nVOC 2007 mAP in floating point: {before:.2f}, and in int8: {after:.2f}")
    print(f"Probabilities move by {moved.mean():.4f} on average, and at most {moved.max():.2f}")
    assert moved.max() > 0 and after > before - 0.5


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

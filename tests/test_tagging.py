"""Tagging and zero-shot runs, and their data sets."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
import trees
from sklearn.metrics import average_precision_score
from support import same_weights

import label2label
from label2label.data.batches import scoring_batches
from label2label.data.datasets.nuswide import read_nuswide
from label2label.data.datasets.openimages import _classes, read_boxes, read_image_labels
from label2label.data.registry import load_dataset
from label2label.data.sparse import Sparse
from label2label.data.vectors import label_vectors
from label2label.evaluation.metrics import metrics
from label2label.experiments.rows import Row
from label2label.experiments.study import Study
from label2label.fitting.runner import get_run
from label2label.runs.spec import specify
from label2label.training.scoring import images_for


@pytest.fixture
def data(tmp_path, monkeypatch):
    monkeypatch.setenv("LABEL2LABEL_DATA", str(tmp_path))
    return tmp_path


@pytest.mark.parametrize(
    "method", ["lesa", "fast0tag", "attention_per_label", "attention_per_cluster"]
)
def test_unseen_labels_change_no_weight_and_no_choice(method, toy):
    values, labels, unseen = toy.values.copy(), list(toy.labels), toy.protocol.folds[2]
    values[:, unseen] = 1 - values[:, unseen]
    labels[unseen[0]] = "something else"
    settings = {"zero_shot": 2, "keep": "best", "checks": 8, "schedule": "decay", "patience": 1}
    spec = specify("toy", method, "smoke", settings=settings)
    first, second = (
        get_run(spec, toy),
        get_run(spec, replace(toy, values=values, labels=tuple(labels))),
    )
    assert first.metrics["zsl_mAP"] != second.metrics["zsl_mAP"]
    assert same_weights(first.folder, second.folder)
    for part in "epochs", "kept_epoch":
        assert first.record["history"][part] == second.record["history"][part]


def test_cached_features_give_the_results_of_fresh_ones(toy, tmp_path):
    """The cache rounds fp32 features a little. It would hold bf16 ones exactly."""
    frozen = {"freeze_backbone": True, "optimizer": "sgd", "steps": 12, "precision": "fp32"}
    scores = []
    for cache in True, False:
        spec = specify("toy", "lesa", "smoke", settings=frozen | {"cache_features": cache})
        assert spec.caches_features == cache
        scores.append(get_run(spec, toy, tmp_path / str(cache)).scores()["final"])
    assert 0 < np.abs(scores[0] - scores[1]).max() < 0.02 * scores[1].std()


def test_nuswide_is_read_by_name_and_drops_unlabelled_test_images(data):
    checked, noisy = trees.nuswide(data / "nuswide")
    table = load_dataset("nuswide", pilot=True)
    assert (table.values[:] == np.hstack([checked, np.delete(noisy, [1, 4], axis=1)])).all()
    assert [table.labels[j] for j in table.seen(0)][:2] == ["nature", "blue"]
    run = label2label.train("nuswide", method="warp", profile="smoke", pilot=True)
    some = checked[40:].any(1)
    expected = metrics(run.scores()["final"][some], checked[40:][some], "score", (3, 5))
    assert not some.all() and run.metrics == pytest.approx(expected, abs=1e-3)


def test_open_images_stays_sparse_and_gives_the_dense_figures(data):
    cells = trees.openimages(data / "openimages")
    table = load_dataset("openimages")
    assert isinstance(table.values, Sparse) and (table.values[:] == cells).all()
    assert 0 not in table.with_labels(table.seen(0)).training_rows()
    run = get_run(
        specify("openimages", "lesa", "smoke", 0, {"zero_shot": 0, "precision": "fp32"}), table
    )
    stored = run.scores()["final"]
    assert isinstance(stored, Sparse) and stored.stored.nnz < 0.2 * 20 * 360

    network, spec, _ = run.load_network()
    head = network.head.relabelled(torch.from_numpy(label_vectors(table.labels, "hashed")))
    pixels = next(scoring_batches(images_for(spec, table, "test"), np.arange(20), 20))
    dense = head(network.backbone(pixels))["final"].detach().numpy()
    for prefix, columns in ("zsl_", slice(300, None)), ("gzsl_", slice(None)):
        expected = metrics(dense[:, columns], cells[40:, columns], "score", (10, 20))
        assert {k: run.metrics[prefix + k] for k in expected} == pytest.approx(expected, abs=1e-3)
    assert 0 < run.metrics["zsl_localization_mAP"] < run.metrics["zsl_mAP"]


@pytest.mark.parametrize("dataset", ["nuswide", "openimages"])
def test_the_tagging_reports_run_on_small_trees(dataset, data):
    getattr(trees, dataset)(data / dataset)
    label2label.report(
        "01",
        "07",
        "08",
        dataset=dataset,
        profile="smoke",
        pilot=True,
        settings={"steps": 2},
        out=data,
    )
    reports = {path.name[:2]: json.loads(path.read_text()) for path in data.glob("*/smoke/*.json")}
    assert (
        len(reports["07"]["runs"]) == 9 and "Published mAP" in reports["07"]["tables"]["table_1"][0]
    )
    # The zero-shot table's figure is scikit-learn's, from the run's scores of the unseen labels.
    study = Study(dataset, "smoke", settings={"steps": 2}, pilot=True)
    spec, table = study.spec(Row("lesa", {"zero_shot": 0})), study.table
    scores, truth = get_run(spec, table).scores()["final"][:], table.truth("test")[:]
    counted = (truth[:, :81] == 1).any(1) if dataset == "nuswide" else slice(None)
    unseen = table.protocol.folds[0]
    pairs = zip(truth[counted].T[unseen], scores[counted].T[unseen], strict=True)
    each = [average_precision_score(y[y >= 0], z[y >= 0]) for y, z in pairs if (y == 1).any()]
    shown = {row["Row"]: row["Ours, ZSL mAP"] for row in reports["08"]["tables"]["methods"]}
    assert shown["LESA (M=10)"] == pytest.approx(100 * np.mean(each), abs=0.01)


@pytest.mark.parametrize("dataset", ["nuswide", "openimages"])
def test_the_paper_profile_takes_steps_with_a_random_vgg(dataset, data):
    getattr(trees, dataset)(data / dataset)
    table = load_dataset(dataset, pilot=True)
    few = table.take(np.concatenate([table.rows("train")[1:3], table.rows("test")[:1]]))
    few = replace(few, split=np.array(["train", "train", "val"]))
    settings = {"pretrained": False, "vectors": "hashed", "steps": 3, "batch_size": 2}
    run = get_run(
        specify(dataset, "lesa", "paper", 0, settings | {"score_test": False}), few, data / "run"
    )
    losses = [loss for _, loss, _ in run.record["history"]["losses"]]
    backbone = run.load_network()[0].backbone
    assert losses[-1] < losses[0] and (backbone.grid, backbone.channels) == ((14, 14), 512)


def test_the_real_label_formats(real_data, tmp_path):
    root = shutil.copytree(real_data / "formats" / "nuswide", tmp_path / "nuswide")
    names = (root / "ImageList/TestImagelist.txt").read_text().split()
    trees.write(root / "ImageList/TrainImagelist.txt", ["a\\1.jpg", "a\\2.jpg"])
    trees.write(root / "ImageList/Imagelist.txt", ["a\\1.jpg", "a\\2.jpg", *names])
    trees.write(root / "NUS_WID_Tags/AllTags1k.txt", ["0\t" * 1000] * 3002)
    for path in list(root.glob("Groundtruth/TrainTestLabels/*_Test.txt")):
        trees.write(path.with_name(path.name.replace("_Test", "_Train")), [0, 1])
    table = read_nuswide(root)
    assert (len(table.seen()), len(table.seen(0)), len(table.rows("test"))) == (81, 925, 3000)
    assert 0.15 < (table.truth("test")[:].sum(1) == 0).mean() < 0.3
    assert label_vectors(table.labels, "glove").shape == (1006, 300)

    root = real_data / "formats" / "openimages"
    ids, seen, labels = _classes(root)
    assert (seen, len(set(labels))) == (7186, 7586)
    images, cells = read_image_labels(root / "samples/annotations-human-imagelabels.csv", ids)
    assert cells[:][0, ids.index("/m/07j7r")] == 1
    assert read_boxes(root / "samples/test-annotations-bbox.csv", ids)[images[0]].shape[1] == 5


def test_voc(real_data):
    table = load_dataset("voc2007")
    assert (len(table.images), table.missing) == (5008, 3)
    for row in table.rows("test"):
        boxes = table.boxes[table.images[row]]
        assert set(boxes[:, 0]) == set(np.flatnonzero(table.values[row]))
        assert boxes[:, 1:].min() >= 0 and boxes[:, 1:].max() <= 1

"""What thresholds, continuing and int8 are worth on real photos. These train for minutes."""

import time
from functools import cache

import numpy as np
import pytest
from scipy.special import expit

import label2label
from label2label.data.registry import load_dataset
from label2label.data.splits import first_drawn
from label2label.evaluation.metrics import threshold_metrics
from label2label.fitting.resolving import TrainRequest, resolve
from label2label.fitting.runner import get_run

pytestmark = pytest.mark.slow
SEEDS = range(3)


@cache
def timed(dataset, seed, **how):
    """A run, and the CPU seconds that it took."""
    start = time.process_time()
    return label2label.train(dataset, seed=seed, pilot=True, **how), time.process_time() - start


_WEIGHTED = pytest.mark.xfail(reason="it gains less than 3; see docs/performance.md")


@pytest.mark.parametrize(
    ("dataset", "objective", "metric"),
    [
        ("clothing", "f1", "macro_f1"),
        ("clothing", "balanced", "mA"),
        pytest.param("pa100k", "f1", "macro_f1", marks=_WEIGHTED),
        ("pa100k", "balanced", "mA"),
    ],
)
def test_fitted_thresholds_raise_their_objective(dataset, objective, metric, real_data):
    truth, fitted = load_dataset(dataset, pilot=True).truth("test"), []
    for run in (runs := [timed(dataset, seed, profile="cpu")[0] for seed in SEEDS]):
        limits = list(label2label.load(run).thresholds(objective).values())
        margins = expit(run.scores()["final"].astype(float)) - limits
        fitted.append(threshold_metrics(margins, truth, "logit")[metric])
    half = np.mean([run.metrics[metric] for run in runs])
    print(f"\n{dataset}, test {metric}: {half:.2f} at one half, {np.mean(fitted):.2f} fitted")
    assert np.mean(fitted) - half >= 3


def test_continuing_matches_training_afresh(real_data):
    whole = load_dataset("clothing")
    train = whole.rows("train")
    kept = np.delete(np.arange(len(whole.images)), train[first_drawn(whole.images[train], 200)])
    earlier_table, found = whole.take(kept).with_labels(np.arange(1, len(whole.labels))), []
    for seed in SEEDS:
        earlier = get_run(
            resolve(TrainRequest("clothing", profile="cpu", seed=seed), earlier_table),
            earlier_table,
        )
        both = timed("clothing", seed, profile="cpu"), timed("clothing", seed, init=earlier)
        found.append([[run.metrics["error"], run.metrics["mAP"], took] for run, took in both])
    (afresh, continued), spread = np.mean(found, 0), np.ptp(found, 0)[0]
    print(f"\nTest error, mAP, CPU seconds. Afresh: {afresh.round(2)}; range: {spread.round(2)}.")
    print(f"Continued with 200 more images and the label {whole.labels[0]}: {continued.round(2)}.")
    assert continued[0] <= afresh[0] + spread[0] and continued[1] >= afresh[1] - spread[1]
    assert continued[2] <= afresh[2] / 3


def test_int8_barely_moves_the_lfwa_error(real_data, tmp_path):
    run, table = label2label.train("lfwa", profile="best"), load_dataset("lfwa")
    print(label2label.export(run, tmp_path / "int8.onnx", int8=True)["measured_on"])
    scores = label2label.predict(tmp_path / "int8.onnx", table.paths(table.rows("test")))
    error = label2label.evaluate(scores, "lfwa", split="test")["error"]
    print(f"\nLFWA test error of best, seed 0: {run.metrics['error']:.3f}, in int8 {error:.3f}")
    assert abs(error - run.metrics["error"]) <= 0.1

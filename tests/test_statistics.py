"""Metrics against scikit-learn, and intervals against a simulation."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics as oracle

from label2label.data.splits import blocks
from label2label.evaluation.intervals import paired_gap
from label2label.evaluation.metrics import metrics
from label2label.evaluation.verdicts import judge_gain


@settings(derandomize=True, max_examples=25, deadline=None, database=None)
@given(st.integers(0, 2**32), st.integers(2, 30), st.integers(2, 6))
def test_metrics_equal_scikit_learns(seed, images, labels):
    rng = np.random.default_rng(seed)
    scores, truth = (rng.integers(n, size=(images, labels)) for n in (7, 2))
    scores, truth[0], truth[1] = scores / 6, 1, 0
    said, by_image = (scores > 0.5).astype(int), {"average": "samples", "zero_division": 0}
    expected = {
        "error": oracle.hamming_loss(truth, said),
        "mA": np.mean(list(map(oracle.balanced_accuracy_score, truth.T, said.T))),
        "accuracy": oracle.jaccard_score(truth, said, **by_image),
        "precision": oracle.precision_score(truth, said, **by_image),
        "recall": oracle.recall_score(truth, said, **by_image),
        "f1_per_image": oracle.f1_score(truth, said, **by_image),
        "mAP": oracle.average_precision_score(truth, scores),
    }
    # An image of which nothing is known must change nothing.
    ours = metrics(np.vstack([scores, scores[0]]), np.vstack([truth, -truth[0]]), "probability")
    assert {name: ours[name] / 100 for name in expected} == pytest.approx(expected)


@pytest.mark.parametrize("true_gap", [0.0, 0.4])
@pytest.mark.parametrize(("by_seed", "by_person"), [(0.1, 0.2), (0.01, 2.0), (0.1, 2.0)])
def test_intervals_cover_the_true_gap(true_gap, by_seed, by_person):
    """Gaps vary by seed, by person and by image. A few people have many photos."""
    rng, seeds, trials = np.random.default_rng(0), 3, 600
    person = np.repeat(np.arange(400), rng.zipf(2.0, 400).clip(max=30))
    kept = blocks(person.astype(str))[:, None] != np.arange(40)
    covered = claimed = 0
    for _ in range(trials):
        cells = (
            true_gap + rng.normal(0, by_seed, (seeds, 1)) + rng.normal(0, by_person, 400)[person]
        )
        cells += rng.normal(0, 1, cells.shape)
        gap = paired_gap(cells.mean(1), cells @ kept / kept.sum(0))
        covered += gap.low <= true_gap <= gap.high
        claimed += judge_gain(gap).word == "replicates"
    assert 0.92 <= covered / trials <= 0.995
    assert claimed / trials < 0.05 if true_gap == 0 else claimed / trials > 0.3


@pytest.mark.parametrize("seeds", [2, 3, 5])
@pytest.mark.parametrize("by_seed", [0.1, 0.5, 1, 2, 4, 20])
def test_false_verdicts_are_as_rare_as_promised(seeds, by_seed):
    """There is no true gap. `by_seed` is the spread of seeds over that of the test set's mean."""
    rng, trials, n_blocks = np.random.default_rng(seeds), 6000, 40
    of_seeds = rng.normal(0, by_seed, (trials, seeds, 1))
    cells = of_seeds + rng.normal(0, n_blocks**0.5, (trials, 1, n_blocks))
    left_out = (cells.sum(2, keepdims=True) - cells) / (n_blocks - 1)
    gaps = list(map(paired_gap, cells.mean(2), left_out))
    false = [gap for gap in gaps if judge_gain(gap).word != "inconclusive"]
    assert 0 < len(false) <= 0.06 * trials
    assert sum(gap.p_value(0) <= 0.0025 for gap in false) <= 0.005 * trials


def test_seeds_on_one_fold_are_not_taken_for_a_cross_validation():
    from label2label.reporting.claims import advantage

    def records(scores, folds):
        return [
            {
                "spec": {"seed": seed, "recipe": {"test_fold": fold}},
                "test": {"metrics": {"final": {"mAP": x}}, "without_block": {"mAP": [x] * 4}},
            }
            for seed, (x, fold) in enumerate(zip(scores, folds, strict=True))
        ]

    def width(folds):
        gap = advantage(records([3, 1, 4, 1, 5], folds), records([0] * 5, folds), "mAP")
        return gap.high - gap.low

    assert width([2] * 5) == width([None] * 5)
    assert width(range(5)) == pytest.approx(1.5 * width([None] * 5))

"""Suspects, suggestions and targets with the default model on real photos. With -s, these print
the figures in docs/performance.md."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import label2label
from label2label.analysis.review import Review
from label2label.data.registry import load_dataset
from label2label.data.splits import first_drawn
from label2label.fitting.runner import get_run
from label2label.runs.spec import specify

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("real_data")]


@pytest.mark.parametrize("name", ["clothing", "voc2007"])
def test_clean_labels_are_seldom_suspected(name):
    review = Review(label2label.train(name, profile="transfer"))
    suspects, values = review.suspects(), review.table.values[:]
    positives = pd.Series((values == 1).sum(0), review.table.labels)
    accused = (suspects[suspects["given"] == 1]["label"].value_counts() / positives).max()
    share = len(suspects) / (values >= 0).sum()
    print(f"\n{name}: {len(suspects)} suspects, {share:.2%}; of a label's positives, {accused:.0%}")
    assert 0 < share <= 0.01 and accused <= 0.25


@pytest.mark.parametrize("name", ["clothing", "voc2007"])
def test_a_precision_is_reached_on_the_test_split(name):
    run = label2label.train(name, profile="transfer")
    found = label2label.evaluate(run=run, threshold="precision=0.9")
    each = pd.DataFrame(found["per_label"]).T
    reached = each["precision"][each["tags"] >= 20] >= 85
    figures = found["precision_of_all_tags"], found["recall_of_all_tags"]
    print(f"\n{name}: precision and recall {figures}; {reached.sum()} of {len(reached)} reach 85 %")
    print(f"{(each['tags'] == 0).sum()} of {len(each)} labels are never tagged")
    assert figures[0] >= 90 and reached.mean() >= 0.8


@pytest.mark.xfail(reason="the gain is within its interval; see docs/performance.md")
@pytest.mark.parametrize(("name", "most"), [("voc2007", 10_000), ("corel5k", 1500)])
def test_suggested_images_beat_random_ones(name, most):
    """Of at `most` training images, 200 random ones are labelled, and then 200 more."""
    table, maps = load_dataset(name), []
    train, test = table.rows("train"), table.rows("test")
    pool = train[first_drawn(table.images[train], most)]
    row_of = {table.images[i]: i for i in pool}

    def trained(rows, seed):
        own = table.take(np.r_[rows, test])
        sheet = pd.DataFrame(own.values[:], own.images, own.labels).where(lambda cell: cell >= 0)
        sheet = sheet.astype("Int64").assign(split=own.split).reset_index(names="image")
        settings = {"size": (144, 208)}  # the same for every sample, so that features are shared
        return label2label.train(sheet, images=table.root, seed=seed, settings=settings)

    for seed in range(5):
        order = np.random.default_rng(seed).permutation(pool)
        first = trained(order[:200], seed)
        names = label2label.suggest(first, table.paths(order[200:]), count=200)["image"]
        second = [np.r_[order[:200], [row_of[name] for name in names]], order[:400]]
        maps.append([run.metrics["mAP"] for run in (first, *(trained(r, seed) for r in second))])
        print(f"\n{name}, seed {seed}: first, suggested, random: {maps[-1]}", flush=True)
    interval = stats.ttest_rel(*np.array(maps).T[1:]).confidence_interval()
    print(f"Means: {np.mean(maps, 0).round(2)}; 95 % interval of the gain: {interval}")
    assert interval.low > 0


@pytest.mark.parametrize(("name", "label"), [("clothing", "necktie"), ("voc2007", "dog")])
def test_missing_tags_are_named_and_ranked_first(name, label):
    table = load_dataset(name)
    column, values = table.labels.index(label), table.values[:].copy()
    positives = np.random.default_rng(0).permutation(np.flatnonzero(values[:, column] == 1))
    removed = positives[: round(0.3 * len(positives))]
    values[removed, column] = 0
    review = Review(get_run(specify(name, profile="transfer"), replace(table, values=values)))
    figures, held_out = review.labels(), review.held_out
    named = list(figures["Label"][figures["Next step"] == "add missing tags"])
    wrong = np.flatnonzero(held_out.is_tagged[:, column] & (held_out.truth[:, column] == 0))
    first = review.rows[wrong[np.argsort(-held_out.scores[wrong, column])[:20]]]
    n_found = np.isin(first, removed).sum()
    print(f"\n{name}: named {named}; {n_found} of the first {len(first)} were removed ones")
    assert label in named and n_found >= 0.8 * len(first)

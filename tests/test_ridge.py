"""The default's probe learns from every image, and its out-of-fold scores are held out."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from sklearn import linear_model

from label2label.runs.spec import specify
from label2label.training.hardware import make_accelerator
from label2label.transfer import cross_validation, linear_probe
from label2label.transfer.blending import Blend
from label2label.transfer.ridge import Sums, cross_validate_ridge


@pytest.mark.parametrize("seed", range(5))
def test_the_streamed_fit_is_scikit_learns(seed):
    """In batches of any size and order, with unknown labels, and for each fold."""
    rng = np.random.default_rng(seed)
    n_images, n_features = rng.integers(30, 300), rng.integers(5, 80)
    features = torch.tensor(rng.normal(0.5, 1, (n_images, n_features))).float()
    truth = torch.tensor(rng.choice([-1, 0, 1], (n_images, 4), p=[0.1, 0.6, 0.3]))
    folds = rng.integers(3, size=n_images)
    by_fold = [Sums.empty(n_features, 4) for _ in range(3)]
    for batch in np.array_split(rng.permutation(n_images), rng.integers(1, 20)):
        for fold, sums in enumerate(by_fold):
            rows = batch[folds[batch] == fold]
            sums.add(features[rows], truth[rows])
    fitted = cross_validate_ridge(by_fold, 0.5)

    penalty = 0.5 * features.var(0, correction=0).sum().item()
    for fold, ours in enumerate([*fitted.without_fold, fitted.on_all]):
        known = truth[folds != fold].float().where(truth[folds != fold] >= 0, torch.nan)
        centred = (known - known.nanmean(0)).nan_to_num()
        theirs = linear_model.Ridge(penalty).fit(features[folds != fold], centred)
        np.testing.assert_allclose(ours(features), theirs.predict(features), atol=1e-4)


def test_an_images_labels_reach_its_own_score_only_through_the_blend(toy, tmp_path, monkeypatch):
    def even_blend(scores, truth):
        return Blend(torch.ones(scores.shape[1:]), torch.zeros(scores.shape[1]))

    monkeypatch.setattr(linear_probe, "fit_blend", even_blend)
    monkeypatch.setattr(cross_validation, "fit_blend", even_blend)
    monkeypatch.setattr(cross_validation, "choose_prior_shift", lambda *_: 0)
    table = toy.take(toy.rows("train")[:90])
    folds = np.arange(90) % 3
    flipped = replace(table, values=np.where(folds[:, None] == 0, 1 - table.values, table.values))
    settings = {"backbone": "tiny", "size": 48, "steps": 6, "width": 16, "feedforward": 16}
    spec = specify("toy", profile="transfer", settings=settings | {"precision": "fp32"})
    found = []
    for name, each in {"given": table, "flipped": flipped}.items():
        torch.manual_seed(0)
        network = spec.build(spec.label_space(table))
        arguments = spec, each, folds, tmp_path / name, make_accelerator()
        found.append(cross_validation.cross_validate(network, *arguments)[1])
    change = abs(found[0] - found[1]).max(1)
    assert change[folds == 0].max() < 1e-5 and change[folds != 0].min() > 0.01

"""The default's backbone in int8: it is what is stored and exported, on any processor."""

import numpy as np
import pytest

import label2label
from label2label.inference.onnx.runtimes import RUNTIMES
from label2label.int8 import use_floating_point


@pytest.fixture(scope="module")
def runs(siglip, sheet, toy):
    settings = {"backbone": f"hf:{siglip}", "steps": 10}
    return {
        int8: label2label.train(sheet, images=toy.root, settings=settings | {"int8": int8})
        for int8 in (True, False)
    }


def test_what_train_scored_is_what_predicts(runs, toy):
    run = runs[True]
    names, split = run.split()
    paths = [toy.root / name for name in np.array(names)[split == "test"]]
    stored = 1 / (1 + np.exp(-run.scores()["final"]))
    np.testing.assert_allclose(label2label.predict(run, paths).iloc[:, 1:], stored, atol=0.01)


def test_a_photos_scores_do_not_depend_on_its_batch(runs, toy):
    model = label2label.load(runs[True])
    together = model.predict(toy.paths(slice(9))).iloc[3, 1:].to_numpy(float)
    alone = model.predict(toy.paths([3])).iloc[0, 1:].to_numpy(float)
    np.testing.assert_allclose(alone, together, atol=1e-5)


def test_a_processor_without_the_kernel_and_the_export_agree(runs, toy, tmp_path):
    paths = toy.paths(slice(30))
    expected = label2label.predict(runs[True], paths).iloc[:, 1:]
    elsewhere = label2label.load(runs[True])
    use_floating_point(elsewhere.network)
    assert label2label.export(runs[True], tmp_path / "model.onnx")["precision"] == "int8"
    exported = [label2label.load(tmp_path / "model.onnx", runtime=name) for name in RUNTIMES]
    for model in elsewhere, *exported:
        gaps = (model.predict(paths).iloc[:, 1:] - expected).abs()
        assert 0 < gaps.mean(axis=None) < 0.2 * expected.std().mean()


def test_fp32_remains(runs, siglip, sheet, toy):
    settings = {"backbone": f"hf:{siglip}", "steps": 10}
    run = label2label.train(sheet, images=toy.root, settings=settings, precision="fp32")
    assert not run.record["spec"]["recipe"]["int8"]
    np.testing.assert_allclose(run.scores()["final"], runs[False].scores()["final"], atol=0.3)

"""The default's backbone in int8: it is what is stored and exported, on any processor."""

import sys

import numpy as np
import pytest
import torch

import label2label
from label2label.inference.onnx.runtimes import RUNTIMES, open_session
from label2label.inference.torch_model import tagger_network
from label2label.int8 import AFTER_GELU, MIDDLE, Int8Linear, use_floating_point
from label2label.training import feature_cache


def hardest_layer(inputs, zero):
    """Weights that are all near their row's largest, of either sign, with some lone large ones."""
    torch.manual_seed(0)
    exact = torch.nn.Linear(inputs, 48).requires_grad_(False)
    exact.weight[:16] = torch.randn(16, inputs).sign()
    exact.weight[16:32] = 0.0
    exact.weight[16:24, ::2] = 1.0  # these overflow if a kernel pairs any others than neighbours
    exact.weight[24:32, 1::2] = -1.0
    return Int8Linear(inputs, 48, zero=zero).take(exact).eval()


def in_double_precision(layer, tokens):
    weight = layer.weight.double() * layer.scale[:, None]
    return tokens.double() @ weight.T + layer.bias


@pytest.mark.parametrize("zero", [MIDDLE, AFTER_GELU])
@pytest.mark.parametrize("count, inputs", [(1, 64), (3, 67), (130, 768)])
def test_the_largest_inputs_overflow_no_sum(count, inputs, zero):
    layer = hardest_layer(inputs, zero)
    ones = torch.ones(count, inputs)
    assert layer.weight.abs().max() == 127
    np.testing.assert_allclose(layer(ones), in_double_precision(layer, ones), atol=1e-3)


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_nor_do_they_overflow_in_an_exported_layer(runtime, tmp_path):
    layer = hardest_layer(768, AFTER_GELU)
    ones = torch.ones(1, 20, 768)
    torch.onnx.export(layer, (ones,), tmp_path / "layer.onnx", verbose=False)
    exported = open_session(tmp_path / "layer.onnx", runtime)(ones.numpy())
    np.testing.assert_allclose(exported, in_double_precision(layer, ones), atol=1e-3)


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


def test_the_taggers_cached_backbone_only_saves_time(siglip, tmp_path, monkeypatch):
    monkeypatch.setenv("LABEL2LABEL_RUNS", str(tmp_path))
    pixels = 255 * torch.rand(2, 3, 32, 48)

    def logits():
        network = tagger_network(["dog", "cat"], f"hf:{siglip}", (32, 48), int8=True)
        return network(pixels)["final"]

    first = logits()
    with monkeypatch.context() as patched:
        patched.setitem(sys.modules, "transformers", None)
        assert logits().equal(first)
    (cached,) = (tmp_path / "cache/backbones").iterdir()
    cached.write_bytes(cached.read_bytes()[:-100] + bytes(100))
    assert logits().equal(first)


def test_another_way_of_rounding_reuses_no_features(runs, monkeypatch):
    model = label2label.load(runs[True])
    arguments = model.network.backbone, model.framing, torch.float32
    before = feature_cache.feature_folder(*arguments)
    monkeypatch.setattr(feature_cache, "ROUNDING_REVISION", 0)
    assert feature_cache.feature_folder(*arguments) != before


def test_fp32_remains(runs, siglip, sheet, toy):
    settings = {"backbone": f"hf:{siglip}", "steps": 10}
    run = label2label.train(sheet, images=toy.root, settings=settings, precision="fp32")
    assert not run.record["spec"]["recipe"]["int8"]
    np.testing.assert_allclose(run.scores()["final"], runs[False].scores()["final"], atol=0.3)

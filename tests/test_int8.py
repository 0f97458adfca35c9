"""An int8 file gives the run's answers on both runtimes, and a runtime that does not is caught."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from scipy.special import expit, logit

import label2label
from label2label import UserError
from label2label.inference.onnx import export, exported
from label2label.inference.onnx.runtimes import RUNTIMES, need, open_session


@pytest.fixture(scope="module")
def model():
    """A convolutional network whose scores vary: it has learned the toy data."""
    settings = {"steps": 120, "prior_bias": True}
    return label2label.load(
        label2label.train("toy", method="fc", profile="smoke", settings=settings)
    )


@pytest.fixture(scope="module")
def about(model, tmp_path_factory):
    return model.export(tmp_path_factory.mktemp("int8") / "model.onnx", int8=True)


def with_fault(fault, module, monkeypatch):
    """Make OpenVINO's logits for an int8 file pass through `fault`."""

    def faulty(path, name, *more):
        session = open_session(path, name, *more)
        is_sound = name == "onnxruntime" or path.stem == "fp32"
        return session if is_sound else lambda pixels: expit(fault(logit(session(pixels))))

    monkeypatch.setattr(module, "open_session", faulty)


def test_it_says_its_price_and_both_runtimes_agree_with_the_run(model, about, toy):
    assert about["measured_on"] == "96 validation and 864 training images"
    assert "run's images" in about["checked_on"]
    measured = toy.paths(toy.split != "test")
    exact, rounded = (
        each.tag(measured)["tags"].map(set) for each in (model, label2label.load(about["file"]))
    )
    assert about["images_with_other_tags"] == pytest.approx((exact != rounded).sum(), abs=2)
    assert label2label.load(about["file"]).thresholds() != model.thresholds()
    paths = toy.paths(toy.rows("test"))
    ours = model.predict(paths).iloc[:, 1:]
    assert ours.std().min() > 0.15
    for runtime in RUNTIMES:
        theirs = label2label.load(about["file"], runtime=runtime).predict(paths).iloc[:, 1:]
        assert 0 < (theirs - ours).abs().mean(axis=None) < 0.02


def test_a_transformers_patch_embedding_stays_in_fp32(siglip, sheet, toy, tmp_path):
    """In int8, OpenVINO gets it wrong for the default model; `test_default_model.py` has that."""
    settings = {"backbone": f"hf:{siglip}", "pretrained": True, "steps": 1}
    run = label2label.train(
        sheet[:30], images=toy.root, method="fc", profile="smoke", settings=settings
    )
    label2label.export(run, tmp_path / "model.onnx", int8=True)
    graph = need("onnx").load(tmp_path / "model.onnx").graph
    (convolution,) = (node for node in graph.node if node.op_type == "Conv")
    assert convolution.input[1] in {weight.name for weight in graph.initializer}


def test_the_check_at_loading_sees_a_fault_in_probabilities_near_0_and_1(about, monkeypatch):
    with_fault(lambda z: np.where(abs(z) > 3, 1.5 * z, z), exported, monkeypatch)
    with pytest.warns(UserWarning, match="openvino gives wrong scores"):
        label2label.load(about["file"])


def test_a_runtime_that_fails_on_real_images_is_named_in_the_file(model, tmp_path, monkeypatch):
    with_fault(lambda z: z / 2, export, monkeypatch)
    with pytest.warns(UserWarning, match="openvino gives wrong scores"):
        model.export(tmp_path / "model.onnx", int8=True)
    with pytest.raises(UserError, match="--runtime"), pytest.warns(UserWarning, match="openvino"):
        label2label.load(tmp_path / "model.onnx", runtime="openvino")


def test_a_high_price_is_avoided_or_refused(model, tmp_path, monkeypatch):
    quantise = export.quantise

    def badly(source, path, batches=None):
        quantise(source, path, [np.full((2, 48, 48, 3), [120, 125, 130], np.uint8)])

    monkeypatch.setattr(export, "_MEASURED", 200)
    monkeypatch.setattr(export, "quantise", badly)
    about = model.export(tmp_path / "model.onnx", int8=True)
    assert about["rounded"].startswith("weights only") and about["percent_of_tags_changed"] < 1
    monkeypatch.setattr(export, "quantise_weights", badly)
    with pytest.raises(UserError, match="points of macro F1. Export it without --int8"):
        model.export(tmp_path / "other.onnx", int8=True)
    assert not (tmp_path / "other.onnx").exists()


def test_an_export_replaces_only_that_of_the_same_run(model, about, tmp_path):
    path = Path(shutil.copy(about["file"], tmp_path))
    other = label2label.train("toy", method="fc", profile="smoke")
    with pytest.raises(UserError, match="another model.*--overwrite"):
        label2label.export(other, path)
    assert path.read_bytes() == Path(about["file"]).read_bytes()
    assert model.export(path)["precision"] == "fp32"

"""What goes wrong in tools like this one, and must not here."""

import json
import math
import resource
import shutil

import numpy as np
import pandas as pd
import pytest
import torch
from support import same_weights, tool

import label2label
from label2label import UserError, evaluate
from label2label.fitting.runner import get_run
from label2label.models.heads.fc import FC
from label2label.models.interface import LabelSpace
from label2label.models.losses import AttributeLoss, LossOptions, ranking_loss
from label2label.runs.spec import specify
from label2label.runs.storage import load_tensors, save_tensors
from label2label.training.loop import TrainingState

LABELS = pd.DataFrame({"image": ["a.jpg", "b.jpg"], "Hat": [1, 0]})
SCORES = LABELS.assign(Hat=[0.9, 0.1])


@pytest.fixture
def run(tmp_path):
    settings = {"crop": 0.8, "size": 40, "precision": "auto"}
    trained = label2label.train("toy", profile="smoke", settings=settings)
    return type(trained)(shutil.copytree(trained.folder, tmp_path / "run"))


def test_outputs_carry_label_names(run, toy):
    assert list(label2label.predict(run, toy.paths()[0])) == ["image", *toy.labels]
    assert load_tensors(run.folder / "scores.safetensors")[1]["labels"] == list(toy.labels)


def test_a_batch_of_one_trains_and_predicts(toy):
    few = toy.take(
        np.concatenate([toy.rows("train")[:33], toy.rows("val")[:1], toy.rows("test")[:1]])
    )
    for batch_size in 32, 1:
        run = get_run(specify("toy", profile="smoke", settings={"batch_size": batch_size}), few)
        assert label2label.predict(run, few.paths()[0]).notna().all(axis=None)


def test_a_reloaded_model_predicts_the_same_or_is_refused(run, toy):
    again = label2label.predict(run.folder, toy.paths(toy.rows("test"))).iloc[:, 1:]
    np.testing.assert_allclose(again, torch.tensor(run.scores()["final"]).sigmoid(), atol=1e-5)
    weights, notes = load_tensors(path := run.folder / "weights.safetensors")
    save_tensors(path, {k: v.clone() for k, v in weights.items() if k != "head.queries"}, notes)
    with pytest.raises(UserError, match="head.queries"):
        run.load_network()


def test_logits_between_zero_and_one_are_not_probabilities():
    assert [evaluate(SCORES, LABELS, kind=k)["error"] for k in ("probability", "logit")] == [0, 50]
    with pytest.raises(UserError, match="--kind"):
        evaluate(LABELS.assign(Hat=[2, -2]), LABELS)


def test_an_undefined_label_is_left_out_and_counted():
    result = evaluate(SCORES.assign(A=0.2, B=0.2), LABELS.assign(A=math.nan, B=0))
    assert (result["mAP"], result["mA"], result["error"]) == (100, 100, 0)
    assert (result["labels_left_out_of_mAP"], result["labels_left_out_of_error"]) == (2, 1)
    assert result["per_label"]["A"]["error"] is None


def test_an_image_without_labels_has_no_ranking_loss():
    scores = torch.randn(1, 4, requires_grad=True)
    (loss := ranking_loss(scores, torch.zeros(1, 4))).backward()
    assert loss == 0 and not scores.grad.any()


@pytest.mark.parametrize("kind", ["plain", "weighted", "asymmetric"])
def test_extreme_logits_give_a_finite_loss(kind):
    bce = AttributeLoss(LabelSpace(("a", "b"), (0.0, 1.0)), LossOptions(loss=kind, clamp=None))
    for targets in torch.eye(2):
        assert 0 <= bce(torch.tensor([[1e30, -1e30]]), targets[None]) < math.inf


def test_a_supervised_run_is_never_called_zero_shot():
    supervised, zero_shot = (
        label2label.train("toy", method="lesa", profile="smoke", settings={"zero_shot": fold})
        for fold in (None, 0)
    )
    assert not any("zsl" in name for name in supervised.metrics)
    assert all("zsl" in name for name in zero_shot.metrics)
    assert not set(zero_shot.record["test"]["unseen"]) & set(zero_shot.load_network()[2].names)
    with pytest.raises(UserError, match="never saw"):
        label2label.train("toy", method="fc", settings={"zero_shot": 0})


def test_rows_are_joined_by_name_and_never_dropped():
    assert evaluate(SCORES[::-1].assign(image=["x\\B.JPG", "x/a"]), LABELS)["error"] == 0
    with pytest.raises(UserError, match="no scores: 'b.jpg'"):
        evaluate(SCORES.assign(image=["a.jpg", "c.jpg"]), LABELS)
    with pytest.raises(UserError, match="no column for the label.*Hat"):
        evaluate(SCORES.rename(columns={"Hat": "Cap"}), LABELS)


def test_a_figure_can_be_reached_again_from_its_seed(tmp_path):
    first, again, other = (
        label2label.train("toy", profile="smoke", seed=seed, out=tmp_path / name)
        for name, seed in {"first": 5, "again": 5, "other": 6}.items()
    )
    assert same_weights(first.folder, again.folder) and first.metrics == again.metrics
    assert first.metrics != other.metrics and first.record["spec"]["seed"] == 5


def test_a_full_disk_loses_no_finished_work(toy, tmp_path, monkeypatch):
    spec, save = specify("toy", "fc", "smoke", settings={"checks": 4}), TrainingState.save
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)

    def save_then_fill(trainer, *arguments, **more):
        save(trainer, *arguments, **more)
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, limits[1]))

    with monkeypatch.context() as patch, pytest.raises(UserError, match="Cannot write.*intact"):
        patch.setattr(TrainingState, "save", save_then_fill)
        try:
            get_run(spec, toy, tmp_path)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    run = get_run(spec, toy, tmp_path)
    assert [start["first_step"] for start in run.record["history"]["provenance"]] == [0, 2]
    assert same_weights(tmp_path, get_run(spec, toy).folder)


def test_a_nan_loss_stops_and_keeps_the_last_checkpoint(toy, tmp_path, monkeypatch):
    factors, loss = iter([1, 1, 1, math.nan]), FC.loss
    monkeypatch.setattr(FC, "loss", lambda *arguments: next(factors) * loss(*arguments))
    with pytest.raises(UserError, match="nan at step 4"):
        get_run(specify("toy", "fc", "smoke", settings={"checks": 4}), toy, tmp_path)
    tensors, history = load_tensors(tmp_path / "checkpoint.safetensors")
    assert history["step"] == 2 and all(tensor.isfinite().all() for tensor in tensors.values())


@pytest.mark.parametrize("name", ["weights.safetensors", "run.json"])
def test_a_cut_off_file_is_named(name, run, toy):
    (run.folder / name).write_bytes((run.folder / name).read_bytes()[:200])
    with pytest.raises(UserError, match=f"{name}.*cut off"):
        label2label.predict(run, toy.paths()[0])


def test_weights_that_cannot_be_downloaded(tmp_path):
    arguments = ["train", "toy", "--set", "backbone=resnet18.a1_in1k", "--set", "pretrained=true"]
    offline = {"HF_HUB_OFFLINE": 1, "HF_HOME": tmp_path, "HF_HUB_CACHE": tmp_path}
    message = tool("label2label", *arguments, status=2, **offline).stderr
    assert "pretrained=false" in message and "Traceback" not in message


def test_a_newer_format_is_refused_by_name(run, toy):
    content = json.loads((run.folder / "run.json").read_text())
    (run.folder / "run.json").write_text(json.dumps(content | {"format": 7}))
    with pytest.raises(UserError, match="format 7"):
        label2label.predict(run, toy.paths()[0])


def test_edited_data_never_returns_an_old_run(toy, tmp_path):
    for path in toy.paths(slice(20)):
        shutil.copy(path, tmp_path)
    table, vectors = (
        pd.DataFrame({"image": toy.images[:20], "hat": [0, 1] * 10}),
        tmp_path / "v.txt",
    )
    vectors.write_text("hat 1 0\n")

    def folder():
        settings = {"steps": 1, "vectors": str(vectors), "keep": "last"}
        return label2label.train(
            table, method="lesa", profile="smoke", images=tmp_path, settings=settings
        ).folder

    folders = [folder(), folder()]
    table.loc[0, "hat"] = 1
    folders.append(folder())
    shutil.copy(toy.paths()[99], tmp_path / toy.images[0])
    folders.append(folder())
    vectors.write_text("hat 0 1\n")
    assert folders[0] == folders[1] and len({*folders, folder()}) == 4

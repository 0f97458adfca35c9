"""The paper profile is the authors' recipe, and records neither go stale nor mix."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from markupsafe import Markup
from pydantic import create_model
from support import ROOT, command

import label2label
from label2label.evaluation import summary
from label2label.experiments.rows import Row
from label2label.experiments.study import Study
from label2label.models.heads.fc import FC, FCOptions
from label2label.models.registry import METHODS
from label2label.reporting.report import Report
from label2label.runs.older_formats import FIRST_DEFAULTS
from label2label.runs.settings import Recipe
from label2label.runs.spec import specify

BOTH = {
    "width": 2048, "feedforward": 2048, "heads": 4, "mlm_layers": 2, "dropout": 0.1,
    "mask_ratio": 0.1, "mlm_weight": 1, "optimizer": "sgd", "lr": 0.01, "flip": True,
    "classifier_dropout": 0.1, "mlm_norm": True, "pretrained": True, "stage": -1,
}  # fmt: skip
AUTHORS = {
    "lfwa": BOTH | {
        "backbone": "resnet50.ram_in1k", "freeze_norm": True, "drop_path": 0.1, "size": (250, 250),
        "aqn_layers": 1, "aqn_norm": False, "schedule": "cosine", "weight_decay": 1e-3,
        "batch_size": 16, "epochs": 60, "head_lr": None, "clip_norm": None, "loss": "plain",
        "average_over": "cells", "clamp": 10, "randaugment": 13, "randaugment_ops": "faces",
        "mixup": 0.2,
    },
    "pa100k": BOTH | {
        "backbone": "resnet50.tv_in1k", "freeze_norm": False, "drop_path": 0, "size": (256, 192),
        "shift": 10, "aqn_layers": 2, "mlm_dropout": 0.3, "aqn_norm": True, "query_encoder": True,
        "query_norm": True, "head_lr": 0.1, "schedule": "plateau", "patience": 5,
        "weight_decay": 5e-4, "batch_size": 32, "epochs": 25, "clip_norm": 10, "loss": "weighted",
        "average_over": "images", "clamp": None, "randaugment": 0, "mixup": 0,
    },
    "nuswide": {
        "backbone": "vgg19.tv_in1k", "freeze_backbone": True, "size": (224, 224), "attentions": 10,
        "optimizer": "rmsprop", "lr": 1e-3, "batch_size": 32, "steps": 100_000, "weight_decay": 0,
        "schedule": "decay", "smoothing": 0.3, "checks": 50, "monitor": "f1@5", "patience": 5,
    },
}  # fmt: skip


@pytest.mark.parametrize("dataset", AUTHORS)
def test_the_paper_profile_is_the_authors_recipe(dataset):
    """Their plateau of 4 cuts the rate at the fifth epoch without a new best."""
    spec = specify(dataset, "lesa" if dataset == "nuswide" else "label2label", "paper")
    ours = spec.recipe.model_dump() | spec.options.model_dump()
    assert {name: ours[name] for name in AUTHORS[dataset]} == AUTHORS[dataset]


def test_every_setting_has_its_first_default():
    parts = [Recipe, *(head.options_type for head in METHODS.values())]
    assert {name for part in parts for name in part.model_fields} == set(FIRST_DEFAULTS)


def test_a_changed_default_is_another_run(monkeypatch, tmp_path):
    def missing():
        return Study("lfwa", "cpu", from_records=True, out=tmp_path).missing([Row("fc")])

    assert not missing()
    monkeypatch.setattr(
        FC, "options_type", create_model("Later", __base__=FCOptions, clamp=(float, 5))
    )
    assert missing()


def test_the_key_has_the_folds_and_the_boxes(toy):
    spec = specify("toy", "lesa", settings={"zero_shot": 0})
    folds = replace(toy, protocol=replace(toy.protocol, folds=toy.protocol.folds[::-1]))
    boxes = replace(
        toy, boxes={name: rows * [1, 1, 1, 0.9, 0.9] for name, rows in toy.boxes.items()}
    )
    assert len({spec.key(table) for table in (toy, folds, boxes)}) == 3


def test_a_mended_metric_scores_a_run_again(monkeypatch, tmp_path):
    request = {"method": "fc", "profile": "smoke", "out": tmp_path / "run"}
    before = label2label.train("toy", **request).record
    monkeypatch.setattr(summary, "METRICS_REVISION", 2)
    after = label2label.train("toy", **request).record
    assert after["metrics_revision"] == 2 and after["history"] == before["history"]
    assert Study("lfwa", "cpu", from_records=True, out=tmp_path).missing([Row("fc")])


def write(name, study):
    report = Report(name)
    report.study = study
    report.write("A title", Markup())


def test_a_users_runs_leave_the_packages_files_alone(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "reports", folder := tmp_path / "reports")
    for name in "data_manifests", "published":
        (tmp_path / name).symlink_to(ROOT / name)
    monkeypatch.setattr("label2label.files.assets", lambda: tmp_path)
    before = {path: path.read_bytes() for path in folder.rglob("*.*")}
    (study := Study("toy", "smoke", out=folder)).run([Row("fc")])
    write("02_train", study)
    study.dataset, study.profile = "lfwa", "cpu"  # as if it had trained a committed report's runs
    write("06_ablations", study)
    assert all(
        path.read_bytes() == content for path, content in before.items() if "local" not in str(path)
    )
    assert (
        list(folder.glob("local-records/toy/fc-*.json"))
        and not (folder / "records" / "toy").exists()
    )
    assert "06_ablations-local.html" in (folder / "local.html").read_text()


def test_fewer_seeds_do_not_replace_more(tmp_path, capfd):
    study = Study("toy", "smoke", 1, out=tmp_path)
    write("example", study)
    summary = tmp_path / "toy/smoke/example.json"
    summary.write_text(json.dumps(json.loads(summary.read_text()) | {"seeds": 3}))
    write("example", study)
    assert json.loads(summary.read_text())["seeds"] == 3
    assert (tmp_path / "toy/smoke/example-seeds1.html").is_file()
    assert "has 3 seeds, and is kept" in capfd.readouterr().err


def test_no_verdict_that_holds_is_confounded():
    pages = [json.loads(path.read_text()) for path in (ROOT / "reports").glob("[!rl]*/*/*.json")]
    pages += [json.loads(path.read_text()) for path in (ROOT / "reports").glob("lfwa/*/*.json")]
    lines = [line for page in pages for line in page["tables"].get("verdicts", [])]
    mixed = [
        line for line in lines if (line.get("Basis") or "").startswith(("as published", "rests"))
    ]
    assert len(mixed) > 8
    assert {line["Verdict"] for line in mixed} <= {"confounded", "inconclusive", "not measured"}


def test_compare_gives_the_runs_own_figures_and_a_reports_interval():
    from label2label.reporting.claims import advantage

    a, b = (label2label.train("toy", method=name, profile="smoke") for name in ("fc", "aqn"))
    found = json.loads(command("compare", a.folder, b.folder, "--json").stdout)
    gap, ours = advantage([b.record], [a.record], "mAP"), found["metrics"]["mAP"]
    assert (ours["a"], ours["b"]) == (a.metrics["mAP"], b.metrics["mAP"])
    np.testing.assert_allclose([ours["low"], ours["high"]], [gap.low, gap.high], atol=0.01)
    each = [label["AP"]["gap"] for label in found["per_label"].values()]
    assert len(each) == 12 and np.mean(each) == pytest.approx(ours["gap"], abs=0.01)


def test_records_from_other_code_are_mentioned_once(monkeypatch, capfd, tmp_path):
    monkeypatch.setattr(FC, "forward", lambda self, features: {})
    study = Study("lfwa", "best", from_records=True, out=tmp_path)
    assert len(study.records(Row("fc"))) == 3
    assert capfd.readouterr().err.count("from before its code changed") == 1

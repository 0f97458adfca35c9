"""What was written for, and by, the released packages (a1180fc, f203a92, 18a2c55) keeps working."""

import inspect
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import ROOT, command

import label2label
from label2label.analysis.review import Review
from label2label.fitting import runner as train
from label2label.runs.run import Run

SMALL = {"width": 8, "feedforward": 8, "steps": 6, "checks": 3}
TINY = SMALL | {"backbone": "tiny", "pretrained": False, "size": 48}


@pytest.fixture
def old(tmp_path):
    """What `programs/write_format_1.py` wrote, on a CPU with bf16."""
    shutil.unpack_archive(ROOT / "tests" / "format_1.zip", tmp_path / "old")
    return tmp_path / "old"


@pytest.mark.parametrize("name", ["own", "lesa"])
def test_a_run_loads_predicts_the_same_and_exports(name, old, toy):
    before = {path: path.read_bytes() for path in (old / name).iterdir()}
    then, paths = pd.read_csv(old / f"{name}.csv").iloc[:, 1:], toy.paths(slice(60))
    now = label2label.predict(Run(old / name), paths).iloc[:, 1:]
    assert list(now) == list(then)
    np.testing.assert_allclose(now, then, atol=0.02 * max(1, then.std(axis=None)))
    assert Run(old / name).scores()["final"].shape[1] == then.shape[1]

    model = label2label.load(old / name, precision="fp32")
    shipped = label2label.load(model.export(old / "model.onnx", int8=False)["file"])
    np.testing.assert_allclose(*(m.predict(paths).iloc[:, 1:] for m in (model, shipped)), atol=1e-4)
    assert set(shipped.thresholds().values()) == {0.5}
    assert before == {path: path.read_bytes() for path in (old / name).iterdir()}


def test_its_own_settings_return_or_resume_it(old, toy, monkeypatch):
    own = {"dataset": old / "labels.csv", "images": toy.root, "profile": "best"}
    then = TINY | {"draft": False, "flip": True, "mirror": True}
    with pytest.raises(label2label.UserError, match="'flip=True'.*--set"):
        label2label.train(**own, settings=TINY, out=old / "own")
    of_fc = {name: value for name, value in then.items() if name not in ("width", "feedforward")}
    resumed = label2label.train(**own, method="fc", settings=of_fc, out=old / "stopped")
    assert [start["first_step"] for start in resumed.record["history"]["provenance"]] == [0, 2]

    monkeypatch.setattr(train, "_train", None)
    assert label2label.train(**own, settings=then, out=old / "own").record["format"] == 1


def test_it_is_evaluated_compared_and_continued(old, toy):
    labels, run = old / "labels.csv", Run(old / "own")
    found = label2label.evaluate(old / "own.csv", labels, split="test", run=run)
    assert found["images"] == 12 and found["error"] == pytest.approx(run.metrics["error"], abs=3)
    with pytest.raises(label2label.UserError, match="--labels"):
        label2label.evaluate(run=run)
    later = label2label.train(labels, images=toy.root, init=run)
    assert label2label.compare(run, later, labels)["images"] == 12


def test_the_released_arguments_are_still_taken():
    released = {
        "check_data": "dataset pilot images unknown",
        "train": "dataset method profile seed settings pilot images unknown out",
        "predict": "run images known labels attention",
        "evaluate": "scores labels kind split top_k unknown",
        "report": "notebooks out",
        "import_checkpoint": "checkpoint out settings",
        "bench": "rounds profile settings",
    }
    for name, arguments in released.items():
        now = list(inspect.signature(getattr(label2label, name)).parameters)
        assert [each for each in now if each in arguments.split()] == arguments.split()
        assert now[0] == arguments.split()[0]
    flags = {
        "train": "method profile seed images unknown set pilot skip-bad-images out",
        "predict": "out known label attention",
        "evaluate": "scores labels kind split top-k unknown per-label json",
        "report": "dataset profile seeds from-records train-missing pilot set parameter executor",
        "data check": "images unknown pilot json",
        "bench": "rounds profile set json",
    }
    for name, words in flags.items():
        text = command(*name.split(), "--help").stdout.replace(",", " ")
        assert [word for word in words.split() if f"--{word} " not in text] == []


def test_the_released_records_are_still_found():
    from label2label.runs.spec import RunSpec

    records = [json.loads(p.read_text()) for p in (ROOT / "reports" / "records").glob("*/*.json")]
    old = [record for record in records if record["format"] == 1 and not record["parent"]]
    assert len(old) > 100 and all(RunSpec.from_json(r["spec"]).plan == r["plan"] for r in old)


@pytest.fixture
def second(tmp_path, monkeypatch):
    """What `programs/write_format_2.py` wrote. Its runs name their backbones by relative paths."""
    shutil.unpack_archive(ROOT / "tests" / "format_2.zip", tmp_path / "second")
    monkeypatch.chdir(tmp_path / "second")
    return tmp_path / "second"


@pytest.mark.parametrize(
    "name", ["own", "transfer", "continued", "sixteen_bits", "hub", "fp32.onnx", "int8.onnx"]
)
def test_format_2_predicts_the_same(name, second):
    then = pd.read_csv(f"{name.removesuffix('.onnx')}.csv")
    now = label2label.predict(name, then["image"])
    pd.testing.assert_frame_equal(now, then, atol=0.01 if "int8" in name else 1e-5)


def test_its_own_settings_resume_a_run_of_format_2(second):
    then = SMALL | {
        "size": 48,
        "precision": "fp32",
        "backbone": "hf:siglip",
        "backbone_revision": 1,
        "middle_layers": 0,
    }
    resumed = label2label.train("labels.csv", images="photos", settings=then, out="stopped")
    assert resumed.record["history"]["step"] == 18


def test_format_2_is_continued_compared_and_exported(second):
    later = label2label.train("labels.csv", images="photos", init="continued", seed=1)
    assert label2label.compare("continued", later)["images"] > 8
    label2label.export("sixteen_bits", "deep.onnx")
    now = label2label.predict("deep.onnx", "deep")
    pd.testing.assert_frame_equal(now, pd.read_csv("sixteen_bits.csv"), atol=1e-4)


@pytest.fixture
def third(tmp_path, monkeypatch):
    """What `programs/write_format_3.py` wrote."""
    shutil.unpack_archive(ROOT / "tests" / "format_3.zip", tmp_path / "third")
    monkeypatch.chdir(tmp_path / "third")


@pytest.mark.parametrize("name", ["mirrored", "transfer", "continued", "fp32.onnx", "int8.onnx"])
def test_format_3_predicts_the_same_with_the_same_thresholds(name, third):
    then = pd.read_csv(f"{name.removesuffix('.onnx')}.csv")
    model = label2label.load(name)
    atol = 0.01 if "int8" in name else 1e-5
    pd.testing.assert_frame_equal(model.predict(then["image"]), then, atol=atol)
    thresholds = json.loads(Path("thresholds.json").read_text())[name]
    assert model.thresholds() == pytest.approx(thresholds, abs=1e-4)


@pytest.mark.parametrize("name", ["mirrored", "transfer", "continued"])
def test_format_3_is_reviewed_continued_and_exported(name, third):
    assert len(Review(Run(Path(name))).labels()) == 12
    later = label2label.train("labels.csv", images="photos", init=name)
    assert later.parent_comparison()["images"] >= len(Run(Path(name)).scores()["final"])
    if name != "transfer":
        return  # one export shows that the migrated weights can be traced
    label2label.export(name, "again.onnx")
    then = pd.read_csv(f"{name}.csv")
    pd.testing.assert_frame_equal(label2label.predict("again.onnx", then["image"]), then, atol=1e-4)


SHOWN_IN_THE_DOCS = {
    "data.datasets.formats": "binary parse_list read_lines",
    "data.datasets.toy": "draw_scenes draw_shape read_toy",
    "data.splits": "folds make_split",
    "data.table": "LabelTable",
    "data.vectors": "label_vectors",
    "drawing.diagrams": "plot_flow",
    "drawing.maps": "plot_photos",
    "drawing.style": "GREY OURS WRONG",
    "evaluation.metrics": "metrics",
    "experiments.gpu_check": "main",
    "experiments.rows": "rows_of with_matches",
    "experiments.study": "Study",
    "models.heads.label2label": "MASKED PRESENT",
    "models.interface": "Head LabelSpace",
    "models.layers": "grid_code",
    "models.losses": "AttributeLoss LossOptions ranking_loss",
    "models.registry": "make_head",
    "reporting.claims": "advantage judge",
    "reporting.plots": "plot_gaps",
    "reporting.review_parts": "plot_precision_recall",
    "reporting.tables": "values",
}


def test_the_imports_that_the_released_docs_show_still_work():
    for module, names in SHOWN_IN_THE_DOCS.items():
        exec(f"from label2label.{module} import {', '.join(names.split())}", {})

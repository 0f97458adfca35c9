"""The small profile, its teachers, and unlabelled images."""

import re
import shutil

import numpy as np
import pytest
from PIL import Image
from support import command

import label2label
from label2label import UserError
from label2label.runs.lineage import read_lineage
from label2label.training import distillation

TINY = {"backbone": "tiny", "pretrained": False, "freeze_norm": False, "size": 48, "shift": 1}
TINY |= {"flip": False, "grow_from": 1, "lr": 1e-2, "head_lr": 1e-2, "steps": 4}
FLAGS = [f"--set={name}={value}" for name, value in TINY.items()]


@pytest.fixture(scope="module")
def teacher(toy, sheet):
    return label2label.train(sheet, images=toy.root, profile="smoke", method="fc")


def test_the_small_profile_has_attention_an_export_and_a_sequel(toy, sheet, tmp_path):
    """With the real architecture, and random weights."""
    settings = {"pretrained": False, "size": 64, "steps": 2, "batch_size": 4}
    run = label2label.train(sheet[:40], images=toy.root, profile="small", settings=settings)
    model, paths = label2label.load(run), toy.paths(slice(3))
    grid = model.attention(paths[0], toy.labels[0])[toy.labels[0]]
    assert grid.shape == (2, 2) and np.isclose(grid.sum(), 1)
    about = model.export(tmp_path / "small.onnx")
    assert about["megabytes"] < 20 and 0 < about["milliseconds_per_image"] < 1000
    scores = [m.predict(paths).iloc[:, 1:] for m in (model, label2label.load(about["file"]))]
    np.testing.assert_allclose(*scores, atol=1e-4)
    spec = label2label.train(sheet[:60], images=toy.root, init=run).record["spec"]
    assert (spec["profile"], spec["method"], spec["recipe"]["size"]) == ("small", "fc", [64, 64])


def test_the_input_follows_the_shape_of_the_images(toy, sheet, tmp_path):
    for name in sheet["image"][:30]:
        Image.open(toy.root / name).resize((30, 60)).save(tmp_path / name)
    settings = {name: value for name, value in TINY.items() if name != "size"} | {"steps": 1}
    run = label2label.train(sheet[:30], images=tmp_path, profile="small", settings=settings)
    assert run.record["spec"]["recipe"]["size"] == [320, 160]


def test_unlabelled_images_teach(toy):
    """With 8 labelled images of its own, a student gets most of what it knows from the teacher."""
    teacher = label2label.train("toy", method="fc", profile="smoke", settings={"steps": 100})
    settings = TINY | {"most_images": 8, "steps": 100}
    alone = label2label.train("toy", profile="small", settings=settings)
    taught = label2label.train("toy", teacher=teacher, unlabelled=toy.root, settings=settings)
    assert taught.record["spec"]["recipe"]["unlabelled_images"] == len(toy.rows("train")) - 8
    assert taught.metrics["mAP"] > alone.metrics["mAP"] + 5
    assert taught.record["teacher"]["test"]["mAP"] == teacher.metrics["mAP"]


def test_nothing_held_out_is_trained_on(teacher, toy, sheet, tmp_path, monkeypatch):
    """Not when the photos are renamed, nor through the folder, as a file or as a resized JPEG."""
    (photos := tmp_path / "photos").mkdir(), (folder := tmp_path / "more").mkdir()
    for name in sheet["image"]:
        shutil.copy(toy.root / name, photos / f"new-{name}")
    names, split = teacher.split()
    held_out = np.array(names)[split != "train"]
    for name in held_out[:5]:
        shutil.copy(toy.root / name, folder / f"copy-{name}")
    for name in held_out[5:10]:
        Image.open(toy.root / name).resize((96, 96)).save(folder / f"{name}.jpg", quality=95)
    new = {shutil.copy(path, folder) for path in toy.paths(slice(300, 307))}
    (folder / "broken.jpg").write_text("no picture")
    trained_on, real = [], distillation.Trainer

    def watched(network, spec, table, *rest):
        trained_on.extend(table.paths(table.rows("train")))
        return real(network, spec, table, *rest)

    monkeypatch.setattr(distillation, "Trainer", watched)
    renamed = sheet.assign(image="new-" + sheet["image"])
    with pytest.warns(UserWarning, match="broken.jpg"):
        run = label2label.train(
            renamed, images=photos, teacher=teacher, unlabelled=folder, settings=TINY
        )
    assert (run.split()[1] == split).all() and read_lineage(run)["own"].all()
    own = {str(photos / f"new-{name}") for name in np.array(names)[split == "train"]}
    assert set(map(str, trained_on)) == own | new


def test_train_prints_the_student_beside_its_teacher(teacher, toy, sheet, tmp_path, capfd):
    sheet.to_csv(labels := tmp_path / "labels.csv", index=False)
    train = ["train", labels, "--images", toy.root, *FLAGS]
    first = command(*train, "--teacher", teacher.folder, "--out", tmp_path / "student")
    assert re.search(rf"teacher_mAP +{teacher.metrics['mAP']:.2f}", first.stdout)
    assert "Profile: small" in capfd.readouterr().err
    command(*train, "--profile", "small")
    again = command(*train, "--teacher", teacher.folder, "--out", tmp_path / "student")
    assert "with it, and" in capfd.readouterr().err and again.stdout == first.stdout
    assert "--teacher RUN" in command(*train, "--unlabelled", toy.root, status=2).stderr
    assert "not a run" in command(*train, "--teacher", tmp_path, status=2).stderr
    command("review", tmp_path / "student")
    sequel = label2label.train(labels, images=toy.root, init=tmp_path / "student")
    assert sequel.record["spec"]["recipe"]["teacher"] is None


@pytest.mark.parametrize("method", ["fc", "lesa"])
def test_the_teachers_labels_are_matched_by_name(method, toy, sheet, monkeypatch):
    """LESA only ranks, so its scores are calibrated first."""
    teacher = label2label.train(sheet, images=toy.root, profile="smoke", method=method)
    ours = sheet[["image", *toy.labels[:0:-1]]].assign(extra=sheet[toy.labels[0]])
    targets, real = [], distillation.Trainer
    monkeypatch.setattr(distillation, "Trainer", lambda *a: targets.append(a[-1]) or real(*a))
    with pytest.warns(UserWarning, match="does not know.*extra"):
        run = label2label.train(
            ours, images=toy.root, teacher=teacher, settings=TINY | {"teacher_weight": 1}
        )
    table = run.table()
    said = label2label.predict(teacher, table.paths(table.rows("train")))
    for name, taught in zip(table.labels, targets[0].T, strict=True):
        if name == "extra":
            assert (taught == table.truth("train")[:, table.labels.index(name)]).all()
        else:
            assert (np.diff(taught[np.argsort(said[name])]) > -1e-4).all() and taught.std() > 0
    with pytest.raises(UserError, match="knows none"):
        label2label.train(ours[["image", "extra"]], images=toy.root, teacher=teacher, settings=TINY)

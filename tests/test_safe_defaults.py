"""What `train` prints is what the user gets: the profile, left and right, faces and threads."""

import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from support import command

import label2label
from label2label import UserError
from label2label.data.face_framing import find_faces, frame_face
from label2label.data.registry import load_dataset
from label2label.data.vectors import label_vectors
from label2label.files import change_stamp
from label2label.fitting.resolving import TrainRequest, resolve
from label2label.models.registry import METHODS
from label2label.runs.profiles import IMAGE_TEXT, profile_names


@pytest.fixture(scope="module")
def mine(toy):
    return replace(toy.take(slice(40)), name="own-mine")


def test_no_method_or_setting_changes_the_profile(mine):
    default = resolve(TrainRequest("mine"), mine)
    for settings in {"lr": 0.002}, {"backbone": IMAGE_TEXT}:
        assert resolve(TrainRequest("mine", settings=settings), mine) == default
    for method in METHODS:
        recipe = resolve(TrainRequest("mine", method=method), mine).recipe
        assert recipe.backbone == IMAGE_TEXT and recipe.freeze_backbone


@pytest.mark.parametrize(
    ("setting", "where"),
    [
        ("drop_path=0.1", "--profile small"),
        ("freeze_backbone=false", "--profile small"),
        ("keep=best", "--profile small"),
        ("attentions=3", "--method lesa"),
        ("teacher_weight=0.2", "--teacher"),
    ],
)
def test_a_setting_that_cannot_be_used_is_refused(setting, where):
    said = command("train", "toy", "--profile", "transfer", "--set", setting, status=2).stderr
    assert where in said


@pytest.mark.parametrize("profile", profile_names())
def test_own_images_are_mirrored_only_on_request(profile, mine):
    recipe = resolve(TrainRequest("mine", profile=profile), mine).recipe
    assert not recipe.flip and not recipe.mirror
    assert resolve(TrainRequest("mine", profile=profile, settings={"flip": True}), mine).recipe.flip


@pytest.fixture(scope="module")
def faces(toy, tmp_path_factory):
    """A run that counts as one of LFWA."""
    from label2label.fitting.runner import get_run
    from label2label.runs.spec import specify

    spec = specify("lfwa", "fc", "smoke", settings={"steps": 1, "crop": 0.55})
    return get_run(spec, toy, tmp_path_factory.mktemp("faces"))


def test_a_model_of_lfwa_refuses_a_photo_without_a_face(faces, toy, tmp_path):
    label2label.export(faces, tmp_path / "faces.onnx")
    for model in faces.folder, tmp_path / "faces.onnx":
        assert (
            "no upright, frontal face" in command("predict", model, toy.paths()[0], status=2).stderr
        )


def test_a_portrait_is_framed_as_in_lfw(faces, real_data):
    model = label2label.load(faces)
    likeness = []
    for path in load_dataset("lfwa").paths()[::500]:
        face = Image.open(path)
        assert frame_face(face) is face
        portrait = Image.new("RGB", (700, 900), "grey")
        portrait.paste(face.resize((400, 400)), (260, 30))
        if len(find_faces(portrait)) > 1:  # someone stands behind them
            continue
        ours, lfws = (model.framing.read(each).mean(2).ravel() for each in (portrait, face))
        likeness.append(np.corrcoef(ours, lfws)[0, 1])
    assert len(likeness) > 20 and np.median(likeness) > 0.8


def test_a_model_can_be_loaded_and_called_from_threads(toy):
    run = label2label.train("toy", profile="smoke")
    model = label2label.load(run)
    paths = toy.paths(slice(48))

    def look(path):
        return model.attention(path, "red disc")["red disc"]

    def load_and_predict(path):
        return label2label.load(run).predict(path).iloc[0, 1:].to_numpy(float)

    with ThreadPoolExecutor(4) as pool:
        jobs = [(pool.submit(look, path), pool.submit(load_and_predict, path)) for path in paths]
    for path, (grid, scores) in zip(paths, jobs, strict=True):
        np.testing.assert_allclose(grid.result(), look(path), atol=1e-6)
        np.testing.assert_allclose(scores.result(), model.predict(path).iloc[0, 1:].tolist(), 1e-4)


def test_symbols_in_names_are_read_as_words(siglip):
    with_symbol, in_words, glued = label_vectors(
        ("blue=disc", "blue disc", "bluedisc"), f"hf:{siglip}"
    )
    assert np.allclose(with_symbol, in_words) and not np.allclose(with_symbol, glued)
    assert not np.allclose(*label_vectors(("a+", "a-"), "hashed"))


def test_tag_uses_its_backbones_size_and_refuses_names_that_read_alike(siglip, toy):
    from label2label.inference.torch_model import untrained

    assert untrained(["dog"], str(siglip)).framing.height == 48
    with pytest.raises(UserError, match="cannot tell"):
        label2label.tag(
            toy.paths()[0], ["dog " * 20 + "red", "dog " * 20 + "blue"], backbone=str(siglip)
        )


def test_a_change_is_noticed_where_ctime_is_the_time_of_creation():
    def file(modified):
        status = os.stat_result([0] * 10, {"st_mtime_ns": modified, "st_ctime_ns": 1})
        return SimpleNamespace(stat=lambda: status)

    assert change_stamp(file(5)) != change_stamp(file(6))


@pytest.mark.slow
def test_left_and_right_survive_the_small_model(real_data, tmp_path):
    from PIL import ImageDraw

    rows = []
    for i, path in enumerate(load_dataset("voc2007", pilot=True).paths()[:300]):
        photo = Image.open(path).convert("RGB").resize((224, 168))
        tip, base = (60, 160) if i % 2 else (160, 60)
        ImageDraw.Draw(photo).polygon([(tip, 84), (base, 50), (base, 118)], "yellow", "black")
        photo.save(tmp_path / f"{i}.jpg")
        rows.append({"image": f"{i}.jpg", "left": i % 2, "right": 1 - i % 2})
    run = label2label.train(pd.DataFrame(rows), images=tmp_path, profile="small")
    print(f"\nArrows on 300 photos: {run.metrics['error']:.1f} % error")
    assert run.metrics["error"] < 5

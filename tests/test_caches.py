"""The cache only saves time: damaged, deleted or read-only, it changes no result."""

import shutil
from pathlib import Path

import pytest
from support import same_weights

import label2label
from label2label.training.loop import Trainer


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("LABEL2LABEL_RUNS", str(tmp_path))
    return tmp_path / "cache"


def zero(cache):
    for path in filter(Path.is_file, cache.rglob("*")):
        path.write_bytes(bytes(path.stat().st_size))


@pytest.mark.parametrize("settings", [{"freeze_backbone": True, "flip": False}, {"cache_mb": 0}])
def test_damage_before_or_during_training(settings, sheet, toy, cache, tmp_path, monkeypatch):
    how = {"images": toy.root, "method": "fc", "profile": "smoke"}
    how["settings"] = settings | {"steps": 4, "precision": "fp32"}
    first, step = label2label.train(sheet[:60], **how, out=tmp_path / "a"), Trainer._step
    zero(cache)
    assert same_weights(
        label2label.train(sheet[:60], **how, out=tmp_path / "b").folder, first.folder
    )

    def step_and_delete(trainer, *batch):
        shutil.rmtree(cache, ignore_errors=True)
        return step(trainer, *batch)

    monkeypatch.setattr(Trainer, "_step", step_and_delete)
    assert label2label.train(sheet[:60], **how, out=tmp_path / "c").metrics == first.metrics


def test_tag_with_a_zeroed_or_unwritable_cache(siglip, toy, cache):
    def tag():
        return label2label.tag(toy.paths()[0], "dog", backbone=str(siglip))

    first = tag()
    zero(cache)
    assert tag().equals(first)
    shutil.rmtree(cache), cache.touch()  # even root cannot write below a file
    assert tag().equals(first)

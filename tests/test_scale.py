"""Workers, very many images, and the backbone that runs share on disk."""

import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil
import pytest
from support import command, same_weights, tool

import label2label
from label2label import UserError
from label2label.evaluation.metrics import metrics

TINY = {"backbone": "tiny", "size": 48, "steps": 6, "folds": 2, "precision": "fp32"}


@pytest.fixture
def runs(toy, tmp_path, monkeypatch):
    monkeypatch.setenv("LABEL2LABEL_RUNS", str(tmp_path / "runs"))
    return tmp_path / "runs"


def transfer(sheet, toy, seed=0, settings=None, **more):
    how = {"profile": "transfer", "method": "fc", "settings": TINY | (settings or {})}
    return label2label.train(sheet, images=toy.root, seed=seed, **how, **more)


def test_workers_that_are_killed_and_restarted_write_what_one_process_does(
    toy, tmp_path, monkeypatch, capfd
):
    run = label2label.train("toy", method="fc", profile="smoke").folder
    monkeypatch.setenv("LABEL2LABEL_RUNS", str(tmp_path / "runs"))
    (broken := tmp_path / "broken.jpg").write_text("no picture")
    predict = ["predict", run, toy.root, broken, toy.root, toy.root, "--out"]
    command(*predict, tmp_path / "one.csv", status=2)

    shared = [*predict, tmp_path / "two.csv", "--executor", "workers=2"]
    first = psutil.Popen(
        [Path(sys.executable).parent / "label2label", *shared], stderr=subprocess.DEVNULL
    )
    while not list((tmp_path / "runs").glob("cache/shards/*/2")):
        assert first.poll() is None
        time.sleep(0.01)
    for process in [*first.children(recursive=True), first]:
        os.kill(process.pid, signal.SIGKILL)
    first.wait()
    assert not (tmp_path / "two.csv").exists()
    said = command(*shared, status=2).stderr + capfd.readouterr().err
    assert "of 29 are still to do" in said and "29 of 29" not in said and "broken.jpg" in said
    assert (tmp_path / "two.csv").read_bytes() == (tmp_path / "one.csv").read_bytes()
    assert not list((tmp_path / "runs").glob("cache/shards/*"))


def test_workers_compute_the_features_that_one_process_does(sheet, toy, runs, tmp_path):
    given = sheet.assign(split=["train"] * 180 + ["val"] * 10 + ["test"] * 10)
    one = transfer(given, toy, out=tmp_path / "one")
    shutil.rmtree(runs / "cache")
    two = transfer(given, toy, out=tmp_path / "two", executor={"cluster": "debug", "workers": 2})
    assert list(runs.glob("jobs/*/*log.out")) and same_weights(one.folder, two.folder)


def test_what_workers_cannot_do_is_refused(toy, tmp_path):
    run, workers = label2label.train("toy", method="fc", profile="smoke"), {"workers": 2}
    for model, images, more, cause in [
        (label2label.load(run), toy.root, {}, "not a Model"),
        (run, np.zeros((9, 9, 3), np.uint8), {}, "must be files"),
        (run, toy.root, {"attention": tmp_path}, "no attention"),
    ]:
        with pytest.raises(UserError, match=cause):
            label2label.predict(model, images, executor=workers, **more)


def test_only_the_heads_images_keep_their_features(toy, runs):
    how = {"profile": "transfer", "method": "fc", "settings": TINY | {"head_images": 200}}
    run = label2label.train("toy", **how)
    (folder,) = runs.glob("cache/image-features/*")
    packs = list(folder.glob("summaries/*"))
    assert len(list(folder.glob("??/*"))) == 200 and len(packs) == 1
    scores, truth = run.held_out("out_of_fold")
    assert len(scores) == len(toy.rows("train")) and metrics(scores, truth, "logit")["roc_auc"] > 70
    predicted = label2label.predict(run, toy.paths(toy.rows("test"))).iloc[:, 1:]
    np.testing.assert_allclose(predicted, 1 / (1 + np.exp(-run.scores()["final"])), atol=0.01)
    written = packs[0].stat().st_mtime_ns
    label2label.train("toy", **how | {"settings": how["settings"] | {"steps": 2}})
    assert [path.stat().st_mtime_ns for path in folder.glob("summaries/*")] == [written]


def test_runs_share_their_backbone_and_a_copy_is_whole(sheet, toy, runs, tmp_path):
    first, second = (transfer(sheet, toy, settings={"steps": steps}) for steps in (2, 3))
    files = [run.folder / "backbone.safetensors" for run in (first, second)]
    assert files[0].samefile(files[1])
    expected = label2label.predict(first, toy.paths(slice(3)))
    shutil.copytree(first.folder, copy := tmp_path / "copy")

    files[1].write_bytes(files[1].read_bytes()[:-8] + b"damaged!")
    with pytest.raises(UserError, match="damaged.*Repeat its training command"):
        label2label.load(first)
    assert label2label.predict(
        transfer(sheet, toy, settings={"steps": 2}), toy.paths(slice(3))
    ).equals(expected)
    shutil.move(runs / "cache", tmp_path / "elsewhere")
    shutil.rmtree(first.folder)
    assert label2label.predict(copy, toy.paths(slice(3))).equals(expected)


def test_starting_workers_leaves_the_callers_log_open(tmp_path):
    program = f"""
import logging, time
from label2label.jobs import run_workers
logging.basicConfig(filename={str(tmp_path / "log.txt")!r}, filemode="w")
run_workers(time.tzset, {{"cluster": "debug"}}, 1)
logging.warning("still open")
"""
    tool("python", "-c", program)
    assert "still open" in (tmp_path / "log.txt").read_text()

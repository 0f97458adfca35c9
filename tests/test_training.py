"""Runs: resuming, sharing, and training beyond one process."""

import json
import socket
from dataclasses import replace

import numpy as np
import pytest
import torch
from support import ROOT, same_weights, tool

import label2label
from label2label.data.registry import load_dataset
from label2label.experiments.rows import Row
from label2label.experiments.study import Study
from label2label.experiments.sweep import sweep
from label2label.fitting import runner as train
from label2label.runs.run import Run
from label2label.runs.spec import specify
from label2label.training.loop import Trainer
from label2label.training.scoring import measure


def test_twenty_killed_runs_resume_to_the_same_weights(tmp_path):
    kills = json.loads(tool("python", ROOT / "tests" / "programs" / "kill.py", tmp_path).stdout)
    assert len(kills) == 20 and sum(kill["had_checkpoint"] for kill in kills) >= 5
    assert all(same_weights(tmp_path / "whole", tmp_path / str(i)) for i in range(20))
    starts = [Run(tmp_path / str(i)).record["history"]["provenance"] for i in range(20)]
    assert sum(start[-1]["first_step"] > 0 for start in starts) >= 5


def test_a_finished_run_is_not_trained_again(monkeypatch):
    run = label2label.train("toy", method="aqn", profile="smoke")
    times = {path: path.stat().st_mtime_ns for path in run.folder.iterdir()}
    monkeypatch.setattr(train, "_train", None)
    assert label2label.train("toy", method="aqn", profile="smoke") == run
    assert {path: path.stat().st_mtime_ns for path in run.folder.iterdir()} == times


def test_refit_trains_on_the_validation_images_and_reports_nothing_about_them(toy, tmp_path):
    settings = {"epochs": 1, "keep": "average"}
    merged = replace(toy, split=np.where(toy.split == "val", "train", toy.split))
    spare = np.arange(len(toy.split)) == toy.rows("test")[0]
    merged = replace(merged, split=np.where(spare, "val", merged.split))
    train.get_run(specify("toy", "aqn", "smoke", 0, settings), merged, tmp_path / "by hand")
    settings["refit"] = True
    run = train.get_run(specify("toy", "aqn", "smoke", 0, settings), toy, tmp_path / "refit")
    assert same_weights(tmp_path / "by hand", tmp_path / "refit")
    assert not run.record["validation"] and ",val" not in (run.folder / "split.csv").read_text()
    with pytest.raises(label2label.UserError, match="refit=false"):
        specify("toy", "aqn", "smoke", 0, settings | {"keep": "best"})
    assert specify("lfwa", profile="best").recipe.refit
    assert not specify("lfwa", profile="best", settings={"score_test": False}).recipe.refit


def test_two_processes_score_each_image_once_and_one_writes(tmp_path):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    tool(
        "accelerate", "launch", "--multi_gpu", "--num_processes", 2,
        "--main_process_ip", "127.0.0.1", "--main_process_port", port,
        ROOT / "tests" / "programs" / "two_processes.py", tmp_path, CUDA_VISIBLE_DEVICES="",
    )  # fmt: skip
    first, second = (json.loads((tmp_path / f"{rank}.json").read_text()) for rank in (0, 1))
    assert first["backend"] == "gloo" and first["weights"] == second["weights"]
    assert (first["scored"], second["scored"]) == (120, 119)
    assert "record.json" in first["wrote"] and second["wrote"] == []
    scores = Run(tmp_path / "run").scores()["final"]
    np.testing.assert_allclose(scores, first["one_by_one"], atol=1e-4)


def test_a_sweep_through_submitit_trains_each_run_once(toy, tmp_path, monkeypatch):
    monkeypatch.setenv("LABEL2LABEL_RUNS", str(tmp_path))
    monkeypatch.setattr(train, "_train", None)  # so the workers, not this process, must train
    runs = sweep([specify("toy", "fc", "smoke", seed) for seed in range(4)], toy, {"workers": 2})
    assert len(list(tmp_path.glob("jobs/*/*_result.pkl"))) == 2
    assert [len(run.record["history"]["provenance"]) for run in runs] == [1] * 4


def test_averaging_growing_and_mirroring_survive_a_resume(toy, tmp_path, monkeypatch):
    settings = {"keep": "average", "grow_from": 0.5, "mirror": True, "layer_decay": 0.9}
    spec = specify("toy", "label2label", "smoke", 0, settings | {"steps": 9, "checks": 9})
    step, widths, queries = Trainer._step, [], []

    def watched(trainer, model, images, targets):
        with model.register_forward_pre_hook(lambda _, inputs: widths.append(inputs[0].shape[-1])):
            loss = step(trainer, model, images, targets)
        queries.append(trainer.network.head.queries.detach().clone())
        return loss

    monkeypatch.setattr(Trainer, "_step", watched)
    whole = train.get_run(spec, toy, tmp_path / "whole")
    network = whole.load_network()[0]
    assert widths == sorted(widths) and (widths[0], widths[-1]) == (24, 48)
    torch.testing.assert_close(network.head.queries, torch.stack(queries[6:]).mean(0).cpu())
    assert network.mirror

    def interrupted(trainer, *arguments):
        if trainer.history.step == 8 and len(trainer.history.provenance) == 1:
            raise KeyboardInterrupt
        return step(trainer, *arguments)

    monkeypatch.setattr(Trainer, "_step", interrupted)
    with pytest.raises(KeyboardInterrupt):
        train.get_run(spec, toy, tmp_path / "resumed")
    resumed = train.get_run(spec, toy, tmp_path / "resumed")
    assert resumed.record["history"]["provenance"][-1]["first_step"] == 8
    assert same_weights(whole.folder, resumed.folder)


def test_a_search_leaves_the_test_split_unscored(tmp_path, monkeypatch):
    monkeypatch.setenv("LABEL2LABEL_RUNS", str(tmp_path / "runs"))
    label2label.report(
        "10", profile="smoke", method="fc", trials={"Short": {"steps": 2}}, out=tmp_path
    )
    records = [json.loads(path.read_text()) for path in tmp_path.glob("records/toy/*.json")]
    assert [record["test"] for record in records] == [None, None]
    study = Study("toy", "smoke", out=tmp_path)
    rows = [Row("fc", score_test=False), Row("fc", score_test=False, steps=2)]
    assert not study.missing(rows) and not list(tmp_path.glob("runs/*/*/scores.*"))
    assert study.missing([Row("fc")])  # the same run, but a table would need it scored


def test_a_vision_transformer_trains():
    settings = {"backbone": "test_vit", "pretrained": False, "lr": 1e-3, "steps": 40}
    run = label2label.train("toy", profile="smoke", settings=settings)
    losses = [loss for _, loss, _ in run.record["history"]["losses"]]
    assert np.mean(losses[-5:]) < 0.95 * np.mean(losses[:5])


@pytest.mark.slow
@pytest.mark.parametrize("dataset", ["lfwa", "clothing", "pa100k"])
@pytest.mark.parametrize(
    "method", ["fc", "aqn", "label2label", "reconstruction", "ctran", "query2label"]
)
def test_the_paper_profile_takes_steps(dataset, method, real_data, tmp_path):
    table = load_dataset(dataset, pilot=True)
    few = table.take(np.concatenate([table.rows(part)[:2] for part in ("train", "val")]))
    settings = {"steps": 2, "batch_size": 2, "score_test": False, "keep": "last"}
    run = train.get_run(specify(dataset, method, "paper", 0, settings), few, tmp_path)
    (_, before, _), (_, after, _) = run.record["history"]["losses"]
    assert np.isfinite([before, after]).all() and before != after
    (tmp_path / "weights.safetensors").unlink()


@pytest.mark.slow
@pytest.mark.parametrize("dataset", ["lfwa", "pa100k"])
def test_the_paper_profile_lowers_its_loss(dataset, real_data, tmp_path):
    table = load_dataset(dataset, pilot=True)
    rows = table.rows("train")
    few = table.take(np.concatenate([rows[:: len(rows) // 128], table.rows("val")[:2]]))
    settings = {"steps": 8, "checks": 1, "score_test": False, "keep": "last"}
    run = train.get_run(specify(dataset, "label2label", "paper", 0, settings), few, tmp_path)
    losses = [loss for _, loss, _ in run.record["history"]["losses"]]
    print(f"\nLosses: {losses}")
    assert np.mean(losses[-3:]) < np.mean(losses[:3])


@pytest.mark.slow
def test_bf16_prediction_barely_moves_the_lfwa_error(real_data):
    network, spec, _ = label2label.train("lfwa", profile="cpu", seed=1).load_network()
    table = load_dataset("lfwa")
    full, half = (measure(network, spec, table, "test", t) for t in (torch.float32, torch.bfloat16))
    print(f"\nLFWA test error in fp32 and in bf16: {full['error']}, {half['error']}")
    assert full != half and abs(full["error"] - half["error"]) <= 0.05


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU in CUDA_VISIBLE_DEVICES")
def test_cuda_agrees_with_the_cpu(toy):
    from label2label.training.scoring import images_for, score

    run = label2label.train("toy", settings={"precision": "fp32"})
    network, spec, _ = run.load_network()
    on_cpu = score(network, images_for(spec, toy, "test"), torch.float32, 32)
    np.testing.assert_allclose(on_cpu["aqn"], run.scores()["aqn"], atol=2e-2)

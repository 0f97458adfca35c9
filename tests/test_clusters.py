"""GPUs, several processes and clusters, as far as they can be checked without any."""

import importlib.util
import json
import os
import pickle
import socket
import subprocess
import sys
from types import SimpleNamespace

import pytest
import submitit
import torch
import trees
from support import ROOT, tool, without
from torch._subclasses import FakeTensor, FakeTensorMode

import label2label
from label2label import UserError
from label2label.data.batches import Augmentation, TrainingBatches
from label2label.data.image_cache import ImageCache
from label2label.data.images import Framing
from label2label.data.registry import load_dataset
from label2label.experiments import complexity as estimate
from label2label.experiments import sweep
from label2label.experiments.rows import Row
from label2label.experiments.study import Study
from label2label.fitting.runner import get_run
from label2label.jobs import _submit
from label2label.models.backbones import Backbone, BackboneOptions
from label2label.models.interface import LabelSpace
from label2label.reporting.report import Report
from label2label.runs.record import History
from label2label.runs.run import Run
from label2label.runs.spec import specify
from label2label.runs.storage import load_tensors
from label2label.training import hardware, loop
from label2label.training.feature_cache import Features
from label2label.training.loader import loader_workers
from label2label.training.loop import Stepper

CUDA = torch.device("cuda")


def test_two_processes_train_the_model_that_one_does(tmp_path):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    tool(
        "accelerate", "launch", "--multi_gpu", "--num_processes", 2, "--mixed_precision", "bf16",
        "--main_process_ip", "127.0.0.1", "--main_process_port", port,
        program := ROOT / "tests" / "programs" / "same_model.py", tmp_path, CUDA_VISIBLE_DEVICES="",
    )  # fmt: skip
    spec = importlib.util.spec_from_file_location("same_model", program)
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    module.train_all(tmp_path / "one")
    for method in module.RUNS:  # in fp32, although the launcher asked for bf16
        two, one = Run(tmp_path / method), Run(tmp_path / "one" / method)
        torch.testing.assert_close(two.weights()[0], one.weights()[0], atol=1e-4, rtol=0)
        (start,) = two.record["history"]["provenance"]
        assert (start["processes"], start["batch_norm"], start["precision"]) == (
            2,
            "all-reduce",
            "fp32",
        )
    assert json.loads((tmp_path / "timeout.json").read_text()) >= 7


@pytest.fixture
def jobs(tmp_path, monkeypatch):
    monkeypatch.setenv("LABEL2LABEL_RUNS", str(tmp_path / "runs"))
    return [specify("toy", "fc", "smoke", seed) for seed in range(3)]


@pytest.mark.parametrize("executor", [{}, {"gpus_per_node": 1}])
def test_local_workers_get_the_visible_gpus_in_turn(executor, jobs, toy, monkeypatch):
    started, submit = [], submitit.AutoExecutor.submit

    def submit_a_question(pool, job):
        started.append(submit(pool, os.getenv, "CUDA_VISIBLE_DEVICES"))
        return started[-1]

    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "5,GPU-abc")
    monkeypatch.setattr(submitit.AutoExecutor, "submit", submit_a_question)
    assert _submit(None, 3, dict(executor)) == ["5", "GPU-abc", "5"]


def test_a_local_gpu_job_knows_its_id_where_sh_is_bash(jobs, monkeypatch):
    class WithBash(subprocess.Popen):
        def __init__(self, command, shell=False, **more):
            super().__init__(["bash", "-c", command] if shell else command, **more)

    started, submit = [], submitit.AutoExecutor.submit

    def submit_a_question(pool, job):
        started.append(submit(pool, os.getenv, "SUBMITIT_LOCAL_JOB_ID"))
        return started[-1]

    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0")
    monkeypatch.setattr(subprocess, "Popen", WithBash)
    monkeypatch.setattr(submitit.AutoExecutor, "submit", submit_a_question)
    assert _submit(None, 1, {}) == [started[0].job_id]


@pytest.fixture
def slurm(tmp_path, monkeypatch):
    """A mock `sbatch`, which keeps the scripts that it gets and answers as `reply` says."""
    (folder := tmp_path / "bin").mkdir()
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")

    def install(reply):
        sbatch = f'cat "$1" >> {folder}/scripts; echo >> {folder}/count; {reply}'
        cancel = f'echo "$@" >> {folder}/cancelled'
        for name, text in {"sbatch": sbatch, "scancel": cancel, "srun": "", "sacct": ""}.items():
            (folder / name).write_text(f"#!/bin/sh\n{text}\n")
            (folder / name).chmod(0o755)
        return folder

    return install


def test_a_refused_job_is_a_plain_error(slurm, jobs, toy):
    slurm("echo 'sbatch: error: invalid partition' >&2; exit 1")
    with pytest.raises(UserError, match="(?s)refused.*invalid partition"):
        sweep.sweep(jobs, toy, {"cluster": "slurm"})


def test_slurm_jobs_ask_for_what_they_need_and_outlive_each_other(
    slurm, jobs, toy, tmp_path, monkeypatch
):
    folder, waited = slurm(f"echo Submitted batch job $(wc -l < {tmp_path}/bin/count)"), []

    def result(job):
        waited.append(job)
        if len(waited) == 1:
            raise submitit.core.utils.UncompletedJobError("the node failed")

    monkeypatch.setattr(submitit.SlurmJob, "result", result)
    executor = {"cluster": "slurm", "workers": 2, "gpus_per_node": 1}
    with pytest.raises(UserError, match="(?s)Job 1 failed.*the node failed"):
        sweep.sweep(jobs, toy, executor)
    assert len(waited) == 2 and not (folder / "cancelled").exists()
    script = (folder / "scripts").read_text()
    assert all(f"--{flag}" in script for flag in ("cpus-per-task=8", "mem=32G", "gpus-per-node=1"))
    submitted = pickle.loads(stored := waited[0].paths.submitted_pickle.read_bytes())
    assert len(stored) < 20_000 < len(pickle.dumps(toy))
    assert submitted._checkpoint_function().function == submitted.function  # a timeout requeues it
    assert Study("lfwa", executor=executor).profile == "paper"


def test_the_loader_counts_the_jobs_cores(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(128))
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "6")
    assert loader_workers(specify("toy"), SimpleNamespace(device=CUDA, num_processes=2)) == 3


def test_each_gpu_gets_the_precision_that_it_is_fast_in(monkeypatch):
    for bf16, capability, expected in (
        (1, 8, torch.bfloat16),
        (0, 7, torch.float16),
        (0, 6, torch.float32),
    ):
        monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda b=bf16, **_: b)
        monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _, c=capability: (c, 5))
        assert hardware.choose_dtype("auto", CUDA) == expected
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    assert hardware.default_device().type == "mps"


def test_tf32_and_cudnns_search_are_on(monkeypatch):
    monkeypatch.setattr(
        torch,
        "backends",
        SimpleNamespace(
            cudnn=(cudnn := SimpleNamespace()),
            cuda=SimpleNamespace(matmul=(matmul := SimpleNamespace())),
        ),
    )
    for precision, allowed in ("auto", True), ("fp32", False):
        hardware.tune(CUDA, precision)
        assert cudnn.benchmark and cudnn.allow_tf32 == matmul.allow_tf32 == allowed


def test_fp16_scales_its_loss(toy):
    settings = {"precision": "fp16", "steps": 2, "batch_size": 4, "score_test": False}
    history = get_run(specify("toy", "fc", "smoke", 0, settings), toy.take(slice(40))).record[
        "history"
    ]
    assert history["scaler"]["scale"] > 1000 and history["provenance"][0]["precision"] == "fp16"


def test_a_step_never_waits_for_the_device(monkeypatch):
    """A fake tensor has no values, so reading one raises an error."""
    monkeypatch.setattr(FakeTensor, "is_cpu", False, raising=False)  # as on a GPU
    spec = specify("toy", settings={"clip_norm": 1.0})
    accelerator = SimpleNamespace(device=torch.device("cpu"), process_index=0, num_processes=1)
    network = spec.build(LabelSpace(("a", "b")))
    optimizer = torch.optim.SGD([{"params": network.parameters(), "peak_lr": 0.1}])
    stepper = Stepper(spec, optimizer, History(), 5, torch.float32, accelerator)
    with FakeTensorMode(allow_non_fake_inputs=True):
        stepper.step(network, torch.rand(4, 3, 48, 48), torch.eye(4, 2))
        with pytest.raises(RuntimeError):
            float(stepper.unread[0])


def test_a_large_checkpoint_is_not_written_every_epoch(toy, tmp_path, monkeypatch):
    saves, spec = [], specify("toy", "fc", "smoke", 0, {"checks": 4})
    monkeypatch.setattr(loop, "save_checkpoint", lambda *_: saves.append(1))
    get_run(spec, toy, tmp_path / "small")
    monkeypatch.setattr(loop, "_SMALL_BYTES", 0)
    get_run(spec, toy, tmp_path / "large")
    assert len(saves) == 4


def test_the_estimate_ignores_cold_calls(monkeypatch):
    clock, calls = [0.0], iter([60, 9, 1, 1, 1])
    monkeypatch.setattr("time.perf_counter", lambda: clock[0])
    assert estimate._warm(lambda: clock.append(clock.pop() + next(calls))) == 1


def test_spawned_workers_get_no_copy_of_a_cache(toy):
    framing = Framing(48, 48)
    frames, backbone = (
        ImageCache(toy, "train", framing, 100),
        Backbone(BackboneOptions(backbone="tiny"), (48, 48)),
    )
    for source in Features(backbone, toy.paths(slice(200)), framing, torch.float32), frames:
        assert len(pickle.dumps(source)) < len(source) * source[0].nbytes / 50
    batches = TrainingBatches(frames, toy.truth("train"), 4, Augmentation(), seed=0)
    loader = torch.utils.data.DataLoader(
        batches, None, sampler=[3], num_workers=1, multiprocessing_context="spawn"
    )
    assert next(iter(loader))[0].equal(batches[3][0])


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_loaded_weights_are_not_mapped():
    path = label2label.train("toy", profile="smoke").folder / "weights.safetensors"
    weights, _ = load_tensors(path)
    with open("/proc/self/maps") as maps:  # noqa: PTH123
        assert weights and str(path) not in maps.read()


def test_text_parameters_mean_what_they_say():
    given = {"profile": "smoke", "seeds": "2", "settings": '{"steps": 3}', "pilot": "false"}
    study = Report("02_train", given | {"from_records": "false"}).begin()
    assert (study.seeds, study.request.pilot, study.from_records) == (2, False, False)
    assert study.spec(Row("fc")).recipe.steps == 3


def test_open_images_as_it_is_downloaded(tmp_path, monkeypatch):
    monkeypatch.setenv("LABEL2LABEL_DATA", str(tmp_path))
    trees.openimages(root := tmp_path / "openimages")
    before = load_dataset("openimages")
    for part in "train", "validation", "test":
        (root / part / "annotations-human.csv").rename(
            root / f"{part}-annotations-human-imagelabels.csv"
        )
    (root / "test" / "annotations-human-bbox.csv").rename(root / "test-annotations-bbox.csv")
    (root / "unseen_labels.pkl").write_bytes(
        pickle.dumps((root / "unseen_labels.txt").read_text().split(), 2)
    )
    (root / "unseen_labels.txt").unlink()
    after = load_dataset("openimages")
    assert (after.digest, after.box_digest) == (before.digest, before.box_digest)

    class Code:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    (root / "unseen_labels.pkl").write_bytes(pickle.dumps([Code()]))
    with pytest.raises(UserError, match="could run code"):
        load_dataset("openimages")
    assert not (tmp_path / "ran").exists()


@pytest.mark.skipif(torch.cuda.is_available(), reason="checks the machine without a GPU")
def test_the_gpu_check_needs_few_packages_and_fails_without_a_gpu(tmp_path):
    absent = "pandas matplotlib seaborn transformers pyarrow pillow_heif papermill typer"
    absent += " chardet clevercsv cv2 usearch"
    program = without(*absent.split(), "nbformat", "IPython", "submitit", "onnx", "pymatreader")
    program += "from pathlib import Path; from label2label.experiments import gpu_check\n"
    program += "gpu_check.check(Path(sys.argv[1]), 'smoke'); gpu_check.main()"
    done = tool("python", "-c", program, tmp_path, status=1)
    assert "Those passed" in done.stderr and done.stderr.endswith("nothing was checked.\n")
    from label2label.experiments.complexity import cost_measurements
    from label2label.experiments.records import measurement_path

    for kind, subject, *_ in cost_measurements("lfwa", "smoke"):  # what report 09 asks for
        assert json.loads(
            (tmp_path / "records" / "lfwa" / measurement_path(kind, subject)).read_text()
        )["provenance"]


def test_the_gpu_check_trains_the_default_profile(toy, siglip):
    from label2label.experiments.gpu_check import check_default

    check_default(toy.take(slice(200)), {"backbone": f"hf:{siglip}", "size": 48, "int8": True})

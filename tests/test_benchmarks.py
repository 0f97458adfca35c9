"""Time and memory at scale. These need an idle machine."""

import os
import shutil
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import torch
from PIL import Image
from pyarrow import csv
from support import tool

import label2label
from label2label.data.datasets.toy import read_toy
from label2label.data.registry import load_dataset
from label2label.experiments.timing import peak_bytes, take_turns
from label2label.models.heads import lesa
from label2label.models.interface import LabelSpace
from label2label.models.registry import make_head
from label2label.models.running import apply

pytestmark = pytest.mark.slow
_MEASURE = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)"""


def cost(name, *arguments):
    """The seconds and the peak MiB of a program. A small parent keeps our own size out of it."""
    command = [sys.executable, "-c", _MEASURE, Path(sys.executable).parent / name, *arguments]
    start = time.perf_counter()
    peak = subprocess.check_output(list(map(str, command)))
    return time.perf_counter() - start, float(peak)


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    """Folders of 2,000 and of 20,000 synthetic images, each with a label file."""
    toy, made = read_toy(), []
    for count in 2_000, 20_000:
        made.append(folder := tmp_path_factory.mktemp("images"))
        names, rows = [f"{i}.bmp" for i in range(count)], np.arange(count) % 1200
        for name, path in zip(names, toy.paths(rows), strict=True):
            os.link(path, folder / name)
        pd.DataFrame(toy.values[rows], names, toy.labels).to_csv(folder / "labels.csv")
    return made


def test_ten_times_the_images_in_capped_memory(folders):
    settings = ["--profile=smoke", "--set=epochs=1", "--set=cache_mb=1", "--set=size=96"]
    few, many = (cost("label2label", "train", f / "labels.csv", *settings) for f in folders)
    print(f"\nTraining on 2,000 and 20,000 images (s, MiB): {few}, {many}")
    assert many[0] <= 11 * few[0] and many[1] <= 1.2 * few[1]


def test_prediction_is_streamed(folders):
    run = label2label.train("toy", profile="smoke").folder
    few, many = (cost("label2label", "predict", run, folder) for folder in folders)
    print(f"\nPredicting 2,000 and 20,000 images (s, MiB): {few}, {many}")
    assert many[1] <= 1.2 * few[1]


def test_help_is_quick():
    seconds = np.median([cost("label2label", "--help")[0] for _ in range(5)])
    print(f"\n--help: {seconds:.2f} s")
    assert seconds < 1


def test_ten_million_label_rows(tmp_path):
    rng, classes = np.random.default_rng(0), [f"/m/{j:05x}" for j in range(7186)]
    with (tmp_path / "labels.csv").open("w") as file:
        file.write("ImageID,Source,LabelName,Confidence\n")
        for image, labels in enumerate(rng.integers(7186, size=(1_000_000, 10))):
            file.writelines(
                f"{image:016x},verification,{classes[j]},{j % 2}\n" for j in labels.tolist()
            )
    program = (
        "import sys; from label2label.data.datasets.openimages import read_image_labels as read\n"
        "assert read(sys.argv[1], [f'/m/{j:05x}' for j in range(7186)])[1].stored.nnz > 9.9e6"
    )
    seconds, mebibytes = cost("python", "-c", program, tmp_path / "labels.csv")
    print(f"\n10 million rows: {seconds:.1f} s, {mebibytes:.0f} MiB")
    assert seconds < 60 and mebibytes < 2048


class AllPairs(torch.autograd.Function):
    """The ranking loss over all C x C pairs, an image at a time so that it fits in memory."""

    @staticmethod
    def forward(context, scores, targets):
        losses, gradients = [], []
        for s, y in zip(scores, targets, strict=True):
            with torch.enable_grad():
                s = s.detach().requires_grad_()
                hinges = (1 + s[None] - s[:, None]).relu() * (y[:, None] * (1 - y[None]))
                losses.append(hinges.sum() / hinges.count_nonzero().clamp(min=1) / len(scores))
                gradients += torch.autograd.grad(losses[-1], s)
        context.gradient = torch.stack(gradients)
        return sum(losses).detach()

    @staticmethod
    def backward(context, outer):
        return outer * context.gradient, None


def test_a_step_at_the_size_of_open_images(monkeypatch):
    torch.manual_seed(0)
    head = make_head("lesa", LabelSpace(("",) * 7186, vectors=torch.randn(7186, 300)), 512)
    features, targets = torch.rand(32, 512, 14, 14), (torch.rand(32, 7186) < 0.001).float()
    losses, cpu = {}, torch.device("cpu")

    def step(ranking_loss):
        monkeypatch.setattr(lesa, "ranking_loss", ranking_loss)
        losses[ranking_loss] = head.loss(features, targets)
        losses[ranking_loss].backward()

    ours = lesa.ranking_loss
    peak = peak_bytes(lambda: step(ours), cpu) / 2**20
    tasks = {"sorted": lambda: step(ours), "pairs": lambda: step(AllPairs.apply)}
    seconds = {name: times[0] for name, times in take_turns(tasks, cpu, 1, warm_up=0).items()}
    print(f"\nA step at 7,186 labels: {peak:.0f} MiB; seconds: {seconds}")
    torch.testing.assert_close(*losses.values(), atol=1e-4, rtol=1e-4)
    assert peak < 1024 and seconds["pairs"] > 10 * seconds["sorted"]


def test_evaluating_twenty_million_cells(tmp_path):
    rng, names = np.random.default_rng(0), [f"{i}.jpg" for i in range(200_000)]
    for file, cells in (
        ("labels", rng.integers(2, size=(200_000, 100))),
        ("scores", rng.random((200_000, 100)).round(8)),
    ):
        table = pd.DataFrame(cells).add_prefix("label ").assign(image=names)
        csv.write_csv(pa.Table.from_pandas(table), tmp_path / f"{file}.csv")
    files = ["--scores", tmp_path / "scores.csv", "--labels", tmp_path / "labels.csv"]
    seconds, mebibytes = cost("label2label", "evaluate", *files)
    print(f"\nevaluate on 200,000 x 100: {seconds:.1f} s, {mebibytes:.0f} MiB")
    assert seconds <= 20 and mebibytes <= 1536


def test_a_tag_file_with_twenty_thousand_tags(tmp_path):
    rows = enumerate(np.random.default_rng(0).integers(20_000, size=(200_000, 8)).tolist())
    lines = (f"{i}.jpg," + " ".join(f"t{j}" for j in tags) for i, tags in rows)
    (tmp_path / "tags.csv").write_text("\n".join(["image,tags", *lines]))
    program = (
        "import sys; from label2label.data.labels.reading import read_labels\n"
        "assert read_labels(sys.argv[1]).values.shape == (200_000, 20_000)"
    )
    seconds, mebibytes = cost("python", "-c", program, tmp_path / "tags.csv")
    print(f"\n200,000 images with 20,000 tags: {seconds:.1f} s, {mebibytes:.0f} MiB")
    assert mebibytes < 1024


def test_twelve_megapixels(tmp_path):
    rng = np.random.default_rng(0)
    smooth = Image.fromarray(rng.integers(236, size=(150, 200, 3), dtype=np.uint8)).resize(
        (4000, 3000)
    )
    Image.fromarray(smooth + rng.integers(6, size=(3000, 4000, 1), dtype=np.uint8)).save(
        path := tmp_path / "a.jpg", quality=90
    )
    # In a new process: once training has told the allocator to keep its blocks, the gap halves.
    program = (
        "import sys, timeit, numpy; from label2label.data.images import Framing, Path\n"
        "for framing in Framing(128, 128), Framing(128, 128, draft=True):\n"
        "    print(numpy.median(timeit.repeat(lambda: framing.read(Path(sys.argv[1])), number=1)))"
    )
    whole, draft = map(float, tool("python", "-c", program, path).stdout.split())
    size = f"{path.stat().st_size / 1e6:.1f} MB"
    print(f"\nA {size} JPEG of 12 MP: {1000 * whole:.0f} ms, as a draft {1000 * draft:.0f} ms")
    assert whole >= 4 * draft


def test_a_loaded_model_adds_little_to_its_network():
    settings = {"backbone": "resnet18", "stage": -2, "size": 128, "steps": 1, "score_test": False}
    settings["pretrained"] = False
    model = label2label.load(label2label.train("toy", profile="smoke", settings=settings))
    path, pixels = read_toy().paths()[0], torch.zeros(1, 3, 128, 128, dtype=torch.uint8)
    tasks = {
        "network": partial(apply, model.fast_copy, pixels, model.dtype),
        "predict": partial(model.predict, path),
    }
    network, whole = (
        1000 * np.median(t) for t in take_turns(tasks, torch.device("cpu"), 50).values()
    )
    print(f"\nOne small image: the network {network:.1f} ms, predict {whole:.1f} ms")
    assert whole - network < 5


def test_transfer_takes_little_memory_and_disk_for_more_images(siglip, tmp_path, monkeypatch):
    """Beyond the heads' 2,000 images. Every picture is different, so none shares a cache entry."""
    settings = ["--profile=transfer", f"--set=backbone=hf:{siglip}", "--set=size=32"]
    settings += ["--set=steps=20", "--set=head_images=2000", "--method=fc"]
    rng, names, found = np.random.default_rng(0), [], []
    for count in 20_000, 200_000:
        for i in range(len(names), count):
            names.append(f"{i}.bmp")
            Image.frombytes("RGB", (4, 4), rng.bytes(48)).save(tmp_path / names[-1])
        table = pd.DataFrame(rng.integers(2, size=(count, 12)), names).add_prefix("label ")
        table.to_csv(tmp_path / "labels.csv")
        monkeypatch.setenv("LABEL2LABEL_RUNS", str(runs := tmp_path / f"runs-{count}"))
        spent = cost("label2label", "train", tmp_path / "labels.csv", *settings)
        found.append((*spent, sum(512 * path.stat().st_blocks for path in runs.rglob("*"))))
    print(f"\ntransfer with a tiny SigLIP, on 20,000 and 200,000 images (s, MiB, bytes): {found}")
    few, many = found
    assert many[2] - few[2] <= 4000 * 180_000 and many[1] <= 1.2 * few[1]


def test_the_default_trains_quicker_than_the_stock_pipeline(real_data, tmp_path, monkeypatch):
    """On 1,000 photos of VOC 2007, with an empty cache and every core."""
    voc = load_dataset("voc2007")
    rows = voc.rows("train")[:1000]
    pd.DataFrame(voc.values[rows].clip(0), voc.paths(rows), voc.labels).to_csv(
        labels := tmp_path / "labels.csv"
    )
    monkeypatch.delenv("OMP_NUM_THREADS")
    print(found := label2label.bench(labels=labels))
    assert found["train_speedup"] >= 2.5 and found["run_megabytes"] <= 120


def test_a_folder_of_tag_files_is_read_in_linear_time(tmp_path):
    rng, costs = np.random.default_rng(0), []
    for count in 10_000, 100_000:
        (folder := tmp_path / str(count)).mkdir()
        for i in range(count):
            Image.new("RGB", (2, 2), tuple(i.to_bytes(3))).save(folder / f"{i}.png")
            tags = (f"tag {j}" for j in rng.integers(2000, size=10))
            (folder / f"{i}.txt").write_text(", ".join(tags))
        program = "import sys; from label2label.data.registry import load_dataset as load; "
        program += f"assert load(sys.argv[1]).values.shape == ({count}, 2000)"
        costs.append(cost("python", "-c", program, folder))
    print(f"\nReading 10,000 and 100,000 images with a tag file each (s, MiB): {costs}")
    assert costs[1][0] < 11 * costs[0][0] and costs[1][1] < 2048


def test_the_probe_learns_from_every_image_in_the_same_memory(tmp_path):
    program, found = Path(__file__).parent / "programs" / "synthetic_probe.py", []
    for count in 20_000, 200_000:
        spent = cost("python", program, count, tmp_path / "mAP")
        found.append((*spent, float((tmp_path / "mAP").read_text())))
    print(f"\nThe probe on 20,000 and 200,000 synthetic summaries (s, MiB, mAP): {found}")
    few, many = found
    assert many[0] <= 11 * few[0] and many[1] <= 1.2 * few[1] and many[2] > few[2] + 1


def seconds_to_open(page):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        start = time.perf_counter()
        tab.goto(page.as_uri())
        tab.wait_for_selector(".cards figure", state="attached")
        return time.perf_counter() - start


def test_the_default_with_many_labels(real_data, tmp_path):
    """On 600 photos of Corel-5k with random labels. Their features are cached beforehand."""
    paths, rng = load_dataset("corel5k").paths(slice(0, 4200, 7)), np.random.default_rng(0)
    seconds = {}
    for count in 2, 20, 200, 2000:
        table = pd.DataFrame((rng.random((600, count)) < 0.05).astype(int), paths)
        table.add_prefix(f"one of {count}, number ").to_csv(labels := tmp_path / "labels.csv")
        seconds[count] = cost("label2label", "train", labels, "--out", tmp_path / str(count))[0]
    print(f"\nSeconds to train the default, by its number of labels: {seconds}")
    assert seconds[2000] <= 10 * seconds[200] and seconds[200] <= 10 * seconds[20]

    page = label2label.review(tmp_path / "2000")
    megabytes, opening = page.stat().st_size / 1e6, seconds_to_open(page)
    print(f"The review of 2,000 labels: {megabytes:.1f} MB, open in {opening:.1f} s")
    assert megabytes < 25 and opening < 2
    label2label.suggest(tmp_path / "2000", load_dataset("corel5k").paths(slice(1, 770, 7)), page)


def test_the_review_of_twenty_thousand_images(tmp_path):
    """Pictures of noise, which compress worse than photos, with a tiny backbone."""
    rng, names = np.random.default_rng(0), [f"{i}.jpg" for i in range(20_000)]
    for name in names:
        noise = Image.frombytes("RGB", (48, 36), rng.bytes(48 * 36 * 3))
        noise.resize((240, 180)).save(tmp_path / name)
    table = pd.DataFrame(rng.integers(2, size=(20_000, 40)), names).add_prefix("label ")
    settings = {"backbone": "tiny", "size": 48, "steps": 5}
    run = label2label.train(table, images=tmp_path, method="aqn", settings=settings)
    page = label2label.review(run)
    megabytes, opening = page.stat().st_size / 1e6, seconds_to_open(page)
    print(f"\nThe review of 20,000 images: {megabytes:.1f} MB, open in {opening:.1f} s")
    assert megabytes < 25 and opening < 2

"""No command costs the user a file, a row, or an honest test split."""

import asyncio
import io
import json
import os
import shutil
import signal
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from support import command, same_weights

import label2label
from label2label import UserError
from label2label.data.bit_depth import common_range
from label2label.data.images import Framing, open_image
from label2label.runs.run import Run

QUICK = {"profile": "smoke", "settings": {"steps": 4}}


@pytest.fixture
def run(sheet, toy, tmp_path):
    trained = label2label.train(sheet, images=toy.root, **QUICK)
    return Run(shutil.copytree(trained.folder, tmp_path / "run"))


def test_out_replaces_only_its_own_kind(run, sheet, toy, tmp_path):
    predict = ["predict", run.folder, toy.paths()[0], "--out"]
    sheet.to_csv(tmp_path / "labels.csv", index=False)
    (tmp_path / "tags.csv").write_text("image,tags\na.jpg,Hat\n")
    photo = Path(shutil.copy(toy.paths()[0], tmp_path))
    for path in (
        tmp_path / "labels.csv",
        tmp_path / "tags.csv",
        photo,
        run.folder / "weights.safetensors",
    ):
        before = path.read_bytes()
        as_csv = ["predict", "--format", "csv", *predict[1:]]
        for start in as_csv, ["predict", "--tags", *as_csv[1:]], ["export", run.folder, "--out"]:
            assert "--overwrite" in command(*start, path, status=2).stderr
        assert path.read_bytes() == before
    for more in [], [], ["--tags"], ["--tags"], []:
        command(*predict, tmp_path / "out.csv", *more)
    command(*as_csv, photo, "--overwrite")
    assert photo.read_text() == (tmp_path / "out.csv").read_text()
    assert "folder" in command(*predict, ".", status=2).stderr

    (tmp_path / "index.html").write_text("my own site")
    assert "--overwrite" in command("report", "01", "--out", tmp_path, status=2).stderr


def test_an_edited_or_foreign_file_needs_overwrite(run, toy, tmp_path, monkeypatch):
    predict = ["predict", run.folder, toy.paths()[0], "--out", path := tmp_path / "out.csv"]
    path.write_text("image,Hat,weight\na.jpg,1,0.5\n")
    assert "--overwrite" in command(*predict, status=2).stderr and "Hat" in path.read_text()
    command(*predict, "--overwrite")
    monkeypatch.setenv("LABEL2LABEL_RUNS", str(tmp_path / "another machine"))
    command(*predict)
    path.write_text(edited := path.read_text().replace(",0.", ",1.", 1))
    assert "--overwrite" in command(*predict, status=2).stderr and path.read_text() == edited


def test_a_repeated_path_keeps_its_rows(run, toy, tmp_path):
    paths = [toy.paths()[i] for i in (0, 1, 0)]
    command("predict", run.folder, *paths, "--out", tmp_path / "out.csv")
    assert pd.read_csv(tmp_path / "out.csv")["image"].tolist() == list(map(str, paths))
    labels = pd.DataFrame({"image": toy.images[:2], "red disc": [0, 1]})
    assert label2label.evaluate(tmp_path / "out.csv", labels)["images"] == 2


@pytest.mark.parametrize(
    "options",
    [
        *[["--threshold", value] for value in ("f2", "50", "nan")],
        *[["--precision", "int4"], ["--runtime", "tflite"], ["--value-range", "9,1"]],
        *[["--known", "Hat=1"], ["--known", "nowhere.csv"], ["--label", " "]],
    ],
    ids=" ".join,
)
def test_a_bad_option_is_refused_before_the_model_is_loaded(options, run, toy, monkeypatch):
    monkeypatch.setattr(Run, "weights", None)
    said = command("predict", run.folder, toy.paths()[0], *options, status=2).stderr
    assert options[1].removesuffix("=1") in said


def test_train_begins_by_saying_what_it_will_do(sheet, toy, capfd):
    settings = {"backbone": "tiny", "size": 32, "steps": 1}
    label2label.train(sheet[:30], images=toy.root, method="fc", settings=settings)
    said = capfd.readouterr().err
    assert "Profile: transfer, the default for your own images" in said
    assert "Backbone: tiny, frozen. Input: 32×32 px" in said


def test_out_writes_through_links_and_devices(run, toy, tmp_path):
    predict = ["predict", run.folder, toy.paths()[0], "--out"]
    (link := tmp_path / "link.csv").symlink_to(tmp_path / "real.csv")
    command(*predict, link)
    assert link.is_symlink() and len(pd.read_csv(tmp_path / "real.csv")) == 1
    os.mkfifo(pipe := tmp_path / "pipe")
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    command(*predict, pipe)
    assert pipe.is_fifo() and os.read(reader, 9999) == link.read_bytes()
    os.close(reader)


def test_no_image_is_skipped_in_silence(run, tmp_path):
    (photos := tmp_path / "photos").mkdir(), (elsewhere := tmp_path / "elsewhere").mkdir()
    (photos / "linked").symlink_to(elsewhere), (photos / "notes.txt").write_text("?")
    (photos / "@eaDir").mkdir(), Image.new("RGB", (8, 8)).save(photos / "@eaDir" / "thumb.jpg")
    names = ["a.avif", "b.HEIC", "c.gif", "linked/d.png", "linked/c.gif"]
    for name in names:
        Image.new("RGB", (64, 64), "teal").save(photos / name)
    done = command("predict", run.folder, photos)
    found = pd.read_csv(io.StringIO(done.stdout))
    assert sorted(found["image"]) == sorted(f"{photos}/{name}" for name in names)
    assert "1 file(s)" in done.stderr and "notes.txt" in done.stderr
    labels = pd.DataFrame({"image": ["photos/c.gif", "photos/linked/c.gif"], "red disc": [0, 1]})
    assert label2label.evaluate(found, labels)["images"] == 2


@pytest.mark.parametrize(
    ("top", "kind"), [(4095, "u2"), (255, "u2"), (1, "f4"), (60_000, "f4"), (10**6, "i4")]
)
def test_deep_images_keep_their_contrast(top, kind, tmp_path):
    Image.fromarray(np.linspace(0, top, 64).reshape(8, 8).astype(kind)).save(tmp_path / "a.tif")
    pixels = Framing(8, 8, value_range=common_range([tmp_path / "a.tif"])).read(tmp_path / "a.tif")
    pixels = pixels[..., 0].ravel().astype(int)
    assert pixels[0] == 0 and pixels[-1] > 225 and (np.diff(pixels[:-1]) > 0).all()


def test_a_mistyped_exif_tag_does_no_harm(tmp_path):
    entries = [(0x0112, 3, 1, b"\6\0\0\0"), (0x011A, 2, 3, b"72\0\0")]  # a resolution, as text
    fields = b"".join(
        t.to_bytes(2, "little") + bytes([k, 0, n, 0, 0, 0]) + v for t, k, n, v in entries
    )
    exif = b"Exif\0\0II*\0\x08\0\0\0\2\0" + fields + bytes(4)
    Image.new("RGB", (16, 8)).save(tmp_path / "a.jpg", exif=exif)
    assert open_image(tmp_path / "a.jpg").size == (8, 16)


def test_only_a_run_that_asked_for_it_decodes_a_draft(tmp_path):
    noise = np.random.default_rng(0).integers(256, size=(600, 800, 3), dtype=np.uint8)
    Image.fromarray(noise).save(path := tmp_path / "a.jpg")
    whole = np.asarray(Image.open(path).resize((32, 32), Image.Resampling.BILINEAR))
    assert (Framing(32, 32).read(path) == whole).all()
    assert 0 < np.abs(Framing(32, 32, draft=True).read(path) - whole.astype(int)).max() < 9


def test_a_failed_start_does_not_block_its_folder(tmp_path):
    train = ["train", "toy", "--profile", "smoke", "--out", tmp_path / "run", "--set"]
    assert "nope" in command(*train, "backbone=nope", status=2).stderr
    command(*train, "size=32x16", "--method", "lesa")
    assert Run(tmp_path / "run").record["spec"]["recipe"]["size"] == [32, 16]


def test_lost_weights_are_refused_and_then_restored(run, sheet, toy, tmp_path):
    intact, path = (
        shutil.copytree(run.folder, tmp_path / "intact"),
        run.folder / "weights.safetensors",
    )
    zeroed = path.read_bytes()[:-50_000] + bytes(50_000)
    for harm in path.unlink, lambda: path.write_bytes(zeroed):
        harm()
        assert "trains it again" in command("predict", run.folder, toy.paths()[0], status=2).stderr
        label2label.train(sheet, images=toy.root, out=run.folder, **QUICK)
        assert same_weights(run.folder, intact)


def test_a_batch_of_one_on_a_grid_of_one():
    settings = {"backbone": "resnet18", "size": 32, "batch_size": 1, "steps": 2, "lr": 1e-4}
    run = label2label.train(
        "toy", profile="smoke", settings=settings | {"score_test": False, "pretrained": False}
    )
    assert run.record["history"]["step"] == 2


def test_an_emptied_cache_is_made_again(sheet, toy, tmp_path, monkeypatch):
    monkeypatch.setenv("LABEL2LABEL_RUNS", str(tmp_path))
    settings = {"steps": 2, "freeze_backbone": True, "flip": False}
    how = {"images": toy.root, "profile": "smoke", "settings": settings}
    first = label2label.train(sheet, **how, out=tmp_path / "a")
    for path in filter(Path.is_file, (tmp_path / "cache").rglob("*")):
        path.write_bytes(b"")
    assert label2label.train(sheet, **how, out=tmp_path / "b").metrics == first.metrics


def test_ctrl_c_in_a_report_is_no_traceback(tmp_path):
    arguments = ["report", "02", "--profile", "smoke", "--set", "steps=9999", "--out", tmp_path]
    program = [Path(sys.executable).parent / "label2label", *arguments]
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a background job ignores it
    with subprocess.Popen(program, stderr=subprocess.PIPE, text=True, preexec_fn=heed) as process:
        line = next(line for line in process.stderr if "Training" in line)
        process.send_signal(signal.SIGINT)
        rest = process.stderr.read()
    assert "of 9,999 steps" in line and "left" in line  # progress reaches a log
    assert not list(tmp_path.glob("toy/smoke/*.html"))
    assert process.returncode in (2, 130) and "Traceback" not in rest, rest


def test_an_abandoned_task_of_a_dead_kernel_is_no_traceback(caplog):
    """Ctrl-C leaves such a task only now and then, so here one is made."""
    from nbclient.exceptions import DeadKernelError

    with pytest.raises(UserError, match="parameter"):
        label2label.report("02", nope=1)
    loop = asyncio.new_event_loop()
    for error in DeadKernelError("Kernel died"), ValueError("news"):
        loop.create_future().set_exception(error)
    loop.close()
    assert [str(record.exc_info[1]) for record in caplog.records] == ["news"]


def test_names_stay_text_in_the_split(sheet, toy, tmp_path):
    shutil.copy(toy.paths()[0], tmp_path / "=1+1.jpg")
    table = sheet[:30].assign(image=["=1+1.jpg", *map(str, toy.paths(slice(1, 30)))])
    run = label2label.train(table, images=tmp_path, **QUICK)
    assert "\n'=1+1.jpg," in (run.folder / "split.csv").read_text()
    assert run.split()[0][0] == "=1+1.jpg"


def test_the_split_belongs_to_the_run(run, sheet, toy, tmp_path, monkeypatch):
    scores = label2label.predict(run, toy.paths(slice(200)))
    moved = sheet.assign(image="photos/" + sheet["image"])
    scores["image"] = moved["image"]
    scores.to_csv(tmp_path / "scores.csv", index=False), moved.to_csv(tmp_path / "labels.csv")
    files = [
        "--scores",
        tmp_path / "scores.csv",
        "--labels",
        tmp_path / "labels.csv",
        "--split",
        "test",
    ]

    def mean_ap(*arguments):
        return json.loads(command("evaluate", *arguments, "--json").stdout)["mAP"]

    assert mean_ap(run.folder, *files) == mean_ap(run.folder) == run.metrics["mAP"]
    assert "evaluate RUN" in command("evaluate", *files, status=2).stderr


def test_no_image_changes_split_when_rows_are_added(sheet, toy):
    first = label2label.train(sheet[:120], images=toy.root, **QUICK)
    more = sheet[::-1].assign(image="toy/" + sheet["image"])
    second = label2label.train(more, images=toy.root.parent, init=first)
    afresh = label2label.train(more, images=toy.root.parent, **QUICK)
    names, split = first.split()
    assert (second.split_of(np.array(names)) == split).all()
    assert (afresh.split_of(np.array(names)) != split).any()
    with pytest.raises(UserError, match="do not share their test split"):
        label2label.compare(first, afresh)


def test_many_labels_warn_of_a_quadratic_method(toy, monkeypatch):
    monkeypatch.setattr("label2label.fitting.runner._MANY_LABELS", 12)
    with pytest.warns(UserWarning, match="square of the number of labels.*--method ml_decoder"):
        label2label.train("toy", method="ctran", profile="smoke", settings={"steps": 1})

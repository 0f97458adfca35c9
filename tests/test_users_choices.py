"""What a user gave or decided is what is used: thresholds, corrections, frames and files."""

import errno
import os
import pickle
import shutil
import subprocess
import sys
from itertools import permutations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageSequence
from support import command, same_weights, tool

import label2label
from label2label import UserError
from label2label.evaluation.metrics import metrics
from label2label.files import write_text
from label2label.runs.run import Run

QUICK = {"profile": "smoke", "method": "fc", "settings": {"steps": 2}}


@pytest.fixture(scope="module")
def run():
    return label2label.train("toy", profile="smoke", method="fc")


def scores(table):
    return table.iloc[:, 1:].to_numpy()


def test_a_loaded_model_keeps_its_thresholds_when_its_folder_moves(run, tmp_path, monkeypatch):
    expected = label2label.load(run).thresholds()
    shutil.copytree(run.folder, tmp_path / "run")
    monkeypatch.chdir(tmp_path)
    model = label2label.load("run")
    monkeypatch.chdir(tmp_path.parent)
    (tmp_path / "run").rename(tmp_path / "renamed")
    assert model.thresholds() == expected and set(expected.values()) != {0.5}
    with pytest.raises(UserError, match="has moved"):
        model.export(tmp_path / "model.onnx")


def test_each_label_may_have_its_own_objective(run):
    model = label2label.load(run)
    given = dict.fromkeys(model.labels, 0.25) | {"red disc": "f1", "blue disc": "balanced"}
    fitted = {label: model.thresholds(given[label])[label] for label in ("red disc", "blue disc")}
    assert model.thresholds(given) == given | fitted


def test_a_correction_holds_until_that_very_cell_changes(sheet, toy, tmp_path):
    wrong = sheet[:120].copy()
    wrong.loc[:11, "red disc"] = 1 - wrong.loc[:11, "red disc"]
    answered = [*range(13), 150]  # one more confirms a label, and one adds an image
    fixes = {"image": sheet["image"][answered], "label": "red disc"}
    pd.DataFrame(fixes | {"value": sheet["red disc"][answered]}).to_csv(tmp_path / "fixes.csv")

    def red_discs(labels, **options):
        run = label2label.train(labels, images=toy.root, **QUICK, **options)
        table = run.table()
        column = pd.Series(table.values[:, table.labels.index("red disc")], table.images)
        return run, column.reindex(sheet["image"][answered]).tolist()

    right = sheet["red disc"][answered].tolist()
    first, _ = red_discs(wrong[:100], corrections=tmp_path / "fixes.csv")
    second, values = red_discs(wrong[:110], init=first)
    assert values == right
    wrong.loc[12, "red disc"] = 1 - right[12]
    third, values = red_discs(wrong, init=second)
    assert values == [*right[:12], 1 - right[12], right[13]]

    (tmp_path / "back.csv").write_text(f"image,label,value\n{toy.images[0]},red disc,withdrawn")
    _, values = red_discs(wrong, init=third, corrections=tmp_path / "back.csv")
    assert values[:2] == [1 - right[0], right[1]]


def test_each_frame_is_taken_when_it_is_yielded(run, toy, tmp_path):
    paths = toy.paths(slice(4))
    expected = scores(label2label.predict(run, paths))
    first, *others = map(Image.open, paths)
    first.save(tmp_path / "stack.tif", save_all=True, append_images=others)

    def camera():
        frame = np.empty_like(np.asarray(first))
        for path in paths:
            frame[:] = np.asarray(Image.open(path))
            yield frame

    def opened():
        for path in paths:
            with Image.open(path) as image:
                yield image

    arrays = pd.DataFrame({"note": list("abcd"), "image": [np.array(each) for each in camera()]})
    for frames in (
        ImageSequence.Iterator(Image.open(tmp_path / "stack.tif")),
        camera(),
        opened(),
        arrays,
    ):
        np.testing.assert_allclose(scores(label2label.predict(run, frames)), expected, atol=1e-6)


def test_arrays_in_a_table_are_trained_on(sheet, toy):
    arrays = sheet[:30].assign(
        image=[np.asarray(Image.open(path)) for path in toy.paths(slice(30))]
    )
    stored = label2label.train(arrays, **QUICK).table().paths()
    assert (np.asarray(Image.open(stored[7])) == arrays["image"][7]).all()


def test_figures_at_k_are_the_mean_over_all_orders_of_a_tie():
    draw = np.random.default_rng(0)
    said, truth = draw.integers(3, size=(30, 4)).astype(float), draw.integers(2, size=(30, 4))
    for k in 1, 2, 5:
        hits = []
        for order in map(list, permutations(range(4))):
            best = np.argsort(-said[:, order], kind="stable")[:, :k]
            hits.append(np.take_along_axis(truth[:, order], best, 1).mean())
            found = metrics(said[:, order], truth[:, order], "score", [k])
            assert found == pytest.approx(metrics(said, truth, "score", [k]))
        assert found[f"precision@{k}"] == pytest.approx(100 * np.mean(hits))


def test_evaluate_takes_one_k_and_refuses_an_array(run, sheet):
    assert label2label.evaluate(run=run, top_k=2) == label2label.evaluate(run=run, top_k=[2])
    for pair in (np.zeros((200, 12)), sheet), (sheet, np.zeros((200, 12))):
        with pytest.raises(UserError, match="An array has no names"):
            label2label.evaluate(*pair)


def test_a_damaged_checkpoint_is_set_aside(run, tmp_path):
    shutil.copy(run.files.identity, tmp_path)
    (tmp_path / "checkpoint.safetensors").write_bytes(b"half")
    label2label.train("toy", profile="smoke", method="fc", out=tmp_path)
    assert same_weights(tmp_path, run.folder)
    assert (tmp_path / "checkpoint.damaged").read_bytes() == b"half"


def test_what_a_killed_command_left_is_removed_and_a_live_one_is_not_disturbed(tmp_path):
    code = "import sys, pathlib; from label2label.files import atomic\n"
    code += (
        "with atomic(pathlib.Path(sys.argv[1])) as part: part.touch(); print(flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    killed, alive = (
        subprocess.Popen([sys.executable, "-c", code, tmp_path / name], **pipes) for name in "ab"
    )
    for process in killed, alive:
        process.stdout.readline()
    killed.kill()
    killed.communicate()
    write_text(tmp_path / "c", "")
    alive.communicate(b"\n")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["b", "c"]


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk_is_named(run, toy):
    done = command("predict", run.folder, toy.paths()[0], "--out", "/dev/full", status=2)
    assert os.strerror(errno.ENOSPC) in done.stderr and "/dev/full" in done.stderr


def test_a_script_without_a_main_guard_gets_a_message(tmp_path):
    (tmp_path / "script.py").write_text(
        "import multiprocessing, label2label\n"
        "multiprocessing.set_start_method('spawn', force=True)\n"
        "label2label.train('toy', profile='smoke', settings={'loader_workers': 1}, out='run')\n"
    )
    assert '__name__ == "__main__"' in tool("python", "script.py", status=1, cwd=tmp_path).stderr


def test_workers_are_sent_no_backbone_and_no_kernels_are_fetched(siglip, toy):
    from label2label.data.batches import TrainingBatches
    from label2label.runs.spec import specify
    from label2label.training.scoring import inputs_for

    spec = specify("toy", "fc", "transfer", 0, {"backbone": f"hf:{siglip}", "size": 32})
    network = spec.build(spec.label_space(toy))
    assert not network.backbone.body.model.use_kernels
    few = toy.take(slice(20))
    source = inputs_for(network, spec, few, "train")[1]
    batches = TrainingBatches(source, few.truth("train"), 4, spec.recipe.augmentation, 0)
    assert b"torch.nn" not in pickle.dumps(batches)


def test_a_number_may_name_the_folder_of_reports(tmp_path, monkeypatch):
    from label2label.experiments.study import Study

    monkeypatch.chdir(tmp_path)
    assert Study(out=2027).folder == Path("2027")


def test_a_numbered_folder_is_the_first_that_is_free_or_holds_that_run(tmp_path):
    def folder(seed):
        return label2label.train("toy", **QUICK, seed=seed, out=tmp_path / "run-{n}").folder.name

    assert [folder(seed) for seed in (0, 1, 0)] == ["run-2", "run-3", "run-2"]
    assert Run(tmp_path / "run-3").identity["spec"]["seed"] == 1

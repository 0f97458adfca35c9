"""A loaded model: frames, tags, choices, exports, and continuing from it."""

import io
import json

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image
from scipy.special import expit
from sklearn import metrics as oracle
from support import blocks, command, reference, tool, without

import label2label
from label2label import UserError
from label2label.data.labels.reading import read_labels
from label2label.evaluation.metrics import metrics
from label2label.inference.onnx.runtimes import RUNTIMES
from label2label.inference.trained import Trained
from label2label.models.interface import LabelSpace
from label2label.models.registry import METHODS
from label2label.runs.spec import specify

numbers = lambda table: table.iloc[:, 1:].to_numpy(float)  # noqa: E731


@pytest.fixture(scope="module")
def run():
    return label2label.train(
        "toy", settings={"epochs": 2, "mirror": True, "draft": True, "crop": 0.98}
    )


def test_paths_images_and_frames_agree_and_a_broken_one_leaves_no_trace(run, toy, tmp_path):
    model, paths = label2label.load(run), toy.paths(slice(3))
    by_path, frames = model.predict(paths), np.stack([Image.open(path) for path in paths])
    (broken := tmp_path / "broken.jpg").write_text("junk")
    with pytest.raises(UserError, match="broken.jpg"):
        model.predict(broken)
    with pytest.warns(UserWarning, match="broken.jpg"):
        assert len(model.tag([broken, paths[0]])) == 1
    model.predict(paths, known={"red disc": 1})
    for images in paths, frames, frames / 255, map(Image.open, paths):
        np.testing.assert_array_equal(numbers(model.predict(images)), numbers(by_path))
    with pytest.raises(UserError, match="height, width"):
        model.predict(frames[0].T)


def test_inference_does_not_import_reporting(run, toy, tmp_path):
    program = f"import label2label; label2label.predict(*sys.argv[1:3], attention=sys.argv[3])"  # noqa: F541
    tool(
        "python",
        "-c",
        without("label2label.reporting") + program,
        run.folder,
        toy.paths()[0],
        tmp_path,
    )
    assert len(list(tmp_path.glob("*.png"))) == 1


def test_tags_follow_their_thresholds_and_read_back(run, toy, tmp_path):
    model, paths = label2label.load(run), toy.paths(slice(40))
    for threshold in "f1", "balanced", 0.8:
        command(
            "predict",
            run.folder,
            *paths,
            "--tags",
            "--threshold",
            threshold,
            "--out",
            tmp_path / "t.csv",
        )
        found = read_labels(tmp_path / "t.csv")
        table = pd.DataFrame(found.values, columns=found.labels).reindex(
            columns=toy.labels, fill_value=0
        )
        expected = numbers(model.predict(paths)) > list(model.thresholds(threshold).values())
        assert expected.any() and (table == expected).all(axis=None)
    assert (
        "balanced" in command("predict", run.folder, paths[0], "--threshold", "f2", status=2).stderr
    )


def test_thresholds_do_not_see_the_test_split(sheet, toy):
    table = sheet.assign(split=toy.split[:200])
    flipped = table.copy()
    flipped.loc[table["split"] == "test", list(toy.labels)] ^= 1
    runs = [label2label.train(t, images=toy.root, profile="smoke") for t in (table, flipped)]
    first, second = (label2label.load(run).thresholds() for run in runs)
    assert runs[0] != runs[1] and first == second and len(set(first.values())) > 6


@pytest.mark.parametrize("seed", range(5))
def test_the_new_metrics_are_scikit_learns(seed):
    rng = np.random.default_rng(seed)
    truth = (rng.random((60, 4)) < 0.3).astype(int)
    scores = (0.3 * truth + 0.7 * rng.random(truth.shape)).round(1)  # with ties
    ours, said = metrics(scores, truth, "probability"), scores > 0.5
    theirs = {
        "micro_f1": oracle.f1_score(truth, said, average="micro"),
        "macro_f1": oracle.f1_score(truth, said, average="macro"),
        "exact_match": oracle.accuracy_score(truth, said),
        "roc_auc": oracle.roc_auc_score(truth, scores),
    }
    assert {name: ours[name] / 100 for name in theirs} == pytest.approx(theirs)


def test_a_choice_column_gives_exactly_one_value(sheet, toy, tmp_path):
    count = np.array(["none", "one", "two", "many", "many"])[toy.values[:200, :4].sum(1)]
    labels, run = tmp_path / "labels.csv", tmp_path / "run"
    sheet[["image", "red square"]].assign(discs=count, note="x").to_csv(labels, index=False)
    columns = ["--choice-column", "discs", "--label-column", "red square"]
    done = command(
        "train", labels, "--images", toy.root, "--profile", "smoke", "--out", run, *columns
    )
    assert "accuracy[discs]" in done.stdout and "labels_that_never_fire" in done.stdout

    model, paths = label2label.load(run), toy.paths(slice(200))
    scores = model.predict(paths)
    np.testing.assert_allclose(scores.filter(like="discs=").sum(axis=1), 1, atol=1e-5)
    assert {sum("discs=" in tag for tag in tags) for tags in model.tag(paths)["tags"]} == {1}
    assert "discs=one" in model.tag(paths[0], known={"discs=one": 1})["tags"][0]
    found = label2label.evaluate(scores, labels, run=run)  # the run remembers the options
    picked = scores.filter(like="discs=").idxmax(axis=1).str.removeprefix("discs=")
    assert found["accuracy[discs]"] == pytest.approx(100 * (picked == count).mean())
    told = command("predict", run, paths[0], "--known", labels, *columns).stdout
    assert pd.read_csv(io.StringIO(told))[f"discs={count[0]}"][0] == 1


def check_export(method, profile, settings, folder):
    torch.manual_seed(0)
    spec = specify("lfwa", method, profile, 0, settings | {"pretrained": False})
    labels = LabelSpace(tuple(map(str, range(40))), (0.3,) * 40, torch.randn(40, 8))
    network = spec.build(labels, download=False)
    for name, tensor in network.head.state_dict().items():  # biases of zero would hide mistakes
        if tensor.is_floating_point() and tensor.ndim == 1:
            tensor.add_(0.2 * (torch.rand_like if "var" in name else torch.randn_like)(tensor))
    model = Trained(network, spec, labels, torch.float32, None)
    if not network.head.exportable:
        with pytest.raises(UserError, match=method):
            model.export(folder / "model.onnx")
        return
    model.export(folder / "model.onnx")
    assert [path.name for path in folder.iterdir()] == ["model.onnx"]
    pixels = (torch.rand(15, 1, 1, 3) * torch.randint(256, (15, *spec.recipe.size, 3))).byte()
    with torch.no_grad():
        plain = network.cpu()(pixels.permute(0, 3, 1, 2))["final"].numpy()
    plain = expit(plain) if model.kind == "probability" else plain
    for runtime in RUNTIMES:
        session = label2label.load(folder / "model.onnx", runtime=runtime).session
        for count in 1, 15:
            np.testing.assert_allclose(
                session(pixels[:count].numpy()), plain[:count], rtol=1e-5, atol=1e-4
            )


SHARE_THEIR_LAYERS = {"aqn", "reconstruction", "attention_per_cluster", "warp", "wsabie"}


@pytest.mark.parametrize(
    "method",
    [
        pytest.param(name, marks=pytest.mark.slow) if name in SHARE_THEIR_LAYERS else name
        for name in METHODS
    ],
)
def test_every_method_exports_or_is_refused_by_name(method, tmp_path):
    check_export(method, "smoke", {"mlm_layers": 1, "encoder_layers": 1}, tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize("method", METHODS)
def test_every_method_exports_at_the_papers_size(method, tmp_path):
    check_export(method, "paper", {}, tmp_path)
    (tmp_path / "model.onnx").unlink(missing_ok=True)


def test_the_manuals_example_needs_no_torch(run, toy, tmp_path):
    command("export", run.folder, "--out", tmp_path / "model.onnx")
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.open(toy.paths()[0]).resize((430, 610)).save(tmp_path / "photo.jpg", exif=exif)
    program = without("torch", "label2label", "pandas", "onnx") + blocks("export.md", "python")[0]
    done = tool("python", "-c", program + "\nprint(json.dumps(scores.tolist()))", cwd=tmp_path)
    expected = numbers(label2label.predict(run, tmp_path / "photo.jpg"))[0]
    np.testing.assert_allclose(json.loads(done.stdout.splitlines()[-1]), expected, atol=1e-3)


def test_an_exported_file_starts_without_the_slow_imports(run, toy, tmp_path):
    label2label.export(run, tmp_path / "model.onnx")
    program = without("torch", "onnx", "scipy.special", "scipy.sparse")
    program += "from label2label.cli import main; main()"
    done = tool("python", "-c", program, "predict", tmp_path / "model.onnx", toy.paths()[0])
    assert toy.paths()[0].name in done.stdout


@pytest.mark.filterwarnings("ignore:Some images")
def test_the_snippet_reads_odd_images_as_predict_does(toy, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    settings = {"value_range": "0,5000", "draft": True}
    label2label.export(
        label2label.train("toy", method="fc", profile="smoke", settings=settings), "model.onnx"
    )
    clear = Image.open(toy.paths()[0]).convert("RGBA")
    clear.putalpha(Image.linear_gradient("L").resize(clear.size))
    clear.save("clear.png")
    clear.quantize().save("palette.gif")
    model = label2label.load("model.onnx")
    for path in ["clear.png", "palette.gif", *(reference("cases") / "odd_images").iterdir()]:
        found = {}
        exec(blocks("export.md", "python")[0].replace("photo.jpg", str(path)), found)
        np.testing.assert_allclose(found["scores"], numbers(model.predict(path))[0], atol=1e-4)


@pytest.mark.parametrize("method", METHODS)
def test_continuing_keeps_each_labels_weights_by_name(method, sheet, toy):
    """With no learning to speak of, labels in another order must give the same scores."""
    first = label2label.train(
        sheet, images=toy.root, method=method, profile="smoke", settings={"steps": 2}
    )
    still = {"lr": 1e-12, "head_lr": 1e-12, "norm_lr": 1e-12, "steps": 1}
    weights = label2label.train(
        sheet.iloc[:, ::-1], images=toy.root, init=first, settings=still
    ).weights()[0]
    for name, before in first.load_network()[0].named_parameters():
        axes = [axis for axis, size in enumerate(before.shape) if size == 12]
        if name == "head.tokens":  # the last one ends a sentence
            before = torch.cat([before[:12].flip(0), before[12:]])
        torch.testing.assert_close(weights[name], before.flip(axes), atol=1e-6, rtol=0)


def test_continuing_takes_a_share_of_the_steps_and_refuses_another_shape(run, sheet, toy):
    table = sheet.drop(columns="red disc").assign(new=sheet["red disc"])
    later = label2label.train(table, images=toy.root, init=run)
    assert later.record["history"]["step"] == 14 and "new" in label2label.load(later).labels
    with pytest.raises(UserError, match="another architecture"):
        label2label.train(table, images=toy.root, init=run, settings={"width": 16})


def test_evaluate_takes_a_run_as_the_command_does():
    run = label2label.train("toy", method="fc", profile="smoke")
    for given in run, run.folder, str(run.folder):
        assert label2label.evaluate(given)["error"] == run.metrics["error"]
    with pytest.raises(label2label.UserError, match="Give the run once"):
        label2label.evaluate(run, run=run)

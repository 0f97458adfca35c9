"""The field's benchmarks, tables and losses, and labels that are incomplete."""

import json

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.io import loadmat, savemat
from support import command
from trees import draw, write

import label2label
from label2label import UserError, own_losses
from label2label.data.manifests import read_manifest
from label2label.data.registry import load_dataset
from label2label.data.splits import complete_split, make_split
from label2label.evaluation.metrics import metrics, object_metrics
from label2label.models.interface import LabelSpace
from label2label.models.losses import AttributeLoss, LossOptions
from label2label.runs.spec import specify

N_IMAGES = 60


def cells_of(items):
    """A MATLAB cell array of one column."""
    array = np.empty((len(items), 1), object)
    array[:, 0] = list(items)
    return array


def coco2014(root, rng):
    truth = rng.binomial(1, 0.3, (N_IMAGES, 80))
    truth[7] = 0
    categories = [{"id": 2 * j + 1, "name": f"thing {j}"} for j in reversed(range(80))]
    names = [f"{'train' if i < 40 else 'val'}2014/COCO_{i:012d}.jpg" for i in range(N_IMAGES)]
    for part, rows in ("train", range(40)), ("val", range(40, N_IMAGES)):
        images = [{"id": i, "file_name": names[i].split("/")[1]} for i in rows]
        pairs = [(i, j) for i, j in np.argwhere(truth).tolist() if i in rows]
        boxes = [{"image_id": i, "category_id": 2 * j + 1} for i, j in pairs]
        content = {"images": images, "annotations": boxes, "categories": categories}
        write(root / f"annotations/instances_{part}2014.json", [json.dumps(content)])
    for name in names:
        draw(root / name, rng)
    return {names[i]: truth[i] for i in range(N_IMAGES) if i != 7}, names[40:]


def voc2012(root, rng):
    root = root / "VOCdevkit/VOC2012"
    marks = rng.choice([-1, 0, 1], (N_IMAGES, 20), p=[0.6, 0.1, 0.3])  # 0 is difficult
    ids = [f"2008_{i:06d}" for i in range(N_IMAGES)]
    for j, label in enumerate(read_manifest("voc2007").label_names):
        for part, rows in ("train", range(40)), ("val", range(40, N_IMAGES)):
            lines = [f"{ids[i]} {marks[i, j]:2d}" for i in rows]
            write(root / f"ImageSets/Main/{label}_{part}.txt", lines)
    size = "<annotation><size><width>32</width><height>24</height></size></annotation>"
    for name in ids:
        draw(root / f"JPEGImages/{name}.jpg", rng)
        write(root / f"Annotations/{name}.xml", [size])
    names = [f"{name}.jpg" for name in ids]
    return dict(zip(names, np.choose(marks + 1, [0, -1, 1]), strict=True)), names[40:]


def peta(root, rng):
    data = np.hstack(
        [np.arange(N_IMAGES)[:, None].repeat(4, 1), rng.binomial(1, 0.3, (N_IMAGES, 105))]
    )
    orders = [rng.permutation(N_IMAGES)[:, None] + 1.0 for _ in range(5)]
    partitions = [{"train": o[:30], "val": o[30:40], "test": o[40:]} for o in orders]
    names = cells_of([f"attribute{j}" for j in range(105)])
    content = {"data": data, "attribute": names, "selected": 1, "partion": cells_of(partitions)}
    for i in range(N_IMAGES):
        draw(root / f"images/{i + 1:05d}.png", rng)
    savemat(root / "PETA.mat", {"peta": content})
    fields = loadmat(root / "PETA.mat")["peta"][0][0]  # read back as the field's loaders do
    test = fields[3][0][0][0][0][2][:, 0].astype(int)
    truth = {f"{i + 1:05d}.png": row for i, row in enumerate(fields[0][:, 4:][:, :35])}
    return truth, [f"{number:05d}.png" for number in test]


def rap(root, rng):
    files = [f"CAM01_{i}.png" for i in range(N_IMAGES)]
    orders = [rng.permutation(N_IMAGES)[None] + 1.0 for _ in range(5)]
    names = cells_of([f"attribute{j}" for j in range(92)])
    content = {
        "partion": cells_of([{"trainval": o[:, :40], "test": o[:, 40:]} for o in orders]),
        "label": rng.binomial(1, 0.3, (N_IMAGES, 92)),
        "attribute_chinese": names,
        "attribute_eng": names,
        "position": 0,
        "imagesname": cells_of(files),
    }
    for name in files:
        draw(root / "RAP_dataset" / name, rng)
    (root / "RAP_annotation").mkdir()
    savemat(path := root / "RAP_annotation/RAP_annotation.mat", {"RAP_annotation": content})
    fields = loadmat(path)["RAP_annotation"][0][0]
    test = fields[0][0][0][0][0][1][0, :].astype(int) - 1
    return dict(zip(files, fields[1][:, :51], strict=True)), [fields[5][i][0][0] for i in test]


@pytest.mark.parametrize("generate", [coco2014, voc2012, peta, rap])
def test_a_benchmark_is_read_and_gives_its_fields_table(generate, tmp_path, monkeypatch):
    monkeypatch.setenv("LABEL2LABEL_DATA", str(tmp_path))
    name = generate.__name__
    truth, test = generate(tmp_path / name, np.random.default_rng(0))
    table = load_dataset(name, pilot=True)
    assert dict(zip(table.images, table.values.tolist(), strict=True)) == {
        image: row.tolist() for image, row in truth.items()
    }
    assert set(table.images[table.rows("test")]) == set(test) and len(table.rows("val"))
    assert json.loads(command("data", "check", name, "--pilot", "--json").stdout)["images"] > 58

    rows = ["fc", "asl=fc loss=asl"]
    found = label2label.experiment(name, rows, seeds=2, profile="smoke", pilot=True, out=tmp_path)
    wanted = ["mA", "accuracy", "P", "R", "F1"] if name in ("peta", "rap") else ["mAP", "CP", "CR"]
    assert list(found.table)[1 : 1 + len(wanted)] == [f"Ours, {each}" for each in wanted]
    assert ("OF1" in found.latex and "OF1, top 3" in str(found)) == (name not in ("peta", "rap"))


@pytest.mark.parametrize("seed", range(5))
def test_the_coco_columns_follow_their_definitions(seed):
    rng = np.random.default_rng(seed)
    logits, truth = rng.normal(size=(40, 7)), rng.binomial(1, 0.4, (40, 7))
    logits[:, 0] = -9  # never predicted
    found = object_metrics(logits, truth, "logit")
    for suffix, most in ("", 7), ("_top3", 3):
        said = [{j for j in np.argsort(-row)[:most] if row[j] >= 0} for row in logits]
        images = [{i for i in range(40) if j in said[i]} for j in range(7)]
        right = np.array([sum(truth[i, j] for i in images[j]) for j in range(7)])
        sizes = np.array([len(each) for each in images])
        pairs = {
            "C": (np.mean(right / sizes.clip(min=1)), np.mean(right / truth.sum(0))),
            "O": (right.sum() / sizes.sum(), right.sum() / truth.sum()),
        }
        for letter, (p, r) in pairs.items():
            ours = [found[f"{letter}{name}{suffix}"] / 100 for name in ("P", "R", "F1")]
            assert ours == pytest.approx([p, r, 2 * p * r / (p + r)])


def test_asl_equals_timms():
    from timm.loss import AsymmetricLossMultiLabel

    torch.manual_seed(0)
    logits, targets = (3 * torch.randn(16, 5)).requires_grad_(), torch.randint(2, (16, 5)).float()
    options = LossOptions(loss="asl", asl_positive=1, average_over="images", clamp=None)
    ours = AttributeLoss(LabelSpace(tuple("abcde")), options)(logits, targets)
    theirs = AsymmetricLossMultiLabel(4, 1, 0.05, disable_torch_grad_focal_loss=True)(
        logits, targets
    )
    torch.testing.assert_close(ours, theirs)
    torch.testing.assert_close(*(torch.autograd.grad(each, logits)[0] for each in (ours, theirs)))


def test_a_registered_loss_trains_any_head_and_is_in_the_key(toy, monkeypatch):
    monkeypatch.setattr(own_losses, "_REGISTERED", {})
    runs = []
    for loss in lambda z, y: (z.sigmoid() - y) ** 2, lambda z, y: (z.sigmoid() + y - 1) ** 2:
        label2label.register_loss("mine", loss)
        settings = {"loss": "mine", "steps": 60}
        runs.append(label2label.train("toy", method="aqn", profile="smoke", settings=settings))
    assert runs[0].metrics["error"] < runs[1].metrics["error"] - 10
    label2label.register_loss("mine", lambda z, y: z.mean())
    with pytest.raises(UserError, match="each cell"):
        label2label.train("toy", profile="smoke", settings={"loss": "mine"})
    own_losses._REGISTERED.clear()
    assert len(label2label.predict(runs[0], toy.paths([0]))) == 1  # a run loads without its loss
    with pytest.raises(UserError, match="Unknown loss 'mine'"):
        specify("toy", "fc", "smoke", 0, {"loss": "mine"})


def test_known_hides_labels_by_the_seed_and_never_the_tests(toy):
    def values(known, seed=0):
        return specify("toy", "fc", "smoke", seed, {"known": known}).as_split(toy).values

    is_test = toy.split == "test"
    for hidden in values(0.1), values("one"):
        assert (hidden[is_test] == toy.values[is_test]).all()
        assert ((hidden == toy.values) | (hidden == -1)).all()
    assert (values(0.1)[~is_test] >= 0).mean() == pytest.approx(0.1, abs=0.01)
    assert ((values("one") >= 0).sum(1) == toy.values.any(1))[~is_test].all()
    assert (values(0.5) == values(0.5)).all() and (values(0.5) != values(0.5, 1)).any()


@pytest.mark.parametrize("profile", ["transfer", "smoke"])
def test_positives_alone_give_a_usable_model_and_no_flattering_figure(
    profile, toy, siglip, tmp_path
):
    is_ticked = (toy.values == 1) & (np.random.default_rng(0).random(toy.values.shape) < 0.5)
    ticks = pd.DataFrame(np.where(is_ticked, "x", ""), toy.images, toy.labels)[:1000]
    ticks.to_csv(path := tmp_path / "ticks.csv", index_label="image")
    request = ["train", path, "--images", toy.root, "--profile", profile, "--out", tmp_path / "run"]
    own = [f"backbone=hf:{siglip}", "steps=10"] if profile == "transfer" else ["steps=200"]
    request += [word for setting in own for word in ("--set", setting)] + ["--method", "fc"]
    refusal = command(*request, status=2).stderr
    assert "--blank absent" in refusal and "--positives-only" in refusal

    said = command(*request, "--positives-only").stdout
    assert "recall_of_all_tags" in said and not any(word in said for word in ("mAP", "error", "f1"))
    assert command(*request, "--blank", "unknown").stdout == said
    figures = label2label.evaluate(run=tmp_path / "run", threshold="f1")
    assert figures["mAP"] is figures["macro_f1"] is figures["error"] is None
    assert "--labels" in command("review", tmp_path / "run", status=2).stderr
    assert "negatives" in command("compare", tmp_path / "run", tmp_path / "run", status=2).stderr

    model = label2label.load(tmp_path / "run")
    margins = model.predict(toy.paths(slice(1000, None))).iloc[:, 1:] - pd.Series(
        model.thresholds()
    )
    found = metrics(margins.to_numpy(), toy.values[1000:], "logit")
    everything = metrics(np.ones(margins.shape), toy.values[1000:], "logit")
    assert found["error"] < everything["error"] and found["macro_f1"] >= everything["macro_f1"] - 2


def test_a_rare_label_is_trained_on_and_tested():
    n_moved = 0
    for seed in range(100):
        rng = np.random.default_rng(seed)
        groups = np.array([f"{seed}-{number}" for number in rng.integers(150, size=300)])
        firsts = np.unique(groups, return_index=True)[1]
        values = np.zeros((300, 12), np.int8)
        for label in range(12):
            values[rng.choice(firsts, 5, replace=False), label] = 1
        split, plain = complete_split(np.full(300, ""), groups, values), make_split(groups)
        assert values[split == "train"].any(0).all() and values[split == "test"].any(0).all()
        assert pd.Series(split).groupby(groups).nunique().max() == 1
        assert sorted(split[firsts]) == sorted(plain[firsts])
        assert (complete_split(np.full(300, ""), groups, np.ones_like(values)) == plain).all()
        n_moved += (split != plain).any()
    assert n_moved > 50

"""Image-text backbones, the transfer profile, tagging by name and the review, on tiny models."""

import io
import re

import numpy as np
import pandas as pd
import pytest
import torch
import transformers
from support import command, tool

import label2label
from label2label import UserError
from label2label.data.registry import load_dataset
from label2label.fitting.resolving import own_size
from label2label.models.backbones import Backbone, BackboneOptions
from label2label.runs.spec import specify
from label2label.training import feature_cache as features

SIZES = {
    "hidden_size": 16,
    "intermediate_size": 16,
    "num_attention_heads": 2,
    "num_hidden_layers": 1,
}
VISION = SIZES | {"image_size": 32, "patch_size": 8}


@pytest.mark.parametrize("kind", ["siglip", "clip", "vit_mae", "swin", "bert"])
def test_other_models_give_a_steady_grid_or_a_plain_refusal(kind, tmp_path):
    sizes = {
        "vit_mae": VISION,
        "swin": {"embed_dim": 8, "depths": [1, 1], "num_heads": [1, 1], "window_size": 2},
        "bert": SIZES,
    }.get(kind, {"vision_config": VISION, "text_config": SIZES})
    model = transformers.AutoModel.from_config(transformers.AutoConfig.for_model(kind, **sizes))
    model.bfloat16().save_pretrained(tmp_path)
    transformers.ViTImageProcessor().save_pretrained(tmp_path)
    options, pixels = BackboneOptions(backbone=f"hf:{tmp_path}"), 255 * torch.rand(2, 3, 32, 32)
    if kind == "bert":
        with pytest.raises(UserError, match="not a model of images"):
            Backbone(options, (32, 32))
        return
    grid = (backbone := Backbone(options, (32, 32)).eval())(pixels)
    assert grid.shape == (2, 16, 4, 4) and grid.dtype == torch.float32
    again = Backbone(options, (32, 32), download=False, config=backbone.config).eval()
    again.load_state_dict(backbone.state_dict())
    assert again(pixels).equal(grid)
    if hasattr(model, "vision_model"):
        theirs = model.float().eval().vision_model((pixels - 127.5) / 127.5).last_hidden_state
        torch.testing.assert_close(grid.flatten(2).mT, theirs[:, -16:], atol=1e-4, rtol=0)


@pytest.fixture(scope="module")
def how(siglip, toy):
    settings = {"backbone": f"hf:{siglip}", "size": 48, "width": 16, "feedforward": 16, "steps": 12}
    return {"images": toy.root, "profile": "transfer", "settings": settings | {"precision": "fp32"}}


@pytest.fixture(scope="module")
def run(sheet, how):
    return label2label.train(sheet.rename(columns={"red disc": "<b>=眼镜"}), **how)


def test_a_transfer_run_predicts_takes_new_names_and_exports(run, toy, tmp_path):
    model, (names, split) = label2label.load(run), run.split()
    paths = [toy.root / name for name in np.array(names)[split == "test"]]
    own, more = model.predict(paths), model.predict(paths, labels=["dog"])
    np.testing.assert_allclose(
        own.iloc[:, 1:], torch.tensor(run.scores()["final"]).sigmoid(), atol=0.01
    )
    pd.testing.assert_frame_equal(own, more.drop(columns="dog"), atol=1e-5)
    assert more["dog"].nunique() > 1 and model.attention(paths[0], "dog")["dog"].shape == (3, 3)
    assert run.held_out("out_of_fold")[0].shape == ((split == "train").sum(), 12)
    shipped = label2label.load(model.export(tmp_path / "model.onnx")["file"])
    pd.testing.assert_frame_equal(shipped.predict(paths), own, atol=1e-4)


def test_more_images_and_other_labels_compute_only_the_new_features(run, toy, how, monkeypatch):
    decoded, pixels = [], features.pixel_batches
    monkeypatch.setattr(features, "pixel_batches", lambda p, f: decoded.extend(p) or pixels(p, f))
    table = pd.DataFrame({"image": toy.images[:210], "dog": toy.values[:210, 0]})
    later = label2label.train(
        table.assign(**{"blue disc": toy.values[:210, 2]}),
        images=toy.root,
        init=run,
        settings={"precision": "fp32"},
    )
    assert sorted(decoded) == toy.paths(slice(200, 210))
    assert later.record["spec"]["recipe"]["folds"] == 3


def test_held_out_labels_change_nothing_that_is_learned(sheet, toy, how):
    table = sheet.assign(split=toy.split[:200])
    flipped = table.copy()
    flipped.loc[table["split"] != "train", list(toy.labels)] ^= 1
    first, second = (label2label.train(t, **how).weights()[0] for t in (table, flipped))
    assert all(first[name].equal(second[name]) for name in first)


def test_tag_needs_no_training_and_a_name_stands_alone(siglip, toy, tmp_path):
    (tmp_path / "names.txt").write_bytes("red disc\r\n\r\ndog\r\n".encode("utf-16"))
    start = ["tag", *toy.paths(slice(2)), "--backbone", siglip, "--precision", "fp32"]
    both = command(*start, "--labels", tmp_path / "names.txt", "--attention", tmp_path).stdout
    both, alone = (
        pd.read_csv(io.StringIO(t)) for t in (both, command(*start, "--label", "dog").stdout)
    )
    assert list(both) == ["image", "red disc", "dog"] and len(list(tmp_path.glob("*.png"))) == 2
    np.testing.assert_allclose(both["dog"], alone["dog"], rtol=1e-3)
    assert (both["dog"] != both["red disc"]).all() and alone["dog"].between(0, 1, "neither").all()
    assert "--label NAME" in command(*start, status=2).stderr


def test_tag_says_that_it_cuts_a_name_and_refuses_too_many(siglip, toy, tmp_path):
    start = ["tag", toy.paths()[0], "--backbone", siglip]
    for _ in "new", "cached":
        assert "tokens were cut" in command(*start, "--label", "red " * 20).stderr
    (tmp_path / "names.txt").write_text("\n".join(map(str, range(25_001))))
    assert "limit of 25,000" in command(*start, "--labels", tmp_path / "names.txt", status=2).stderr


def test_lesa_in_that_space_is_never_called_zero_shot(sheet, how, toy):
    settings = how["settings"] | {"zero_shot": 0}
    del settings["feedforward"]
    run = label2label.train(sheet, method="lesa", **how | {"settings": settings})
    assert all(name.startswith("open_") for name in run.metrics) and "zsl" not in str(run.record)
    path = toy.root / run.split()[0][list(run.split()[1]).index("test")]
    found = label2label.predict(run, path, labels="red disc")["red disc"][0]
    assert found == pytest.approx(run.scores()["final"][0, 0], abs=0.05)


def test_without_the_network_the_message_offers_best(sheet, toy, tmp_path):
    sheet[:30].to_csv(tmp_path / "labels.csv")
    offline = {"HF_HUB_OFFLINE": 1, "HF_HOME": tmp_path, "HF_HUB_CACHE": tmp_path}
    done = tool(
        "label2label", "train", tmp_path / "labels.csv", "--images", toy.root, status=2, **offline
    )
    assert "google/siglip-base-patch16-224" in done.stderr and "--profile best" in done.stderr
    assert "Columns: " in done.stderr and "Traceback" not in done.stderr


@pytest.mark.parametrize("name", ["clothing", "pa100k", "voc2007", "corel5k"])
def test_the_profile_has_each_data_sets_own_shape(name, real_data):
    assert specify(name, profile="transfer").recipe.size == own_size(
        load_dataset(name, True), 16, 121
    )


def test_the_review_is_one_offline_page(run, tmp_path):
    command("review", run.folder, "--out", tmp_path / "page.html")
    html = (tmp_path / "page.html").read_text()
    order = [
        "majority baseline has",
        "Contents:",
        "What to do next</h2>",
        "Explore and correct</h2>",
    ]
    assert (places := [html.index(text) for text in [*order, "data:image/png"]]) == sorted(places)
    assert "&lt;b&gt;=眼镜" in html and html.count('"photo":') > 12
    assert not re.search(r'(src|href)="(?!data:|#)', html)
    suspects = pd.read_csv(tmp_path / "page-suspects.csv")
    assert suspects["doubt"].is_monotonic_decreasing and "train" in set(suspects["split"])

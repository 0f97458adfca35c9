"""A backbone gets the input, and gives the features, that its own library would."""

import shutil
import socket

import numpy as np
import pytest
import timm
import torch
import transformers as hub
from tiny_models import save_mobilevit

import label2label
from label2label.hub import REVISIONS
from label2label.models.backbones import Backbone, BackboneOptions
from label2label.runs.spec import specify

PICTURE = np.random.default_rng(0).integers(256, size=(64, 64, 3), dtype=np.uint8)
PIXELS = torch.from_numpy(PICTURE).permute(2, 0, 1)[None]
VIT = {"hidden_size": 8, "intermediate_size": 8, "num_attention_heads": 2, "num_hidden_layers": 1}
VIT |= {"image_size": 64}
STAGES = {"hidden_sizes": [8, 8], "depths": [1, 1]}
EFFICIENT = {"width_coefficient": 0.1, "depth_coefficient": 0.1, "hidden_dim": 128}
FAMILIES = {
    "vit": (VIT, "ViT", {}),
    "vit, not normalised": (VIT, "ViT", {"do_normalize": False}),
    "vit, not rescaled": (VIT, "ViT", {"do_rescale": False}),
    "dinov2": (VIT | {"patch_size": 16}, "Bit", {}),
    "resnet": (STAGES, "ConvNext", {}),
    "convnext": (STAGES | {"num_stages": 2}, "ConvNext", {}),
    "efficientnet": (EFFICIENT, "EfficientNet", {"include_top": True}),
    "efficientnet, from -1 to 1": (EFFICIENT, "EfficientNet", {"rescale_offset": True}),
    "mobilevit": None,
}


@pytest.mark.parametrize("family", FAMILIES)
@torch.no_grad()
def test_a_family_of_transformers(family, tmp_path):
    if FAMILIES[family]:
        sizes, processor, flags = FAMILIES[family]
        config = hub.AutoConfig.for_model(family.split(",")[0], **sizes)
        hub.AutoModel.from_config(config).save_pretrained(tmp_path)
        getattr(hub, f"{processor}ImageProcessor")(**flags).save_pretrained(tmp_path)
    else:
        save_mobilevit(tmp_path)
    unframed = {"do_resize": False, "do_center_crop": False, "return_tensors": "pt"}
    theirs = hub.AutoImageProcessor.from_pretrained(tmp_path)(PICTURE, **unframed)["pixel_values"]
    expected = hub.AutoModel.from_pretrained(tmp_path).eval()(theirs).last_hidden_state

    options = specify("toy", settings={"backbone": f"hf:{tmp_path}", "pretrained": True}).recipe
    trained = Backbone(options, (64, 64))
    loaded, inputs = Backbone(options, (64, 64), False, trained.config).eval(), []
    loaded.load_state_dict(trained.state_dict())
    loaded.body.register_forward_pre_hook(lambda _, arguments: inputs.extend(arguments))
    ours = loaded(PIXELS)
    torch.testing.assert_close(inputs[0], theirs, atol=1e-4, rtol=1e-5)
    if expected.ndim == 3:
        ours, expected = ours.flatten(2).mT, expected[:, 1:]
    torch.testing.assert_close(ours, expected, atol=1e-3 * expected.abs().max(), rtol=0)


@pytest.mark.parametrize(
    "name",
    [
        *[
            "test_vit",
            "test_convnext",
            "test_efficientnet",
            "test_resnet",
            "eva02_tiny_patch14_224",
        ],
        *(
            pytest.param(name, marks=pytest.mark.slow)
            for name in (
                "vit_small_patch16_dinov3",
                "beit_base_patch16_224",
                "swin_tiny_patch4_window7_224",
            )
        ),
    ],
)
@torch.no_grad()
def test_a_family_of_timm(name):
    side, flags = 224 if "swin" in name else 112, {"backbone": name, "pretrained": False}
    backbone = Backbone(specify("toy", settings=flags).recipe, (side, side)).eval()
    model = timm.create_model(
        name, **{"img_size": side} if "patch" in name or "vit" in name else {}
    )
    state = {k.removeprefix("model."): v for k, v in backbone.body.state_dict().items()}
    state = {k.replace("stages_", "stages.").replace("stem_", "stem."): v for k, v in state.items()}
    model.eval().load_state_dict(state, strict=False)
    pixels = torch.randint(256, (1, 3, side, side))
    mean, std = (torch.tensor(model.pretrained_cfg[key]).view(3, 1, 1) for key in ("mean", "std"))
    inputs, ours = (pixels / 255 - mean) / std, backbone(pixels)
    if "efficientnet" in name:  # its last, wide convolution belongs to the classifier
        ours = model.bn2(model.conv_head(ours))
    expected = model.forward_features(inputs)
    if expected.ndim == 3:
        ours, expected = ours.flatten(2).mT, expected[:, model.num_prefix_tokens :]
    elif "swin" in name:
        ours = ours.permute(0, 2, 3, 1)
    torch.testing.assert_close(ours, expected, atol=1e-3 * expected.abs().max(), rtol=0)


def test_an_earlier_run_keeps_its_eva_without_the_norm():
    flags = {"backbone": "eva02_tiny_patch14_224", "pretrained": False, "stage": 0}
    first = Backbone(BackboneOptions(**flags, backbone_revision=1), (28, 28))
    assert "body.model.norm.weight" not in first.state_dict()


def test_a_cached_model_needs_no_network(siglip, toy, tmp_path, monkeypatch):
    """The cache holds the pinned revision, while its main branch has moved on."""
    name = "google/siglip-base-patch16-224"
    repository = tmp_path / f"models--{name.replace('/', '--')}"
    shutil.copytree(siglip, repository / "snapshots" / REVISIONS[name])
    (repository / "refs").mkdir(), (repository / "refs" / "main").write_text("a" * 40)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setenv("LABEL2LABEL_RUNS", str(tmp_path / "runs"))
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: pytest.fail("It went online."))
    ours = label2label.tag(toy.paths()[0], "dog", precision="fp32")
    assert ours.equals(label2label.tag(toy.paths()[0], "dog", backbone=str(siglip)))

    (repository / "snapshots" / REVISIONS[name]).rename(repository / "snapshots" / ("b" * 40))
    monkeypatch.setitem(REVISIONS, name, "b" * 40)
    label2label.tag(toy.paths()[0], "dog", precision="fp32")
    assert len(list((tmp_path / "runs/cache/names").iterdir())) == 3  # one for each revision


def test_weights_in_another_format_are_not_sent_for_conversion(siglip, tmp_path):
    (shutil.copytree(siglip, tmp_path / "model") / "model.safetensors").unlink()
    with pytest.raises(label2label.UserError, match="no weights in the safetensors format"):
        Backbone(BackboneOptions(backbone=f"hf:{tmp_path / 'model'}"), (48, 48))

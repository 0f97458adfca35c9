"""Our Label2Label is the authors' function."""

import pytest
import timm
import torch
from safetensors.torch import load_file
from support import reference
from torch import nn

import label2label
from label2label.fitting.checkpoint_import import sizes, translate
from label2label.models.interface import LabelSpace
from label2label.models.layers import grid_code
from label2label.models.registry import make_head
from label2label.models.running import predict_batches


def their_logits(state, features):
    """Label2Label from a state in the authors' layout, with stock layers only."""

    def part(module, prefix):
        own = {k.removeprefix(prefix): v for k, v in state.items() if k.startswith(prefix)}
        module.load_state_dict(own)
        return module.eval()

    x = features.flatten(2).mT
    d, hidden = x.shape[-1], len(state["qhead.decoder.layers.0.linear1.bias"])
    keys = x + grid_code(*features.shape[2:], d)

    def stack(name, depth, t):
        for i in range(depth):
            stock = nn.TransformerDecoderLayer(d, 4, hidden, batch_first=True)
            layer = part(stock, f"{name}.decoder.layers.{i}.")
            t = t + layer.self_attn(*[layer.norm1(t)] * 3)[0]
            t = t + layer.multihead_attn(layer.norm2(t), keys, x)[0]
            t = t + layer.linear2(nn.functional.gelu(layer.linear1(layer.norm3(t))))
        t = part(nn.LayerNorm(d), f"{name}.decoder.norm.")(t)
        return (t * state[f"{name}.classifier.weight"]).sum(-1) + state[f"{name}.classifier.b"]

    aqn = stack("qhead", 1, state["qhead.query_embed.weight"].expand(len(x), -1, -1))
    m = aqn.shape[1]
    words = state["lhead.label_embedding.weight"][torch.arange(m) + m * (aqn <= 0)]
    return {"aqn": aqn, "final": part(nn.BatchNorm1d(m), "bn2.")(stack("lhead", 2, words))}


@torch.no_grad()
def test_logits_match_the_authors_code():
    state = load_file(reference("parity") / "head_weights.safetensors")
    case = load_file(reference("parity") / "head_case.safetensors")
    head = make_head("label2label", LabelSpace(tuple("abcdefg")), 32, **sizes(state)).eval()
    head.load_state_dict({k.removeprefix("head."): v for k, v in translate(state).items()})
    x = case["features"]
    for outputs in head(x), next(predict_batches(head, [x])), their_logits(state, x):
        for name in "aqn", "final":
            torch.testing.assert_close(outputs[name], case[f"{name}_logits"], atol=1e-4, rtol=0)


def their_state(backbone, d=2048, m=40):
    state = {f"backbone.{k}": v for k, v in backbone.state_dict().items()}
    state |= {f"bn2.{k}": v + 1 for k, v in nn.BatchNorm1d(m).state_dict().items()}
    for name, depth in ("qhead", 1), ("lhead", 2):
        decoder = nn.TransformerDecoder(nn.TransformerDecoderLayer(d, 4, d), depth, nn.LayerNorm(d))
        nn.init.normal_(decoder.layers[-1].linear2.bias)  # or the layers would be equal
        state |= {f"{name}.decoder.{k}": v for k, v in decoder.state_dict().items()}
        state[f"{name}.classifier.weight"] = torch.randn(1, m, d) / d**0.5
        state[f"{name}.classifier.b"] = torch.randn(1, m)
    return state | {
        "pos_embedding.pe": torch.zeros(1, d, 8, 8),
        "qhead.query_embed.weight": torch.randn(m, d),
        "lhead.label_embedding.weight": torch.randn(2 * m, d),
        "lhead.mask_embedding.weight": torch.randn(m, d),
    }


@torch.no_grad()
@pytest.mark.parametrize("name", ["test_resnet", "resnet50"])
def test_a_checkpoint_imports(name, tmp_path):
    torch.manual_seed(0)
    backbone, path = timm.create_model(name, zero_init_last=False).eval(), tmp_path / "a.pth"
    state = their_state(backbone, backbone.num_features)
    settings = {} if name == "resnet50" else {"backbone": name}
    torch.save({"state_dict": state, "epoch": 3, "arch": "resnet50", "best_acc1": 87.5}, path)
    network = label2label.import_checkpoint(
        path, tmp_path / "run", settings=settings
    ).load_network()[0]

    pixels = torch.randint(256, (1, 3, 250, 250)).byte()
    mean, std = (torch.tensor(backbone.pretrained_cfg[k]).view(3, 1, 1) for k in ("mean", "std"))
    expected = their_logits(state, backbone.forward_features((pixels / 255 - mean) / std))
    torch.testing.assert_close(network(pixels), expected, atol=1e-4, rtol=0)

    del state["lhead.decoder.norm.bias"]
    torch.save({"state_dict": state}, path)
    with pytest.raises(label2label.UserError, match="norm.bias"):
        label2label.import_checkpoint(path, tmp_path / "other", settings=settings)

"""What must hold for every method and every variant in the tables."""

import copy
from dataclasses import replace

import numpy as np
import pytest
import torch
from support import same_weights

from label2label.fitting.runner import get_run
from label2label.models.interface import LabelSpace
from label2label.models.registry import METHODS
from label2label.models.running import predict_batches, training_copy
from label2label.runs.spec import specify

ABLATIONS = {
    "label2label": [
        {},
        {"word_order": 0},
        {"image_positions": False},
        {"mask_ratio": 0},
        {"parent": "aqn"},
        {"parent": "aqn", "language_model": "mlp"},
        {"parent": "aqn", "language_model": "encoder"},
        {"aqn_norm": False, "mlm_norm": False},
        {"aqn_norm": False, "mlm_norm": True},
        {"aqn_norm": True, "mlm_norm": True},
    ],
    "aqn": [{}, {"image_positions": False}],
    "reconstruction": [{"reconstruct": what} for what in ("feature", "score", "label")],
    "lesa": [{}, {"attentions": 1}],
}
VARIANTS = [(method, settings) for method, own in ABLATIONS.items() for settings in own]
VARIANTS += [("label2label", {"query_encoder": True, "aqn_layers": 2, "loss": "weighted"})]
VARIANTS += [("label2label", {"reveal_words": 0.75})]
VARIANTS += [(method, {}) for method in METHODS if method not in dict(VARIANTS)]
each_variant = pytest.mark.parametrize(("method", "settings"), VARIANTS, ids=str)


def build(method, settings):
    torch.manual_seed(0)
    spec = specify("toy", method, "smoke", settings=settings | {"freeze_norm": True})
    network = spec.build(LabelSpace(tuple("abcde"), (0.3,) * 5, torch.randn(5, 8)))
    with torch.no_grad():  # biases start at zero and norms at one, which would hide mistakes
        for name, tensor in network.state_dict().items():
            if tensor.is_floating_point() and tensor.ndim == 1:
                tensor.add_(0.2 * (torch.rand_like if "var" in name else torch.randn_like)(tensor))
        for layer in network.backbone.body[::3]:  # or the features would hardly depend on the image
            torch.nn.init.kaiming_normal_(layer.weight)
    targets = torch.randint(2, (8, 5)).float()
    targets[0, 0] = torch.nan
    # Images of noise alone look alike, and a BatchNorm on their logits would magnify rounding.
    return network, (torch.rand(8, 3, 1, 1) * torch.randint(256, (8, 3, 48, 48))).byte(), targets


@each_variant
def test_flipping_the_test_labels_changes_no_prediction(method, settings, toy):
    flipped = np.where(toy.split[:, None] == "test", 1 - toy.values, toy.values)
    spec = specify("toy", method, "smoke", settings=settings | {"steps": 3, "keep": "best"})
    first, second = get_run(spec, toy), get_run(spec, replace(toy, values=flipped))
    assert first.folder != second.folder and first.metrics != second.metrics
    assert same_weights(first.folder, second.folder)
    for name, scores in first.scores().items():
        np.testing.assert_array_equal(scores, second.scores()[name])


@each_variant
def test_one_image_trains_and_every_parameter_learns(method, settings):
    network, pixels, targets = build(method, settings)
    network.train()(pixels[:1], targets[:1]).backward()
    learning = {name: p for name, p in network.named_parameters() if p.requires_grad}
    assert all(p.grad is not None and p.grad.isfinite().all() for p in learning.values())
    network(pixels, targets).backward()
    # A bias that is added to all the scores of a softmax, or before a BatchNorm, cannot learn.
    idle = [name for name, p in learning.items() if not p.grad.abs().max() > 1e-7]
    assert set(idle) <= {"head.attention.2.bias", "head.conv.1.bias"}
    alone, together = (network.eval()(x)["final"][:1] for x in (pixels[:1], pixels))
    torch.testing.assert_close(alone, together, atol=1e-4, rtol=0)


@each_variant
def test_the_fast_path_is_the_plain_one(method, settings):
    plain, pixels, targets = build(method, settings)
    # A ReLU's gradient jumps at zero, and rounding can put one of its many inputs on either side.
    for place in 2, 5, 8:
        plain.backbone.body[place] = torch.nn.SiLU()
    other = copy.deepcopy(plain)
    fast = training_copy(other)
    for _ in range(2):  # the second round follows a change of the weights
        losses = []
        for model in plain, fast:
            torch.manual_seed(1)
            losses.append(model.train()(pixels, targets))
            losses[-1].backward()
        torch.testing.assert_close(*losses, atol=1e-4, rtol=0)
        for ours, theirs in zip(other.parameters(), plain.parameters(), strict=True):
            if theirs.requires_grad:
                torch.testing.assert_close(ours.grad, theirs.grad, atol=1e-4, rtol=0)
                ours.data.sub_(0.1 * theirs.grad), theirs.data.sub_(0.1 * theirs.grad)
                ours.grad = theirs.grad = None
        outputs = next(predict_batches(other, [pixels]))
        torch.testing.assert_close(outputs, plain.eval()(pixels), atol=1e-4, rtol=0)

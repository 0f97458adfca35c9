"""Each tagging loss against plain loops, in value and in gradient."""

import math
from itertools import permutations, product

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from label2label.models import losses as ranking
from label2label.models.heads import lesa
from label2label.models.interface import LabelSpace
from label2label.models.registry import METHODS, make_head


def pairs(targets):
    cells = range(len(targets))
    return [(p, n) for p, n in product(cells, cells) if targets[p] == 1 and targets[n] == 0]


def looped_ranking(s, y):
    hinges = [1 + s[n] - s[p] for p, n in pairs(y) if 1 + s[n] - s[p] > 0]
    return sum(hinges) / max(len(hinges), 1)


def looped_warp(s, y):
    total = 0
    for label in range(len(s)):
        hinges = [1 + s[n] - s[p] for p, n in pairs(y) if p == label and 1 + s[n] - s[p] > 0]
        total += sum(1 / (i + 1) for i in range(len(hinges))) * sum(hinges) / max(len(hinges), 1)
    return total


def looped_ranknet(s, y):
    return sum((1 + (s[n] - s[p]).exp()).log() for p, n in pairs(y)) / max(len(pairs(y)), 1)


def looped_relevance(s, g, y):
    signs = [(c, 1 if y[c] == 1 else -1) for c in range(len(s)) if not math.isnan(y[c])]
    return sum(max(0, -sign * (s[c] - g[c])) for c, sign in signs)


def looped_distribution(s, y):
    votes = [s[:, c].exp() / s[:, c].exp().sum() for c in range(len(y)) if y[c] == 1]
    return sum(sum(vote[m] for vote in votes) ** 2 for m in range(len(s))) / len(s)


def looped_diversity(a):
    cosines = [u @ v / (u.norm() * v.norm()) for maps in a for u, v in permutations(maps, 2)]
    return sum(cosine**2 for cosine in cosines) ** 0.5


@settings(derandomize=True, max_examples=20, deadline=None, database=None)
@given(st.integers(0, 2**32), st.integers(1, 7), st.integers(1, 4))
def test_losses_equal_plain_loops(seed, labels, attentions):
    torch.manual_seed(seed)
    y = torch.tensor([0, 1, math.nan])[torch.randint(3, (5, labels))]
    y[0], y[1] = 0, 1  # an image with no label, and one with all
    x = torch.randn(5, attentions + 1, labels + 1, requires_grad=True)
    s, g, a = x[:, 0, 1:], x[:, 1, 1:], x[:, 1:]
    for ours, looped in [
        (ranking.ranking_loss(s, y), sum(map(looped_ranking, s, y)) / 5),
        (ranking.warp_loss(s, y), sum(map(looped_warp, s, y)) / 5),
        (ranking.ranknet_loss(s, y), sum(map(looped_ranknet, s, y)) / 5),
        (lesa.relevance_loss(s, g, y), sum(map(looped_relevance, s, g, y))),
        (lesa.distribution_loss(a[..., 1:], y), sum(map(looped_distribution, a[..., 1:], y)) / 5),
        (lesa.diversity_loss(a), looped_diversity(a)),
    ]:
        both = [loss + 0 * x.sum() for loss in (ours, looped)]
        torch.testing.assert_close(*both, atol=1e-4, rtol=1e-4)
        gradients = [torch.autograd.grad(loss, x, retain_graph=True)[0] for loss in both]
        torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("precision", [torch.float32, torch.bfloat16])
def test_no_label_all_labels_and_extreme_features_give_a_finite_loss(method, precision):
    torch.manual_seed(0)
    small = {"width": 8, "feedforward": 8, "clamp": None}
    options = {
        name: small[name] for name in METHODS[method].options_type.model_fields & small.keys()
    }
    head = make_head(method, LabelSpace(tuple("abc"), vectors=torch.randn(3, 4)), 8, **options)
    for value, scale in product((0.0, 1.0, math.nan), (1, 1e6)):
        with torch.autocast("cpu", enabled=precision == torch.bfloat16):
            loss = head.loss(scale * torch.randn(2, 8, 2, 2), torch.full((2, 3), value))
            assert head(torch.randn(2, 8, 2, 2))["final"].dtype == torch.float32
        loss.backward()
        assert 0 <= loss < math.inf
        assert all(p.grad.isfinite().all() for p in head.parameters())

"""Fit the default's probe on N synthetic summaries, which are made as they are read.

It writes the mAP on 5,000 others into a file: `python synthetic_probe.py N FILE`.
"""

import sys
from pathlib import Path

import numpy as np
import torch

from label2label.evaluation.metrics import metrics
from label2label.models.interface import LabelSpace
from label2label.models.transfer.head import Transfer
from label2label.transfer.linear_probe import fit_probe

BLOCKS = [256, 256, 256, 256]
PACK = 1000
n_images = int(sys.argv[1])
torch.manual_seed(0)
directions = torch.randn(sum(BLOCKS), 20) / sum(BLOCKS) ** 0.5


def summaries_of(pack):
    return torch.randn(PACK, sum(BLOCKS), generator=torch.Generator().manual_seed(1 + pack))


def truth_of(packs):
    chances = torch.empty(len(packs), PACK, 20)
    for position, pack in enumerate(packs):
        chances[position] = (2 * summaries_of(pack) @ directions - 4).sigmoid()
    return chances.flatten(0, 1).bernoulli().numpy().astype(np.int8)


def summaries():
    for pack in range(n_images // PACK):
        yield np.arange(PACK * pack, PACK * (pack + 1)), summaries_of(pack)


labels = LabelSpace(tuple(map(str, range(20))))
head = Transfer(labels, BLOCKS[0], [torch.nn.Identity()] * 3, None, 0, BLOCKS)
truth = truth_of(range(n_images // PACK))
fit_probe(head, summaries, truth, np.arange(n_images) % 3, np.arange(20_000))
others = range(10_000, 10_005)
new = torch.cat(list(map(summaries_of, others)))
logits = head.probe(new, head.text_scores(new)).numpy()
Path(sys.argv[2]).write_text(str(metrics(logits, truth_of(others), "logit")["mAP"]))

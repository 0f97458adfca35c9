"""Train a few runs on however many processes were launched, and keep their weights."""

import json
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from label2label.data.datasets.toy import read_toy
from label2label.fitting.runner import get_run
from label2label.runs.spec import specify

RUNS = {
    "label2label": {"aqn_norm": True},
    "lesa": {},
    # Some of this backbone's layers are never used.
    "fc": {"backbone": "test_efficientnet", "pretrained": False, "stage": -2},
    "aqn": {"aqn_norm": True, "batch_size": 2},  # each process has a lone image
}


def train_all(folder):
    toy = read_toy().take(slice(100))
    unknown = np.random.default_rng(0).random(toy.values.shape) < 0.3
    toy = replace(toy, values=np.where(unknown, np.int8(-1), toy.values))
    plain = {"precision": "fp32", "optimizer": "sgd", "steps": 3, "batch_size": 8}
    plain |= dict.fromkeys(("lr", "head_lr", "norm_lr"), 0.003)
    for method, settings in RUNS.items():
        get_run(specify("toy", method, "smoke", 0, plain | settings), toy, folder / method)


if __name__ == "__main__":
    train_all(Path(sys.argv[1]))
    backend = torch.distributed.group.WORLD._get_backend(torch.device("cpu"))
    (Path(sys.argv[1]) / "timeout.json").write_text(json.dumps(backend.options._timeout.days))

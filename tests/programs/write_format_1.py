"""Write `tests/format_1.zip`. Run it with the released package (commit a1180fc) on the path.

The runs are tiny, and trained on the synthetic data.
"""

import shutil
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import pandas as pd

import label2label
from label2label.data.toy import read_toy
from label2label.training import run as runs
from label2label.training.loop import Trainer

assert runs.FORMAT == 1
toy, folder = read_toy(), Path(tempfile.mkdtemp())
table = pd.DataFrame(toy.values[:60, :4], toy.images[:60], toy.labels[:4]).rename_axis("image")
table.to_csv(labels := folder / "labels.csv")
small = {"width": 8, "feedforward": 8, "steps": 6, "checks": 3}
tiny = small | {"backbone": "tiny", "pretrained": False, "size": 48}
own = {"dataset": labels, "images": toy.root}
for name, request in {
    "own": own | {"settings": tiny},
    "lesa": {"dataset": "toy", "method": "lesa", "profile": "smoke", "settings": small},
}.items():
    run = label2label.train(**request, out=folder / name)
    scores = label2label.predict(run, toy.paths(slice(60))).assign(image=toy.images[:60])
    scores.to_csv(folder / f"{name}.csv", index=False)

step = Trainer._step


def stopping(trainer, *batch):
    if trainer.history.step == trainer.per_check + 1 or trainer.spec.recipe.backbone != "tiny":
        raise InterruptedError
    return step(trainer, *batch)


Trainer._step = stopping
for name, request in {"stopped": {"method": "fc", "settings": tiny}, "default": {}}.items():
    with suppress(InterruptedError):
        label2label.train(**own, **request, out=folder / name)
shutil.make_archive(sys.argv[1].removesuffix(".zip"), "zip", folder)

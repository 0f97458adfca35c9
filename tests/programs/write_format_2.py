"""Write `tests/format_2.zip`. Run it with the released package (commit f203a92) on the path.

The runs are tiny, and trained on synthetic pictures, which the archive holds too.
"""

import os
import shutil
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import transformers
from PIL import Image
from tiny_models import save_mobilevit, save_siglip

import label2label
from label2label.data.toy import read_toy
from label2label.training import run as runs
from label2label.training.loop import Trainer

assert runs.FORMAT == 2
archive, toy = Path(sys.argv[1]).absolute().with_suffix(""), read_toy()
os.chdir(tempfile.mkdtemp(prefix="format-2-"))
Path("photos").mkdir(), Path("deep").mkdir()
names = [f"{i:02d}.png" for i in range(60)]
for i, (name, path) in enumerate(zip(names, toy.paths(), strict=False)):
    (image := Image.open(path)).resize((24, 24)).save(f"photos/{name}")
    grey = np.asarray(image.resize((12, 12)).convert("L"), np.uint16)
    Image.fromarray(grey * 4 ** (i % 4)).save(f"deep/{name}")  # in 8, 10, 12 and 14 bits
table = pd.DataFrame(toy.values[:60, :4], names, toy.labels[:4]).rename_axis("image")
table.to_csv("labels.csv"), table[:40].to_csv("first.csv")
transformers.set_seed(0)
save_siglip(Path("siglip"), width=8), save_mobilevit(Path("mobilevit"))

small = {"width": 8, "feedforward": 8, "steps": 6, "checks": 3, "size": 48, "precision": "fp32"}
smoke = {"profile": "smoke", "settings": small}
transfer = {"profile": "transfer", "settings": small | {"backbone": "hf:siglip"}}
mobile = small | {"backbone": "hf:mobilevit", "pretrained": True}
for name, request in {
    "own": smoke,
    "transfer": transfer | {"dataset": "first.csv"},
    "continued": {"init": "transfer"},
    "sixteen_bits": smoke | {"images": "deep", "method": "fc"},
    "hub": {"profile": "smoke", "method": "fc", "settings": mobile},
}.items():
    request = {"dataset": "labels.csv", "images": "photos"} | request
    run = label2label.train(**request, out=name)
    label2label.predict(run, request["images"]).to_csv(f"{name}.csv", index=False)
for name, int8 in {"fp32": False, "int8": True}.items():
    label2label.export("sixteen_bits", f"{name}.onnx", int8=int8)
    model = label2label.load(f"{name}.onnx", runtime="onnxruntime")
    model.predict("deep").to_csv(f"{name}.csv", index=False)

step = Trainer._step


def stopping(trainer, *batch):
    if trainer.history.step == trainer.per_check + 1:
        raise InterruptedError
    return step(trainer, *batch)


Trainer._step = stopping
with suppress(InterruptedError):
    label2label.train("labels.csv", images="photos", **transfer, out="stopped")
shutil.make_archive(str(archive), "zip")

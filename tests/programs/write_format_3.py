"""Writes `tests/format_3.zip`. Run it with the package of commit 18a2c55, in an empty folder."""

import json
import shutil
from pathlib import Path

import pandas as pd
from tiny_models import save_siglip

import label2label
from label2label.data.datasets.toy import read_toy

toy = read_toy()
Path("photos").mkdir()
for path in toy.paths(slice(60)):
    shutil.copy(path, "photos")
table = pd.DataFrame(toy.values[:60], toy.images[:60], toy.labels).reset_index(names="image")
table.to_csv("labels.csv", index=False)
table[:45].to_csv("first.csv", index=False)
table[45:].to_csv("more.csv", index=False)
save_siglip(Path("siglip"), width=8)

small = {"width": 8, "feedforward": 8, "steps": 6, "size": 48, "precision": "fp32"}
tiny = small | {"backbone": "tiny", "pretrained": False}
label2label.train("labels.csv", images="photos", profile="best", settings=tiny, out="mirrored")
frozen = small | {"backbone": "hf:siglip"}
label2label.train("first.csv", images="photos", profile="transfer", settings=frozen, out="transfer")
label2label.train("more.csv", images="photos", init="transfer", out="continued")
label2label.export("transfer", "fp32.onnx")
label2label.export("mirrored", "int8.onnx", int8=True)

thresholds = {}
for name in "mirrored", "transfer", "continued", "fp32.onnx", "int8.onnx":
    model = label2label.load(name)
    model.predict("photos")[:12].to_csv(f"{name.removesuffix('.onnx')}.csv", index=False)
    thresholds[name] = model.thresholds()
Path("thresholds.json").write_text(json.dumps(thresholds))
shutil.make_archive("../format_3", "zip")

"""The wheel works outside the checkout."""

import json

import pandas as pd
from support import ROOT, tool


def test_the_four_commands_run_from_the_wheel(toy, tmp_path):
    tool("pip", "wheel", "--no-deps", "--no-build-isolation", "--wheel-dir", tmp_path, ROOT)
    tool("pip", "install", "--no-deps", "--target", tmp_path / "site", *tmp_path.glob("*.whl"))
    place = {"cwd": tmp_path, "PYTHONPATH": tmp_path / "site", "HOME": tmp_path}
    where = tool("python", "-c", "from label2label.files import assets; print(assets())", **place)
    assert where.stdout.strip() == str(tmp_path / "site" / "label2label" / "_assets")

    table = pd.DataFrame(toy.values[:50], toy.images[:50], toy.labels).rename_axis("image")
    table.to_csv(tmp_path / "labels.csv")
    for command in [
        ["report", "03", "--dataset", "lfwa", "--from-records"],
        ["train", "labels.csv", "--images", toy.root, "--profile", "smoke", "--out", "run"],
        ["predict", "run", toy.root, "--out", "scores.csv"],
        ["evaluate", "--scores", "scores.csv", "--labels", "labels.csv", "--json"],
    ]:
        done = tool("label2label", *command, **place)
    assert json.loads(done.stdout)["images"] == 50
    assert (tmp_path / "label2label/reports/lfwa/cpu/03_attribute_errors.html").is_file()

"""The wheel works outside the checkout."""

import json
import os
import tomllib

import pandas as pd
import pytest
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


@pytest.mark.slow
def test_the_declared_minimum_versions_train_and_predict(toy, siglip, tmp_path):
    """It downloads several gigabytes."""
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    lowest = [line.split(",")[0].replace(">=", "==") for line in declared]
    tool("python", "-m", "venv", tmp_path / "old")
    python = tmp_path / "old" / "bin" / "python"
    tool(python, "-m", "pip", "install", "--quiet", "--no-compile", *lowest, ROOT)
    table = pd.DataFrame(toy.values[:50], toy.images[:50], toy.labels).rename_axis("image")
    table.to_excel(tmp_path / "labels.xlsx")
    program = tmp_path / "old" / "bin" / "label2label"
    for name in "tiny", "test_vit", "test_convnext", "swin_tiny_patch4_window7_224":
        train = ["train", "labels.xlsx", "--images", toy.root, "--profile", "smoke", "--out", name]
        tool(
            program,
            *train,
            f"--set=backbone={name}",
            "--set=pretrained=false",
            "--set=size=64",
            "--set=steps=2",
            cwd=tmp_path,
        )
        done = tool(program, "predict", name, toy.paths()[0], "--tags", cwd=tmp_path)
        assert done.stdout.startswith("image,tags")
    tagged = tool(program, "tag", toy.paths()[0], "--label", "red", "--backbone", siglip)
    assert tagged.stdout.startswith("image,red")
    tool(program, "review", "tiny", cwd=tmp_path, PATH=f"{python.parent}:{os.environ['PATH']}")

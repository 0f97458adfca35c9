"""The manual can be followed."""

import json
import re
import shlex
import shutil

import nbformat
import pytest
from support import ROOT, blocks, tool


def register(path, table, statement, line):
    notebook = nbformat.read(path, 4)
    cell = next(cell for cell in notebook.cells if f"\n{table}: " in cell.source)
    cell.source = cell.source.replace("#| export\n", f"#| export\n{statement}\n")
    cell.source = cell.source.replace("= {\n", f"= {{\n    {line}\n", 1)
    nbformat.write(notebook, path)


def test_a_method_and_a_data_set_are_added_as_described(toy, tmp_path):
    shutil.copy(ROOT / "settings.ini", tmp_path)
    for name in "nbs", "data_manifests", "published":
        shutil.copytree(ROOT / name, tmp_path / name, ignore=shutil.ignore_patterns(".*"))
    text, cells = (ROOT / "docs/extending.md").read_text(), blocks("extending.md", "python")
    for i, path in enumerate(["nbs/lib/models/peak.ipynb", "nbs/lib/data/shapes.ipynb"]):
        assert path in text
        own = [nbformat.v4.new_code_cell(code) for code in cells[2 * i : 2 * i + 2]]
        nbformat.write(nbformat.v4.new_notebook(cells=own), tmp_path / path)
    edits = re.findall(r"In `(\S+)`, add `(.+?)`, and `(.+?)` to\s`(\w+)`", text)
    for path, statement, line, table in edits:
        register(tmp_path / path, table, statement, line)
    (tmp_path / "data_manifests/shapes.yaml").write_text(blocks("extending.md", "yaml")[0])
    tool("nbdev_export", cwd=tmp_path)

    data = tmp_path / "data"
    shutil.copytree(toy.root, data / "shapes/images")
    lines = [f"{toy.images[i]} {toy.values[i, 0]} {toy.values[i, 4]}" for i in range(100)]
    (data / "shapes/labels.txt").write_text("\n".join(lines))
    for command in blocks("extending.md", "sh")[0].splitlines():
        tool(*shlex.split(command), cwd=tmp_path, PYTHONPATH=tmp_path, LABEL2LABEL_DATA=data)

    (path,) = (tmp_path / "reports/shapes/smoke").glob("02_train*.json")
    report = json.loads(path.read_text())
    assert report["title"].endswith("Shapes") and report["findings"][0].startswith("peak has")
    assert {"Setting": "peak_dropout", "Value": "0.0"} in report["tables"]["configuration"]


def test_the_api_examples_run():
    for code, shape in zip(blocks("api.md", "python"), [(240, 12), (4, 2)], strict=True):
        exec(code, names := {})
        assert names["logits"].shape == shape


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda p: p.name
)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [link for link in links if not (page.parent / link).exists()] == []

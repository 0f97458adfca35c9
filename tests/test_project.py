"""The notebooks are the source: they pass, are clean, and match what was exported."""

import ast
import re
import shutil
from graphlib import TopologicalSorter

import nbformat
import pytest
from support import ROOT, tool

NOTEBOOKS = [path for path in ROOT.glob("nbs/**/*.ipynb") if ".ipynb_checkpoints" not in path.parts]
SHARDS = {"guide": "[^a-z].*", "a to l": "[a-l].*", "m to z": "[m-z].*"}
TEACHING = [ROOT / "nbs" / "index.ipynb", *sorted(ROOT.glob("nbs/guide/*.ipynb"))]


def contents(folder, pattern):
    return {path.relative_to(folder): path.read_text() for path in folder.rglob(pattern)}


@pytest.fixture
def checkout(tmp_path):
    shutil.copy(ROOT / "settings.ini", tmp_path)
    shutil.copytree(ROOT / "nbs", tmp_path / "nbs", ignore=shutil.ignore_patterns(".*"))
    return tmp_path


@pytest.mark.parametrize("shard", SHARDS)
def test_notebooks(shard):
    """Together the shards are a plain `nbdev_test`. Each pays for importing torch only once."""
    names = [path.name for path in NOTEBOOKS if re.fullmatch(SHARDS[shard], path.name)]
    arguments = ["--file_re", f"^{SHARDS[shard]}$", "--n_workers", 0, "--timing"]
    done = tool("nbdev_test", *arguments)
    assert all(f"{name}: " in done.stdout for name in names)  # it also succeeds on nothing


@pytest.mark.parametrize("path", TEACHING, ids=lambda path: path.stem)
def test_the_tour_and_the_guide_have_their_outputs(path):
    outputs = [o for cell in nbformat.read(path, 4).cells for o in cell.get("outputs", [])]
    assert sum("image/png" in o.get("data", {}) for o in outputs) >= 3, "Commit it with outputs."
    assert not any(o.output_type == "error" for o in outputs) and path.stat().st_size < 1e6


def test_the_cells_that_need_pretrained_weights():
    path = "nbs/guide/5_new_labels.ipynb"
    assert "ipynb: " in tool("nbdev_test", "--path", path, "--flags", "weights", "--timing").stdout


def test_export_is_current(checkout):
    tool("nbdev_export", cwd=checkout)
    fresh, committed = (contents(root / "label2label", "*.py") for root in (checkout, ROOT))
    assert fresh == committed, "Run `make export`."


def test_notebooks_are_clean(checkout):
    before = contents(checkout, "*.ipynb")
    tool("nbdev_clean", cwd=checkout)
    after = contents(checkout, "*.ipynb")
    assert before and [name for name in before if before[name] != after[name]] == []


def test_ruff():
    tool("ruff", "check", ".")
    tool("ruff", "format", "--check", "nbs", "tests")


def test_mypy():
    tool("mypy")


LAYERS = """
    errors key_values files outputs progress jobs hub int8 own_losses drawing data models evaluation
    runs training transfer fitting inference analysis experiments reporting api __init__
    commands cli
"""


def test_imports_run_one_way():
    """A folder imports only from those before it, inside functions too, and no module in a
    circle."""
    package, layers, needs = ROOT / "label2label", LAYERS.split(), {}
    files = {p.relative_to(package).with_suffix("").parts: p for p in package.rglob("*.py")}
    for module, path in files.items():
        needs[module] = set()
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom) and (node.level or "label2label" in node.module):
                named = (node.module or "").split(".")[not node.level :]
                target = (*module[: -node.level if node.level else 0], *filter(None, named))
                found = {(*target, each.name) for each in node.names} & files.keys() or {target}
                assert found <= files.keys(), f"{path} imports {found}, which has moved"
                needs[module] |= found
    upward = [(m, n) for m in needs for n in needs[m] if layers.index(n[0]) > layers.index(m[0])]
    assert sum(map(len, needs.values())) > 400 and upward == []
    TopologicalSorter(needs).prepare()

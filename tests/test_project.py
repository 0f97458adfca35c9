"""The notebooks are the source: they pass, are clean, and match what was exported."""

import shutil

import nbformat
import pytest
from support import ROOT, tool

LIBRARY = sorted(path for path in (ROOT / "nbs" / "lib").rglob("*.ipynb") if "/." not in str(path))
TEACHING = [ROOT / "nbs" / "index.ipynb", *sorted(ROOT.glob("nbs/guide/*.ipynb"))]


def contents(folder, pattern):
    return {path.relative_to(folder): path.read_text() for path in folder.rglob(pattern)}


@pytest.fixture
def checkout(tmp_path):
    shutil.copy(ROOT / "settings.ini", tmp_path)
    shutil.copytree(ROOT / "nbs", tmp_path / "nbs", ignore=shutil.ignore_patterns(".*"))
    return tmp_path


@pytest.mark.parametrize("folder", sorted({path.parent for path in LIBRARY}), ids=lambda p: p.name)
def test_library_notebooks(folder):
    others = "^(" + "|".join(path.name for path in folder.iterdir() if path.is_dir()) + ")$"
    done = tool(
        "nbdev_test", "--path", folder, "--skip_folder_re", others, "--n_workers", 0, "--timing"
    )
    # nbdev_test also succeeds when it finds nothing.
    assert all(f"{path.name}: " in done.stdout for path in LIBRARY if path.parent == folder)


@pytest.mark.parametrize("path", TEACHING, ids=lambda path: path.stem)
def test_the_tour_and_the_guide(path):
    assert f"{path.name}: " in tool("nbdev_test", "--path", path, "--timing").stdout
    outputs = [o for cell in nbformat.read(path, 4).cells for o in cell.get("outputs", [])]
    assert sum("image/png" in o.get("data", {}) for o in outputs) >= 3, "Commit it with outputs."
    assert not any(o.output_type == "error" for o in outputs) and path.stat().st_size < 1e6


@pytest.mark.slow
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

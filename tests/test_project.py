"""The notebooks are the source: they pass, are clean, and match what was exported."""

import shutil

import pytest
from support import ROOT, tool

LIBRARY = sorted(path for path in (ROOT / "nbs" / "lib").rglob("*.ipynb") if "/." not in str(path))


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


def test_the_tour():
    assert "index.ipynb: " in tool("nbdev_test", "--path", "nbs/index.ipynb", "--timing").stdout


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

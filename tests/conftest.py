import os
import shutil
import tempfile

import pytest

_SCRATCH = tempfile.mkdtemp(prefix="label2label-tests-")
_COUNTS = {}


def pytest_configure(config):
    """Keep the tests' runs out of the user's folder; parallel workers share the first one's."""
    if not hasattr(config, "workerinput"):
        os.environ["LABEL2LABEL_RUNS"] = os.environ.get("LABEL2LABEL_TEST_RUNS", _SCRATCH)
    os.environ["OMP_NUM_THREADS"] = os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    os.environ.setdefault("CUDA_VISIBLE_DEVICES", "")  # the tests' tolerances are those of a CPU
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # the tests start Python a hundred times


def pytest_collection_modifyitems(items):
    """The longest tests go first, so that no worker is left alone with one at the end."""
    longest = ["default_model", "site", "project", "wheel", "clusters", "reports"]
    items.sort(key=lambda item: item.path.stem.removeprefix("test_") not in longest)


def pytest_terminal_summary(terminalreporter):
    _COUNTS.update({kind: len(found) for kind, found in terminalreporter.stats.items()}, ran=1)


def pytest_unconfigure(config):
    shutil.rmtree(_SCRATCH, ignore_errors=True)
    if _COUNTS and not hasattr(config, "workerinput"):
        failed = _COUNTS.get("failed", 0) + _COUNTS.get("error", 0)
        print(f"{_COUNTS.get('passed', 0)} passed, {failed} failed")


@pytest.fixture(scope="session")
def toy():
    from label2label.data.datasets.toy import read_toy

    return read_toy()


@pytest.fixture
def real_data(monkeypatch):
    from support import reference

    monkeypatch.setenv("LABEL2LABEL_DATA", str(reference("data")))
    return reference("data")


@pytest.fixture(scope="session")
def sheet(toy):
    """200 of the synthetic images, as a user's table."""
    import pandas as pd

    return pd.DataFrame(toy.values[:200], toy.images[:200], toy.labels).reset_index(names="image")


@pytest.fixture(scope="session")
def siglip(tmp_path_factory):
    """The folder of a tiny SigLIP with random weights, stored in bf16."""
    import torch
    from tiny_models import save_siglip

    torch.manual_seed(0)
    save_siglip(folder := tmp_path_factory.mktemp("siglip"))
    return folder

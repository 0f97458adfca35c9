import os
import shutil
import tempfile

import pytest

_SCRATCH = tempfile.mkdtemp(prefix="label2label-tests-")
_COUNTS = {}


def pytest_configure(config):
    """Keep the tests' runs out of the user's folder; parallel workers share the first one's."""
    if not hasattr(config, "workerinput"):
        os.environ["LABEL2LABEL_RUNS"] = _SCRATCH
    os.environ["OMP_NUM_THREADS"] = "1"


def pytest_terminal_summary(terminalreporter):
    _COUNTS.update({kind: len(found) for kind, found in terminalreporter.stats.items()}, ran=1)


def pytest_unconfigure(config):
    shutil.rmtree(_SCRATCH, ignore_errors=True)
    if _COUNTS and not hasattr(config, "workerinput"):
        failed = _COUNTS.get("failed", 0) + _COUNTS.get("error", 0)
        print(f"{_COUNTS.get('passed', 0)} passed, {failed} failed")


@pytest.fixture(scope="session")
def toy():
    from label2label.data.toy import read_toy

    return read_toy()


@pytest.fixture
def real_data(monkeypatch):
    from support import reference

    monkeypatch.setenv("LABEL2LABEL_DATA", str(reference("data")))
    return reference("data")

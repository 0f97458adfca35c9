"""What several test files need."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


def reference(name):
    """Material that cannot be shipped. A test that needs it is skipped without it."""
    path = Path(os.environ.get("LABEL2LABEL_REFERENCE", ROOT.parent / "shared")) / name
    if not path.exists():
        pytest.skip(f"needs the reference folder's {name}; see docs/development.md")
    return path


def tool(name, *arguments, status=0, cwd=ROOT, **environment):
    """Run a program of this environment, and check its exit status."""
    command = [Path(sys.executable).parent / name, *arguments]
    done = subprocess.run(
        [str(part) for part in command],
        cwd=cwd,
        env=os.environ | {name: str(value) for name, value in environment.items()},
        capture_output=True,
        text=True,
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done


def same_weights(first, second):
    from safetensors.torch import load_file

    a, b = (load_file(folder / "weights.safetensors") for folder in (first, second))
    return a.keys() == b.keys() and all(a[name].equal(b[name]) for name in a)

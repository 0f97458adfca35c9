"""What several test files need."""

import io
import os
import re
import subprocess
import sys
import warnings
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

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


def command(*arguments, status=0):
    """Run `label2label` in this process, which saves importing torch. Returns both streams."""
    from label2label.cli import main

    out, errors, code = io.TextIOWrapper(io.BytesIO(), "utf-8"), io.StringIO(), 0
    with (
        mock.patch.object(sys, "argv", ["label2label", *map(str, arguments)]),
        redirect_stdout(out),
        redirect_stderr(errors),
        warnings.catch_warnings(action="always", category=UserWarning),
    ):
        try:
            main()
        except SystemExit as stop:
            code = stop.code or 0
    out.seek(0)
    done = SimpleNamespace(stdout=out.read(), stderr=errors.getvalue())
    assert code == status, done
    return done


def blocks(page, language):
    """The code examples of a page of the manual."""
    return re.findall(rf"```{language}\n(.*?)\n```", (ROOT / "docs" / page).read_text(), re.DOTALL)


def without(*packages):
    """The start of a program that cannot import `packages`."""
    return f"import sys; sys.modules.update(dict.fromkeys({list(packages)}))\n"

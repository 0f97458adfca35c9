"""The site builds, its links lead somewhere, and it loads nothing from the network."""

import os
import re
import shutil
import subprocess
import sys
from functools import cache
from html import unescape
from urllib.parse import unquote, urlsplit

import nbformat
import pytest
from support import ROOT

import label2label


@cache
def text_of(page):
    return page.read_text()


@pytest.mark.skipif(not shutil.which("quarto"), reason="needs Quarto")
def test_the_site(tmp_path):
    source = tmp_path / "source"
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(".*", "_docs", "runs?", "build"))
    environment = os.environ | {"QUARTO_PYTHON": sys.executable}
    subprocess.run(["quarto", "render", "--quiet"], cwd=source, env=environment, check=True)
    site = source / "_docs"
    pages = list(site.rglob("*.html"))
    assert len(pages) > 200 and "mask_ratio" in (site / "search.json").read_text()

    broken = set()
    for page in pages:
        assert not re.search(r'(<link[^>]* href|src)="(https?:)?//', text_of(page)), page
        for link in set(
            re.findall(r'<(?:a|img|link|script)[^>]* (?:href|src)="([^"]*)"', text_of(page))
        ):
            url = urlsplit(unescape(link))
            target = (page.parent / unquote(url.path)).resolve() if url.path else page
            anchor = f'id="{unquote(url.fragment)}"' if url.fragment else ""
            if not url.scheme and not (
                target.is_file() and (not anchor or anchor in text_of(target))
            ):
                broken.add(f"{page.relative_to(site)}: {link}")
    assert not broken
    for style in site.rglob("*.css"):
        assert not re.search(r"(url\(|@import)\s*[\"']?(https?:)?//", style.read_text()), style


def test_the_reference_is_current():
    cells = nbformat.read(ROOT / "nbs/reference.ipynb", 4).cells
    first, *others = (cell for cell in cells if cell.cell_type == "code")
    exec(first.source, names := {})
    shown = [cell.outputs[0].data["text/markdown"] for cell in others]
    assert shown == [eval(cell.source, names).data for cell in others], "Run the notebook."
    assert all(f"### {name}" in shown[0] for name in label2label.__all__ if name.islower())

"""The site builds, its links lead somewhere, and it loads nothing from the network."""

import re
import shutil
from functools import cache
from html import unescape
from urllib.parse import unquote, urlsplit

import nbformat
import pytest
from support import ROOT, tool

import label2label


@cache
def text_of(page):
    return page.read_text()


def leads_somewhere(link, page):
    url = urlsplit(unescape(link))
    target = (page.parent / unquote(url.path)).resolve() if url.path else page
    if url.scheme or not target.is_file():
        return bool(url.scheme)
    return not url.fragment or f'id="{unquote(url.fragment)}"' in text_of(target)


@pytest.mark.skipif(not shutil.which("quarto"), reason="needs Quarto")
def test_the_site(tmp_path):
    tool("python", "web/build_site.py", site := tmp_path / "site")
    pages = list(site.rglob("*.html"))
    assert len(pages) > 200 and "mask_ratio" in (site / "search.json").read_text()

    broken = set()
    for page in pages:
        assert "::: {" not in text_of(page), page  # Quarto could not read a cell
        assert not re.search(r'(<link[^>]* href|src)="(https?:)?//', text_of(page)), page
        links = re.findall(r'<(?:a|img|link|script)[^>]* (?:href|src)="([^"]*)"', text_of(page))
        broken |= {f"{page.name}: {link}" for link in set(links) if not leads_somewhere(link, page)}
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

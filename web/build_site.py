"""Build the documentation site in the folder that is given. `make docs` runs this."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from execnb.nbio import write_nb
from nbdev.process import NBProcessor

ROOT = Path(__file__).parent.parent


def stage(source: Path) -> None:
    """Copy the site's sources. nbdev removes its own directives, which Quarto would misread."""
    for name in "docs", "nbs", "reports":
        shutil.copytree(ROOT / name, source / name, ignore=shutil.ignore_patterns(".*", "records"))
    for name in "README.md", "CHANGELOG.md", "CITATION.cff", "LICENSE":
        shutil.copy(ROOT / name, source)
    for name in "_quarto.yml", "site.css":
        shutil.copy(ROOT / "web" / name, source)
    for path in source.glob("nbs/**/*.ipynb"):
        processor = NBProcessor(path)
        processor.process()
        for cell in processor.nb.cells:
            if cell.cell_type == "code" and cell.get("outputs") and "plot_flow(" in cell.source:
                cell.source = f"#| echo: false\n{cell.source}"  # a diagram needs no code
        write_nb(processor.nb, path)


def finish(page: Path) -> None:
    """Make a page work without the network, and lead a report's links into the site."""
    html = page.read_text(encoding="utf-8")
    # Quarto adds jQuery and RequireJS for notebook widgets, of which we have none.
    html = re.sub(r'<script[^>]* src="https?://[^>]*></script>', "", html)
    html = re.sub(r"<script[^>]*>define\('jquery'.*?</script>", "", html)
    html = re.sub(r'(href="\.\./[\w./]+)\.(md|ipynb)"', r'\1.html"', html)
    page.write_text(html, encoding="utf-8")


with tempfile.TemporaryDirectory() as folder:
    stage(Path(folder))
    environment = os.environ | {"QUARTO_PYTHON": sys.executable}
    subprocess.run(["quarto", "render", "--quiet"], cwd=folder, env=environment, check=True)
    built = Path(folder, "_site")
    for page in built.rglob("*.html"):
        finish(page)
    shutil.copytree(built, sys.argv[1], dirs_exist_ok=True)

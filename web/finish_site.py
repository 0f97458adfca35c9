"""Quarto runs this after rendering: no page may need the network, and reports link to the site."""

import os
import re
from pathlib import Path

site = Path(os.environ["QUARTO_PROJECT_OUTPUT_DIR"])
for page in site.rglob("*.html"):
    html = page.read_text(encoding="utf-8")
    # Quarto adds jQuery and RequireJS for notebook widgets, of which we have none.
    html = re.sub(r'<script[^>]* src="https?://[^>]*></script>', "", html)
    html = re.sub(r"<script[^>]*>define\('jquery'.*?</script>", "", html)
    html = re.sub(r'(href="\.\./[\w./]+)\.(md|ipynb)"', r'\1.html"', html)
    page.write_text(html, encoding="utf-8")

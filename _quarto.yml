# The documentation site. `make docs` builds it in _docs.
project:
  type: website
  output-dir: _docs
  render: [README.md, CHANGELOG.md, docs/*.md, nbs/**/*.ipynb, nbs/guide/README.md]
  resources: [reports/index.html, reports/*/*/*.html]
  post-render: web/finish_site.py

website:
  title: label2label
  search: true
  navbar:
    left:
      - {text: What replicates, href: reports/index.html}
      - {text: Tour, href: nbs/index.ipynb}
      - {text: Guide, href: nbs/guide/README.md}
      - {text: Reference, href: nbs/reference.ipynb}
  sidebar:
    collapse-level: 1
    contents:
      - {text: Home, href: README.md}
      - {text: Tour, href: nbs/index.ipynb}
      - {section: Guide, contents: nbs/guide/*.ipynb}
      - {section: Manual, contents: docs/*.md}
      - {section: Report notebooks, contents: "nbs/[01]*.ipynb"}
      - {section: Methods, contents: nbs/lib/models/heads/*.ipynb}
      - {text: Reference, href: nbs/reference.ipynb}
      - {text: Changes, href: CHANGELOG.md}

format:
  html:
    theme: default  # the others load fonts from the network
    css: web/site.css
    toc: true
    html-math-method: mathml
    code-overflow: wrap
    from: markdown+lists_without_preceding_blankline+gfm_auto_identifiers

# The documentation site, which build_site.py renders. Paths are from the project's root.
project:
  type: website
  render: [README.md, CHANGELOG.md, docs/*.md, nbs/**/*.ipynb, nbs/guide/README.md]
  resources: [reports/index.html, reports/*/*/*.html, reports/benchmarks/*.txt]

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
      - section: Report notebooks
        contents:
          - nbs/01_datasets.ipynb
          - nbs/02_train.ipynb
          - nbs/03_attribute_errors.ipynb
          - nbs/04_transformer_baselines.ipynb
          - nbs/05_attention.ipynb
          - nbs/06_ablations.ipynb
          - nbs/07_tagging.ipynb
          - nbs/08_zero_shot.ipynb
          - nbs/09_complexity.ipynb
          - nbs/10_search.ipynb
          - nbs/11_best.ipynb
          - nbs/12_transfer.ipynb
          - nbs/13_experiment.ipynb
      - {section: Methods, contents: nbs/lib/models/heads/*.ipynb}
      - {text: Reference, href: nbs/reference.ipynb}
      - {text: Changes, href: CHANGELOG.md}

format:
  html:
    theme: default  # the others load fonts from the network
    css: site.css
    grid: {body-width: 900px}
    toc: true
    html-math-method: mathml
    code-overflow: wrap
    from: markdown+lists_without_preceding_blankline+gfm_auto_identifiers-implicit_figures

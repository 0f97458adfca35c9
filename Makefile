PYTHON ?= python3
BIN := .venv/bin

.PHONY: report reports docs test quick benchmarks install lab export gpu-check

# A report from the built-in synthetic data.
report: install
	$(BIN)/label2label report 04 --out build/reports

# The committed reports and their notebooks' outputs, from the records.
reports: install
	$(BIN)/label2label report --from-records
	$(BIN)/python -c "from label2label.reporting.execute import renew_outputs; renew_outputs()"
	$(BIN)/nbdev_clean

# The site, in _docs. It needs Quarto.
docs: install
	rm -rf _docs
	$(BIN)/python web/build_site.py _docs

# Every check that is no benchmark.
test: install
	$(BIN)/pytest --numprocesses 2 --dist worksteal

# For work in between: the export, ruff, the readers, the methods and the statistics.
QUICK := any_layout cases label_files methods ridge statistics tag_formats tagging_losses
quick: install
	$(BIN)/pytest --numprocesses 2 --dist worksteal $(QUICK:%=tests/test_%.py) \
		tests/test_project.py -k "not (test_notebooks or test_mypy)"

benchmarks: install
	$(BIN)/pytest -m slow -s

lab: install
	$(BIN)/pip install --quiet --editable ".[lab]"
	$(BIN)/jupyter lab --allow-root --LabApp.default_url=/lab/tree/nbs/index.ipynb

# Does it work on this GPU, and how fast? It installs nothing; docs/clusters.md lists what it needs.
gpu-check:
	$(or $(wildcard $(BIN)/python),$(PYTHON)) -c "from label2label.experiments.gpu_check import main; main()"

# After editing a notebook.
export: install
	$(BIN)/ruff format --quiet nbs tests
	$(BIN)/nbdev_clean
	$(BIN)/nbdev_export
	$(BIN)/python -c "from label2label.runs.settings_page import *; print(settings_page())" > docs/settings.md

install: .venv/installed

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch $@

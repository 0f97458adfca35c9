"""Every report notebook runs, and the committed reports follow from the committed records."""

import json
import re

import pytest
from support import ROOT, command, tool

import label2label
from label2label.reporting.execute import report_notebooks


def test_a_report_through_papermill(tmp_path):
    parameters = ["-p", "profile", "smoke", "-p", "out", tmp_path, "-p", "from_records", "false"]
    done = tool("papermill", "nbs/02_train.ipynb", tmp_path / "out.ipynb", *parameters)
    assert "Runs needed" in done.stderr and "ERROR" not in done.stderr
    content = json.loads((tmp_path / "toy/smoke/02_train.json").read_text())
    assert content["runs"] and not content["from_records"]


@pytest.mark.parametrize("name", report_notebooks())
def test_every_report_on_the_toy_data(name, tmp_path, no_kernels):
    label2label.report(name, profile="smoke", out=tmp_path)
    path = tmp_path / "toy" / "smoke" / f"{name}.html"
    html, content = path.read_text(), json.loads(path.with_suffix(".json").read_text())
    assert (content["dataset"], content["profile"], content["seeds"]) == ("toy", "smoke", 1)
    assert content["findings"] and content["tables"] and all(content["tables"].values())
    assert not content["runs"] or "synthetic" in html
    assert not re.search(r'(src|href)="(?!data:|../../index.html)|<script', html)  # offline
    assert f"{name}.html" in (tmp_path / "index.html").read_text()


def test_the_committed_reports_follow_from_their_records(tmp_path, monkeypatch, no_kernels):
    monkeypatch.setenv("LABEL2LABEL_DATA", str(tmp_path / "data"))
    monkeypatch.setenv("LABEL2LABEL_RUNS", str(tmp_path / "runs"))
    command("report", "--from-records", "--out", tmp_path / "out")
    rebuilt = sorted((tmp_path / "out").glob("[!r]*/*/*.json"))
    assert len(rebuilt) == len(json.loads((ROOT / "reports/records/catalogue.json").read_text()))
    for path in rebuilt:
        committed = ROOT / "reports" / path.relative_to(tmp_path / "out")
        ours, theirs = (json.loads(file.read_text()) for file in (path, committed))
        assert (ours["tables"], ours["runs"]) == (theirs["tables"], theirs["runs"]), committed

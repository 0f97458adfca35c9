"""Every report notebook runs, and the committed reports follow from the committed records."""

import json
import re

import pytest
from support import ROOT, tool

from label2label.reporting.execute import report_notebooks


@pytest.mark.parametrize("name", report_notebooks())
def test_report_through_papermill(name, tmp_path):
    parameters = ["-p", "profile", "smoke", "-p", "out", tmp_path, "-p", "from_records", "false"]
    done = tool("papermill", report_notebooks()[name], tmp_path / "out.ipynb", *parameters)
    assert "Runs needed" in done.stderr and "ERROR" not in done.stderr
    path = tmp_path / "toy" / "smoke" / f"{name}.html"
    html, content = path.read_text(), json.loads(path.with_suffix(".json").read_text())
    assert (content["dataset"], content["profile"], content["seeds"]) == ("toy", "smoke", 1)
    assert content["findings"] and content["tables"] and all(content["tables"].values())
    assert not content["runs"] or "synthetic" in html
    assert not re.search(r'(src|href)="(?!data:|../../index.html)|<script', html)  # offline
    assert f"{name}.html" in (tmp_path / "index.html").read_text()


def test_the_committed_reports_follow_from_their_records(tmp_path):
    nothing = {"LABEL2LABEL_DATA": tmp_path / "data", "LABEL2LABEL_RUNS": tmp_path / "runs"}
    tool("label2label", "report", "--from-records", "--out", tmp_path / "out", **nothing)
    rebuilt = sorted((tmp_path / "out").glob("[!r]*/*/*.json"))
    assert any(path.match("lfwa/cpu/06_ablations.json") for path in rebuilt)
    for path in rebuilt:
        committed = ROOT / "reports" / path.relative_to(tmp_path / "out")
        ours, theirs = (json.loads(file.read_text()) for file in (path, committed))
        assert (ours["tables"], ours["runs"]) == (theirs["tables"], theirs["runs"]), committed

"""Every report notebook runs, and the committed reports follow from the committed records."""

import base64
import json
import re
import shutil
import subprocess
import symtable
from html.parser import HTMLParser

import nbformat
import pytest
from support import ROOT, command, tool, without

import label2label
from label2label.reporting.execute import report_notebooks, with_outputs
from label2label.reporting.parameters import SHARED, catalogue

WORDS = {"replicates", "smaller", "published gain ruled out", "reversed", "inconclusive"}


def test_a_report_through_papermill(tmp_path):
    parameters = ["-p", "profile", "smoke", "-p", "out", tmp_path, "-p", "from_records", "false"]
    done = tool("papermill", "nbs/02_train.ipynb", tmp_path / "out.ipynb", *parameters)
    assert "Runs that this table needs" in done.stderr and "ERROR" not in done.stderr
    content = json.loads((tmp_path / "toy/smoke/02_train.json").read_text())
    assert content["runs"] and not content["from_records"]


@pytest.mark.parametrize("name", report_notebooks())
def test_every_report_on_the_toy_data(name, tmp_path):
    label2label.report(name, profile="smoke", out=tmp_path)
    (path,) = tmp_path.glob(f"toy/smoke/{name}*.html")
    html, content = path.read_text(), json.loads(path.with_suffix(".json").read_text())
    assert (content["dataset"], content["profile"], content["seeds"]) == ("toy", "smoke", 1)
    assert content["findings"] and content["tables"] and all(content["tables"].values())
    assert not content["runs"] or "synthetic" in html
    assert not re.search(r'(src|href)="(?!data:|#|../../index.html)|<script', html)  # offline
    assert path.name in (tmp_path / "index.html").read_text()
    assert not re.search(r"\bnan\b|None|−0\.00\b", " ".join(content["findings"]))
    for line in content["tables"].get("verdicts", []):
        if "Rounds" not in line and line["Ours, gap"] is not None:
            sign = -1 if "lower is better" in line["Metric"] else 1
            gap = sign * (line["Ours, A"] - line["Ours, B"])
            assert line["Ours, gap"] == pytest.approx(gap, abs=1e-3)
            assert line["Seeds"] > 1 or line["Verdict"] == "inconclusive"
    for anchor in content["tables"]:
        assert f'id="{anchor}"' in html


@pytest.fixture
def no_data(tmp_path, monkeypatch):
    monkeypatch.setenv("LABEL2LABEL_DATA", str(tmp_path / "data"))
    monkeypatch.setenv("LABEL2LABEL_RUNS", str(tmp_path / "runs"))


@pytest.mark.parametrize("name", sorted({entry["notebook"] for entry in catalogue()}))
def test_the_committed_reports_follow_from_their_records(name, tmp_path, no_data):
    command("report", name, "--from-records", "--out", tmp_path / "out")
    rebuilt = sorted((tmp_path / "out").glob("[!r]*/*/*.json"))
    assert len(rebuilt) == len(list((ROOT / "reports").glob(f"*/*/{name}.json")))
    for path in rebuilt:
        committed = ROOT / "reports" / path.relative_to(tmp_path / "out")
        ours, theirs = (json.loads(file.read_text()) for file in (path, committed))
        for part in "tables", "runs", "findings":
            assert ours[part] == theirs[part], committed


def shown(notebook):
    """A notebook's outputs. A picture's bytes depend on the machine's fonts, so it only counts."""
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    return [output.data.get("text/html", list(output.data)) for output in outputs]


@pytest.mark.parametrize("name", report_notebooks())
def test_a_notebooks_committed_outputs_follow_from_the_records(name, no_data):
    path = report_notebooks()[name]
    committed = shown(nbformat.read(path, 4))
    assert len(committed) > 3 and committed == shown(with_outputs(path)), "Run `make reports`."


@pytest.mark.parametrize("name", report_notebooks())
def test_no_variable_of_a_notebook_is_taken_for_a_parameter(name):
    cells = nbformat.read(report_notebooks()[name], 4).cells
    code = [c.source for c in cells if c.cell_type == "code" and not c.metadata.get("tags")]
    names = symtable.symtable("\n".join(code), name, "exec").get_symbols()
    bound = {each.get_name() for each in names if each.is_assigned() or each.is_imported()}
    assert "report" in bound and not bound & set(SHARED) - {"train_missing"}


def test_a_reader_adds_a_row_and_a_claim(tmp_path, no_data):
    notebook = nbformat.read(report_notebooks()["06_ablations"], 4)
    cell = next(cell for cell in notebook.cells if "masking = " in cell.source)
    cell.source = cell.source.replace("{\n", '{\n"Mine": Row("label2label", mask_ratio=0.3),\n')
    cell.source += '\nmasking.claim("More is better", better="Mine", worse=MASKED)\nprint(6 * 7)'
    nbformat.write(notebook, tmp_path / "mine.ipynb")
    label2label.report(str(tmp_path / "mine.ipynb"), from_records=True, out=tmp_path)
    html = (tmp_path / "lfwa/best/06_ablations.html").read_text()
    assert html.count("Rows without a record: &#39;Mine&#39;.") == 1 and "<pre>42" in html
    assert "More is better: not measured" in html and html.count("mask_ratio=0.3") == 1


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        (["datset", "lfwa"], "Did you mean 'dataset'"),
        (["dataset", "lfwa"], "-p from_records true"),
        (["dataset", "labels.csv"], "-p images"),
    ],
)
def test_papermill_is_refused_in_its_own_words(parameters, message, tmp_path, no_data):
    (tmp_path / "labels.csv").write_text(
        "image,tags\n" + "".join(f"{i}.jpg,cat\n" for i in range(9))
    )
    notebook = report_notebooks()["06_ablations"]
    done = tool("papermill", notebook, "out.ipynb", "-p", *parameters, status=1, cwd=tmp_path)
    assert message in done.stderr


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_every_latex_download_compiles(tmp_path):
    pages = "".join(path.read_text() for path in (ROOT / "reports").rglob("*.html"))
    found = re.findall(r'\.tex" href="data:text/plain;base64,(.*?)"', pages)
    tables = [base64.b64decode(each).decode() for each in set(found)]
    start = r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}"
    (tmp_path / "all.tex").write_text("\n\\clearpage\n".join([start, *tables, r"\end{document}"]))
    arguments = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "all.tex"]
    done = subprocess.run(arguments, cwd=tmp_path, capture_output=True, errors="replace")
    assert len(tables) > 100 and done.returncode == 0, done.stdout[-2000:]


class Tables(HTMLParser):
    """The tables of a page as a reader sees them: rows of cells, each a list of its texts."""

    def __init__(self, path):
        super().__init__()
        self.tables, self.links, self.cell = [], {}, None
        self.feed(path.read_text())

    def handle_starttag(self, tag, attributes):
        if tag == "table":
            self.tables.append([])
        elif tag == "tr":
            self.tables[-1].append([])
        elif tag in ("td", "th"):
            self.tables[-1][-1].append(cell := [])
            self.cell = cell
        elif tag == "a" and self.cell is not None:
            self.links[id(self.cell)] = dict(attributes)["href"]

    def handle_endtag(self, tag):
        self.cell = None if tag in ("td", "th") else self.cell

    def handle_data(self, text):
        if self.cell is not None and text.strip():
            self.cell.append(text.strip())


def number(cell):
    return float(cell[-1].replace("−", "-").replace(",", ""))


def verdict_from(line, note):
    """The verdict that the figures on a page give, or None where rounding hides it."""
    low, high = number(line["95 % from"]), number(line["95 % to"])
    (published,) = (cell for name, cell in line.items() if name.startswith("Published"))
    gap = None if "direction only" in note or published == ["–"] else number(published)
    if 0 in (low, high) or gap == high:
        return None
    falls_short = gap is not None and high < gap
    if low > 0:
        return "smaller" if falls_short else "replicates"
    if high < 0:
        return "reversed"
    return "published gain ruled out" if falls_short else "inconclusive"


def test_every_verdict_on_the_scoreboard_follows_from_the_page_that_it_links_to():
    index, n_gaps, n_verdicts = Tables(ROOT / "reports/index.html"), 0, 0
    pages = {path: Tables(path).tables for path in (ROOT / "reports").glob("*/*/*.html")}
    for claim, *cells in (row for table in index.tables[2:4] for row in table[1:]):
        for cell in (cell for cell in cells if cell and index.links[id(cell)] != "#pooled"):
            verdicts, *others = pages[ROOT / "reports" / index.links[id(cell)]]
            row = next(row for row in verdicts if row[0][0] == claim[0])
            line, note = dict(zip((h[0] for h in verdicts[0]), row, strict=True)), row[0][1]
            if cell[0] == "not measured":
                assert line["Verdict"] == ["not measured"] and line["Seeds"] == ["0"]
                continue
            a, b = number(line["Ours, A"]), number(line["Ours, B"])
            word = cell[0].rstrip(" †*")
            assert line["Verdict"] == [word] and word in WORDS | {"confounded"}
            n_gaps += 1
            if "Rounds" in line:
                assert 100 * (a / b - 1) == pytest.approx(number(cell), abs=0.1), claim
                continue
            assert number(cell) == number(line["Ours, gap"]), claim
            gap = b - a if "lower is better" in note else a - b
            assert gap == pytest.approx(number(cell), abs=0.0101), claim
            named = {(r[0][0], r[0][-1]) for r in others[0] + others[1]}
            assert all((line[side][0], note.split(",")[0]) in named for side in "AB"), claim
            is_plain = "do not help" not in claim[0] and "softmax" not in note
            if is_plain and number(line["Seeds"]) > 1 and verdict_from(line, note):
                assert word == verdict_from(line, note), claim
                n_verdicts += 1
    assert n_gaps > 100 and n_verdicts > 85


def test_the_readmes_findings_are_those_of_the_reports():
    findings = (ROOT / "README.md").read_text().split("## What we found")[1].split("##")[0]
    lines = [line for line in findings.splitlines() if line.startswith("| ")]
    rows = [line.strip("| ").split(" | ") for line in lines[1:]]
    main_claims = Tables(ROOT / "reports/index.html").tables[:2]
    assert rows == [[cell[0] for cell in row] for table in main_claims for row in table[1:]]

    def lines_of(report, table):
        (path,) = (ROOT / "reports").glob(f"{report}_*.json")  # held to the records above
        return json.loads(path.read_text())["tables"][table]

    def cell(report, table, row, column):
        lines = lines_of(report, table)
        line = next(line for line in lines if next(iter(line.values())).startswith(row))
        return next(value for name, value in line.items() if name.startswith(column))

    best, clothing = "lfwa/best/11", "clothing/transfer/12"
    two_places = [
        cell(best, "recipes", "Label2Label", "Ours"),
        cell(best, "recipes", "Label2Label", "Published"),
        cell("clothing/mobile/04", "table_3", "Label2Label", "Ours"),
        cell("clothing/mobile/04", "table_3", "Label2Label", "Published"),
        cell("lfwa/best/06", "logit_norm", "BatchNorm on the IC-MLM", "Ours"),
        cell("lfwa/best/06", "logit_norm", "BatchNorm on neither", "Ours"),
        *(abs(line["Ours, gap"]) for line in lines_of("lfwa/best/04", "widths")[1:]),
        *(
            cell("lfwa/paper/04", "heads", row, column)
            for column in ("Ours", "Published")
            for row in ("Label2Label", "AQN")
        ),
        cell("lfwa/paper/04", "verdicts", "Label2Label beats the AQN", "Ours, A"),
        *(-line["Ours, gap"] for line in lines_of("corel5k/vgg/07", "sizes")[0:3:2]),
        cell("voc2007/cpu/07", "verdicts", "Ten attentions beat Logistic", "Ours, gap"),
    ]
    one_place = [
        cell(clothing, "result", "Label2Label", "Ours, accuracy"),
        cell(best, "second_data_set", "Label2Label", "Ours"),
        cell(clothing, "result", "Majority", "Ours, accuracy"),
        *(
            cell(f"{name}/transfer/12", table, row, "Ours, mAP")
            for table, row in (("result", "Label2Label"), ("tagger", "Tagger"))
            for name in ("voc2007", "corel5k")
        ),
        cell(clothing, "small", "small, taught", "Ours, accuracy"),
        *(cell(clothing, "exports", row, "MB") for row in ("small", "transfer")),
        cell("voc2007/transfer/12", "small", "small, taught", "Ours, mAP"),
    ]
    bullets = "\n".join(line for line in findings.splitlines() if not line.startswith("|"))
    expected = [f"{x:.2f}" for x in two_places] + [f"{x:.1f}" for x in one_place]
    assert re.findall(r"\d+\.\d+", bullets) == expected


def test_a_report_from_records_claims_no_more_seeds_than_there_are(tmp_path):
    label2label.report(
        "03", dataset="lfwa", profile="best", seeds=5, from_records=True, out=tmp_path
    )
    (path,) = tmp_path.glob("lfwa/best/*.json")
    assert json.loads(path.read_text())["seeds"] == 3


def test_only_the_notebook_pays_for_importing_torch():
    tool("python", "-c", without("torch") + "import label2label.reporting.execute")

"""The manual can be followed."""

import json
import re
import shlex
import shutil
import sys
import tomllib

import nbformat
import pytest
from support import ROOT, blocks, command, tool

import label2label
from label2label.data import manifests, registry
from label2label.models.registry import installed_methods
from label2label.runs.settings_page import settings_page


def register(path, table, statement, line):
    notebook = nbformat.read(path, 4)
    cell = next(cell for cell in notebook.cells if f"\n{table}: " in cell.source)
    cell.source = cell.source.replace("#| export\n", f"#| export\n{statement}\n")
    cell.source = cell.source.replace("= {\n", f"= {{\n    {line}\n", 1)
    nbformat.write(notebook, path)


def test_a_method_in_another_package_trains_loads_and_takes_a_row(toy, tmp_path):
    (package := tmp_path / "peak").mkdir()
    (package / "peak.py").write_text(blocks("extending.md", "python")[0])
    (package / "pyproject.toml").write_text(blocks("extending.md", "toml")[0])
    tool("pip", "install", "--no-build-isolation", "--target", tmp_path / "site", package)
    place = {"cwd": tmp_path, "PYTHONPATH": tmp_path / "site"}
    for line in blocks("extending.md", "sh")[1].splitlines():
        tool(*shlex.split(line), **place)
    scores = tool("label2label", "predict", "peak-run", toy.paths()[0], **place).stdout
    assert scores.startswith("image,red disc") and len(scores.splitlines()) == 2
    (path,) = (tmp_path / "peak-reports/toy/smoke").glob("04*.json")
    assert "peak" in [line["Row"] for line in json.loads(path.read_text())["tables"]["table_3"]]
    assert "'peak'" in command("predict", tmp_path / "peak-run", toy.paths()[0], status=2).stderr


def test_a_data_set_is_added_as_described(toy, tmp_path):
    shutil.copy(ROOT / "settings.ini", tmp_path)
    for name in "nbs", "data_manifests", "profiles", "published", "reports", "web":
        shutil.copytree(ROOT / name, tmp_path / name, ignore=shutil.ignore_patterns(".*"))
    text, path = (ROOT / "docs/extending.md").read_text(), "nbs/lib/data/datasets/shapes.ipynb"
    assert path in text
    cells = [nbformat.v4.new_code_cell(code) for code in blocks("extending.md", "python")[1:]]
    nbformat.write(nbformat.v4.new_notebook(cells=cells), tmp_path / path)
    edits = re.findall(r"In `(\S+)`, add `(.+?)`, and `(.+?)` to\s`(\w+)`", text)
    for path, statement, line, table in edits:
        register(tmp_path / path, table, statement, line)
    (tmp_path / "data_manifests/shapes.yaml").write_text(blocks("extending.md", "yaml")[0])
    tool("nbdev_export", cwd=tmp_path)

    data = tmp_path / "data"
    shutil.copytree(toy.root, data / "shapes/images")
    lines = [f"{toy.images[i]} {toy.values[i, 0]} {toy.values[i, 4]}" for i in range(100)]
    (data / "shapes/labels.txt").write_text("\n".join(lines))
    for line in blocks("extending.md", "sh")[2].splitlines():
        tool(*shlex.split(line), cwd=tmp_path, PYTHONPATH=tmp_path, LABEL2LABEL_DATA=data)

    (path,) = (tmp_path / "reports/shapes/smoke").glob("02_train*.json")
    report = json.loads(path.read_text())
    assert report["title"].endswith("Shapes") and report["findings"][0].startswith("FC head has")


def test_the_plug_in_method_quickly(toy, tmp_path, monkeypatch, request):
    """As above, in this process, and with the entry point written as pip would write it."""
    points = tomllib.loads(blocks("extending.md", "toml")[0])["project"]["entry-points"]
    (info := tmp_path / "peak-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: peak\nVersion: 1\n")
    ((group, entries),) = points.items()
    (info / "entry_points.txt").write_text(f"[{group}]\npeak = {entries['peak']}\n")
    (tmp_path / "peak.py").write_text(blocks("extending.md", "python")[0])
    monkeypatch.syspath_prepend(tmp_path), monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))  # for the report's kernel
    installed_methods.cache_clear(), request.addfinalizer(installed_methods.cache_clear)
    for line in blocks("extending.md", "sh")[1].splitlines():
        command(*shlex.split(line)[1:])
    assert command("predict", "peak-run", toy.paths()[0]).stdout.startswith("image,red disc")
    (path,) = (tmp_path / "peak-reports/toy/smoke").glob("04*.json")
    assert "peak" in [line["Row"] for line in json.loads(path.read_text())["tables"]["table_3"]]

    def experiment_after(old, new):
        """Edit the head, import it afresh as a new process would, and compare again."""
        (tmp_path / "peak.py").write_text((tmp_path / "peak.py").read_text().replace(old, new))
        del sys.modules["peak"]
        installed_methods.cache_clear()
        command(*shlex.split(line)[1:], "--set", "steps=40", "--metric", "mAP", "--out", "edited")
        (path,) = (tmp_path / "edited/toy/smoke").glob("13*.json")
        report = json.loads(path.read_text())
        return report["tables"]["verdicts"][0], set(report["runs"])

    first, runs = experiment_after("", "")
    assert first["Claim"] == "peak beats fc" and first["Ours, A"] > 45
    assert experiment_after("class Peak(", "# A remark.\nclass Peak(") == (first, runs)
    edited, new_runs = experiment_after("features.amax", "0 * features.amax")
    assert edited["Ours, A"] < first["Ours, A"] - 10 and edited["Ours, B"] == first["Ours, B"]
    assert edited["Verdict"] == "reversed" and len(new_runs & runs) == 2


def test_settings_are_compared_on_validation_as_described(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    words = shlex.split(blocks("extending.md", "sh")[0])[1:]
    printed = command(*words).stdout
    assert "masked beats aqn" in printed and printed.startswith("On the validation split")
    refusal = command(*words, "--row", "odd=fc mask_ratio=0.3", status=2).stderr
    assert "mask_ratio" in refusal and "label2label" in refusal


def test_the_curves_reach_tensorboard(tmp_path):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    run = label2label.train("toy", profile="smoke", track="tensorboard", out=tmp_path)
    events = EventAccumulator(str(tmp_path / "label2label")).Reload()
    logged = {tag: events.Scalars(tag)[-1].value for tag in events.Tags()["scalars"]}
    last_epoch = run.record["history"]["epochs"][-1]
    assert logged["validation/mAP"] == pytest.approx(last_epoch["validation"]["mAP"], abs=1e-3)
    losses = [loss for _, loss, _ in run.record["history"]["losses"]]
    assert logged["loss"] == pytest.approx(sum(losses) / len(losses), abs=1e-3)


def test_the_new_data_set_quickly(toy, tmp_path, monkeypatch):
    """As above, without exporting a notebook."""
    exec(blocks("extending.md", "python")[2], names := {})
    monkeypatch.setitem(registry.READERS, "shapes", names["read_shapes"])
    (tmp_path / "data_manifests").mkdir(), (tmp_path / "shapes").mkdir()
    (tmp_path / "data_manifests/shapes.yaml").write_text(blocks("extending.md", "yaml")[0])
    monkeypatch.setattr(manifests, "assets", lambda: tmp_path)
    (tmp_path / "shapes/images").symlink_to(toy.root)
    lines = [f"{toy.images[i]} {toy.values[i, 0]} {toy.values[i, 4]}" for i in range(100)]
    (tmp_path / "shapes/labels.txt").write_text("\n".join(lines))
    monkeypatch.setenv("LABEL2LABEL_DATA", str(tmp_path))
    check = shlex.split(blocks("extending.md", "sh")[2].splitlines()[0])[1:]
    assert "disc (" in command(*check).stdout


def test_the_api_examples_run():
    first, second, third = blocks("api.md", "python")
    exec(first + "\n" + second, names := {})
    assert names["logits"].shape == (240, 12) and names["scores"].shape == (1, 13)
    assert list(names["tags"]) == ["image", "tags"] and names["grid"].sum() == pytest.approx(1)
    exec(third, names := {})
    assert names["logits"].shape == (4, 2)


def test_the_page_of_settings_is_current():
    assert (ROOT / "docs/settings.md").read_text() == settings_page() + "\n", "Run `make export`."


def prose(page):
    if page.suffix == ".md":
        return page.read_text()
    return "\n".join(c.source for c in nbformat.read(page, 4).cells if c.cell_type == "markdown")


def test_links_lead_somewhere():
    pages = [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("nbs/**/*.ipynb")]
    broken = []
    for page in (page for page in pages if ".ipynb_checkpoints" not in page.parts):
        for link, anchor in re.findall(r"\]\((?!https?:)([\w./-]*)#?([\w-]*)\)", prose(page)):
            target = page.parent / link if link else page
            if target.suffix == ".html":
                anchor = ""  # the site's test checks those
            titles = re.findall("(?m)^#+ (.*)", prose(target)) if anchor and target.exists() else []
            anchors = ["", *("-".join(re.sub(r"[^\w -]", "", t).lower().split()) for t in titles)]
            if not target.exists() or anchor.lower() not in anchors:
                broken.append(f"{page.name}: {link}#{anchor}")
    assert broken == []

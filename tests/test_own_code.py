"""What a researcher writes is what trains, and a run's key follows the code and nothing else."""

import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
import torch
from support import ROOT, command
from torch import nn

import label2label
from label2label import UserError
from label2label.experiments.rows import Row
from label2label.experiments.study import Study
from label2label.experiments.timing import with_stock_layers
from label2label.models import registry
from label2label.models.heads.fc import FC
from label2label.models.interface import LabelSpace
from label2label.models.layers import DecoderLayer, PostNormLayer
from label2label.runs.released_code import RELEASED_CODE, digest_of
from label2label.runs.spec import specify


def network_of(method):
    torch.manual_seed(0)
    labels = LabelSpace(tuple("abcde"), (0.3,) * 5, torch.randn(5, 8))
    return specify("toy", method, "smoke").build(labels)


def layers_of(method):
    return {type(part) for part in network_of(method).modules()} & {DecoderLayer, PostNormLayer}


LAYERED = [method for method in registry.METHODS if layers_of(method)]


@pytest.fixture(autouse=True)
def own_registry(monkeypatch):
    monkeypatch.setattr(registry, "_REGISTERED", {})


@pytest.mark.parametrize("method", LAYERED)
def test_an_edited_layer_is_what_trains(method, monkeypatch):
    request = {"method": method, "profile": "smoke", "settings": {"steps": 2}}
    before = label2label.train("toy", **request)
    called = set()
    for layer in layers_of(method):

        def edited(self, *inputs, forward=layer.forward):
            self.was_called = True
            called.add(self.training)
            return forward(self, *inputs).tanh()

        monkeypatch.setattr(layer, "forward", edited)
    after = label2label.train("toy", **request)
    assert called == {True, False} and after.folder != before.folder
    assert np.abs(after.scores()["final"] - before.scores()["final"]).max() > 0.01
    network = after.load_network()[0]
    network(torch.zeros(2, 3, 48, 48))
    layers = [part for part in network.modules() if isinstance(part, DecoderLayer | PostNormLayer)]
    assert all(layer.was_called for layer in layers)


@pytest.mark.parametrize("method", LAYERED)
def test_our_layers_equal_torchs(method):
    ours = network_of(method).eval()
    pixels = torch.randint(256, (4, 3, 48, 48))
    torch.testing.assert_close(ours(pixels), with_stock_layers(ours)(pixels), atol=1e-4, rtol=0)


class Stock(FC):
    """Torch's own layers, with a mask and with the attention's weights."""

    def __init__(self, labels, channels, options):
        super().__init__(labels, channels, options)
        sizes = {"d_model": channels, "nhead": 2, "dim_feedforward": 16, "batch_first": True}
        self.encoder = nn.TransformerEncoderLayer(**sizes)
        self.decoder = nn.TransformerDecoder(nn.TransformerDecoderLayer(**sizes), 1)
        self.attention = nn.MultiheadAttention(channels, 2, batch_first=True)
        self.queries = nn.Parameter(torch.randn(1, len(labels), channels))
        self.answer = nn.Linear(channels, 1)

    def forward(self, features):
        regions = self.encoder(features.flatten(2).mT)
        tokens = self.decoder(self.queries.expand(regions.shape[0], -1, -1), regions)
        later = torch.ones(tokens.shape[1], tokens.shape[1], dtype=torch.bool).triu(1)
        read, weights = self.attention(tokens, tokens, tokens, attn_mask=later, need_weights=True)
        return {"final": self.answer(read)[..., 0].float() + weights.amax(-1).float()}


@pytest.mark.parametrize("precision", ["fp32", "bf16"])
def test_a_head_of_torchs_layers_trains_predicts_and_exports(precision, toy, tmp_path):
    label2label.register("stock", Stock)
    run = label2label.train("toy", method="stock", profile="smoke", precision=precision)
    paths = toy.paths(slice(5))
    scores = label2label.predict(run, paths).iloc[:, 1:]
    assert scores.std().min() > 0
    if precision == "fp32":
        label2label.export(run, tmp_path / "model.onnx")
        exported = label2label.predict(tmp_path / "model.onnx", paths).iloc[:, 1:]
        np.testing.assert_allclose(exported, scores, atol=1e-4)


@pytest.mark.parametrize("method", ["label2label", "ctran", "lesa"])
def test_an_empty_subclass_is_its_parent(method):
    label2label.register("mine", type("Mine", (registry.METHODS[method],), {}))
    for dataset, profile in ("pa100k", "mobile"), ("lfwa", "best"), ("corel5k", "vgg"):
        ours, theirs = (specify(dataset, name, profile) for name in ("mine", method))
        assert (ours.recipe, ours.options) == (theirs.recipe, theirs.options)
    mine, parent = (
        label2label.train("toy", method=name, profile="smoke") for name in ("mine", method)
    )
    np.testing.assert_array_equal(mine.scores()["final"], parent.scores()["final"])


def test_an_experiment_lists_what_differs_and_takes_any_printed_metric(tmp_path):
    rows = ["fc", "other=fc lr=0.02"]
    found = label2label.experiment(
        "toy", rows, profile="smoke", seeds=2, metric="macro_f1", out=tmp_path
    )
    tables = json.loads(found.page.with_suffix(".json").read_text())["tables"]
    assert [line["Setting"] for line in tables["differences"]] == ["lr"]
    assert tables["verdicts"][0]["Metric"].startswith("macro")


def test_the_released_code_is_todays():
    assert {part: digest_of(part) for part in RELEASED_CODE} == RELEASED_CODE


def test_the_digest_of_code_is_the_same_on_another_python(tmp_path):
    """The other Python has none of our dependencies, and the digest must need none."""
    others = [f"python3.{minor}" for minor in range(11, 16) if minor != sys.version_info.minor]
    found = [os.environ.get("OTHER_PYTHON"), *map(shutil.which, others)]
    usable = [path for path in found if path and not subprocess.run([path, "-V"]).returncode]
    if not usable:
        pytest.skip("needs a second Python; name it in OTHER_PYTHON")
    (tmp_path / "digest.py").write_text(
        "import ast, inspect, pathlib\n"
        "from label2label.models.source_code import as_lists, codes_in, globals_read_by\n"
        "for path in sorted(pathlib.Path('label2label/models').rglob('*.py')):\n"
        "    tree = ast.parse(path.read_text())\n"
        "    codes = [c for c in codes_in(compile(tree, '', 'exec')) if c.co_name[0] != '<']\n"
        "    functions = [c for c in codes if c.co_flags & inspect.CO_NEWLOCALS]\n"
        "    print(as_lists(tree), list(map(globals_read_by, functions)))\n"
    )
    ours, theirs = (
        subprocess.check_output(
            [python, tmp_path / "digest.py"], cwd=ROOT, env={"PYTHONPATH": ROOT}
        )
        for python in (sys.executable, usable[0])
    )
    assert ours == theirs and len(ours) > 10_000


def test_the_precision_is_in_the_key(toy):
    specs = [specify("toy", "fc", "smoke", 0, {"precision": each}) for each in ("fp32", "bf16")]
    assert specs[0].key(toy) != specs[1].key(toy)


def test_a_record_describes_the_data_as_it_was_read(toy):
    for settings in {"refit": True, "keep": "last"}, {"most_images": 100}, {"test_fold": 1}:
        run = label2label.train("toy", method="fc", profile="smoke", settings=settings)
        assert run.record["data"]["digest"] == toy.digest
        assert run.folder.name.endswith(run.record["key"])


def test_a_profile_file_reaches_train_and_reports(tmp_path):
    (path := tmp_path / "mine.yaml").write_text("base: smoke\nsettings: {steps: 3}\n")
    command("train", "toy", "--method", "fc", "--profile", path, "--out", tmp_path / "run")
    assert json.loads((tmp_path / "run/record.json").read_text())["history"]["step"] == 3
    assert Study("toy", path, out=tmp_path).spec(Row("fc")).recipe.steps == 3


def test_a_report_refuses_a_setting_that_does_nothing(tmp_path):
    with pytest.raises(UserError, match="mask_ratio"):
        label2label.report("02", method="fc", settings={"mask_ratio": 0.3}, out=tmp_path)


def test_a_new_option_reaches_experiments_and_reports():
    """Only the request is edited, in a process of its own."""
    program = """
from dataclasses import dataclass
from label2label.runs import request

@dataclass(frozen=True, eq=False)
class Request(request.TrainRequest):
    novelty: int = 0

request.TrainRequest = Request
import label2label
from label2label.reporting import experiment, report

experiment.run_experiment = lambda study, *_: study
print(label2label.experiment("toy", ["fc", "aqn"], novelty=7).request.novelty)
print(report.Report("02_train", {"dataset": "toy", "novelty": 8}).begin().request.novelty)
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "7\n8\n"


@pytest.mark.parametrize("is_installed", [True, False])
def test_a_library_is_not_followed_wherever_it_is_installed(tmp_path, monkeypatch, is_installed):
    from label2label.models.code_digest import code_digest

    digests = []
    for version in "1", "2":
        (folder := tmp_path / version).mkdir()
        (folder / "helpers.py").write_text(f"def scale(x):\n    return {version} * x\n")
        if is_installed:
            (folder / "helpers-1.dist-info").mkdir()
            (folder / "helpers-1.dist-info" / "METADATA").write_text("Name: helpers\n")
            (folder / "helpers-1.dist-info" / "RECORD").write_text("helpers.py,,\n")
        monkeypatch.syspath_prepend(folder)
        names = {"__name__": "__main__"}
        exec("from helpers import scale\ndef loss(x): return scale(x)", names)
        digests.append(code_digest(names["loss"]))
        del sys.modules["helpers"]
    assert (digests[0] == digests[1]) == is_installed

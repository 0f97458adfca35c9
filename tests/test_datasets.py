"""The readers, on the real files where they are at hand."""

import json
import shutil

import pytest
from support import ROOT, tool

from label2label import UserError
from label2label.data.datasets.faces import read_lfwa
from label2label.data.registry import load_dataset
from label2label.evaluation.summary import commoner_value


def test_data_check_of_lfwa(real_data):
    found = json.loads(tool("label2label", "data", "check", "lfwa", "--json").stdout)
    assert (found["images"], len(found["labels"])) == (13_143, 40)
    assert found["splits"]["test"] == 6_880 and found["labels_match_manifest"]


def test_the_three_forms_of_lfwa_give_one_table(real_data, tmp_path):
    forms = real_data / "formats" / "lfwa"
    files = {
        "v5": [forms / "lfw_att_40_v5.mat", real_data / "lfwa" / "indices_train_test.mat"],
        "lists": [forms / "train_lfwa.txt", forms / "val_lfwa.txt"],
    }
    official = read_lfwa(real_data / "lfwa")
    for form, paths in files.items():
        (tmp_path / form).mkdir()
        for path in paths:
            shutil.copy(path, tmp_path / form)
        assert read_lfwa(tmp_path / form).label_digest == official.label_digest
    people = [set(official.groups[official.rows(part)]) for part in ("train", "val", "test")]
    assert sum(map(len, people)) == len(set.union(*people))
    assert commoner_value(official)["error"] == pytest.approx(28.25, abs=0.1)


def test_a_partial_copy_is_refused_or_called_a_pilot(real_data):
    with pytest.raises(UserError, match="lacks 98,000 of 100,000"):
        load_dataset("pa100k")
    pilot = load_dataset("pa100k", pilot=True)
    assert pilot.values.shape == (2000, 26) and set(pilot.split) == {"train", "val", "test"}


def test_clothing_keeps_its_unknown_cells(real_data):
    table = load_dataset("clothing")
    assert table.values.shape == (1856, 23) and 0.05 < (table.values == -1).mean() < 0.15


def test_without_the_data_a_report_stops_and_says_where_to_get_it(tmp_path):
    arguments = [ROOT / "nbs" / "06_ablations.ipynb", tmp_path / "out.ipynb"]
    arguments += ["-p", "dataset", "lfwa", "-p", "out", tmp_path / "reports"]
    message = tool("papermill", *arguments, status=1, LABEL2LABEL_DATA=tmp_path).stderr
    assert "mmlab.ie.cuhk.edu.hk" in message and str(tmp_path / "lfwa") in message
    assert "from_records" in message and not (tmp_path / "reports").exists()

    message = tool("label2label", "train", "lfwa", status=2, LABEL2LABEL_DATA=tmp_path).stderr
    assert "mmlab.ie.cuhk.edu.hk" in message and "Traceback" not in message

from pathlib import Path

import numpy as np
import pytest
from folders import pets
from helpers import ROOT, blocks, distance, photos

from augviz.ops.reference import reference
from augviz.policy.policy import parse


def test_the_op_reference_is_current():
    assert (ROOT / "docs/ops.md").read_text(encoding="utf-8") == reference()


@pytest.mark.parametrize("page", ["README.md", "docs/python.md", "docs/training.md"])
def test_the_examples_run(page, tmp_path, monkeypatch):
    pets(tmp_path / "photos")
    monkeypatch.chdir(tmp_path)
    parse(blocks("docs/policy.md", "json")[0]).save("policy.json")
    names = {"images": photos(), "labels": [0, 1, 2, 3, 4, 5]}
    exec("\n".join(blocks(page, "python")), names)
    labels = next(iter(names["train"]))[1] if "train" in names else names["batch"]["labels"]
    assert labels.shape == (6, 10)


def test_the_export_command_runs(augviz_command):
    parse(blocks("docs/policy.md", "json")[0]).save("policy.json")
    assert augviz_command(*blocks("docs/export.md", "sh")[0].split()[1:])[0] == 0
    assert Path("augment/saved_model.pb").is_file()


def test_the_example_with_flow_runs():
    frames, flow = photos(384, 512, rows=2), np.ones((2, 384, 512, 2))
    exec(
        blocks("docs/flow.md", "python")[0],
        names := {"first": frames, "second": frames, "flow": flow},
    )
    assert distance(names["again"], names["batch"]["flow"]) < 1e-3
    assert parse('{"version": 1, "steps": [' + blocks("docs/flow.md", "json")[0] + "]}")


def test_the_example_with_boxes_runs():
    exec(blocks("docs/labels.md", "python")[0], names := {"images": photos()})
    assert names["is_kept"].shape == (1, 1)

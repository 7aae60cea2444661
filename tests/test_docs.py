import re
import runpy
from pathlib import Path

import numpy as np
import pytest
from folders import pets
from helpers import ROOT, blocks, distance, photos, run_python

from augviz.policy.policy import parse


def test_the_reference_is_current():
    pages = runpy.run_path(str(ROOT / "docs/generate.py"))["pages"]()
    assert pages == {
        path: path.read_text(encoding="utf-8") for path in ROOT.glob("docs/reference/*")
    }


def test_every_link_and_path_in_the_manual_leads_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/**/*.md")]:
        text = page.read_text(encoding="utf-8")
        for name, heading in re.findall(r"\]\(([\w./]*)#?([\w-]*)\)", text):
            target = page.parent / name if name else page
            assert target.exists(), (page.name, name)
            titles = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M) if heading else [""]
            slugs = [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in titles]
            assert heading in slugs, (page.name, name, heading)
    architecture = (ROOT / "docs/architecture.md").read_text(encoding="utf-8")
    for path in re.findall(r"`(\w+/[\w./]*)`", architecture):
        assert (ROOT / path).exists() or (ROOT / "augviz" / path).exists(), path


@pytest.mark.parametrize("page", ["README.md", "docs/train.md"])
def test_the_examples_run(page, tmp_path, monkeypatch):
    pets(tmp_path / "photos")
    monkeypatch.chdir(tmp_path)
    parse(blocks("docs/policy.md", "json")[0]).save("policy.json")
    names = {"images": photos(), "labels": [0, 1, 2, 3, 4, 5]}
    exec("\n".join(blocks(page, "python")), names)
    labels = next(iter(names["train"]))[1] if "train" in names else names["batch"]["labels"]
    assert labels.shape == (6, 10)


def test_the_ops_of_ones_own_run(tmp_path):
    program = blocks("docs/own-ops.md", "python")[0]
    program += "import numpy\nprint(augviz.apply(policy, numpy.zeros((1, 8, 8, 3), 'uint8')).shape)"
    assert "(1, 8, 8, 3)" in run_python(program, tmp_path)


def test_the_export_command_runs(augviz_command):
    parse(blocks("docs/policy.md", "json")[0]).save("policy.json")
    assert augviz_command(*blocks("docs/train.md", "sh")[0].split()[1:])[0] == 0
    assert Path("augment/saved_model.pb").is_file()


def test_the_example_with_flow_runs():
    frames, flow = photos(384, 512, rows=2), np.ones((2, 384, 512, 2))
    exec(
        blocks("docs/flow.md", "python")[0],
        names := {"first": frames, "second": frames, "flow": flow},
    )
    assert distance(names["again"], names["batch"]["flow"]) < 1e-3
    assert parse('{"version": 1, "steps": [' + blocks("docs/flow.md", "json")[0] + "]}")


def test_the_example_for_a_notebook_runs():
    *setup, last = blocks("docs/check.md", "python")[0].splitlines()
    exec("\n".join(setup), names := {"images": photos(), "policy": "flip_crop"})
    assert eval(last, names)._repr_html_().count("<img") == 12


def test_the_example_with_boxes_runs():
    exec(blocks("docs/labels.md", "python")[0], names := {"images": photos()})
    assert names["is_kept"].shape == (1, 1)

"""The checks on policies, which are sound by construction and so show any false alarm."""

import numpy as np
import pytest
from helpers import policy, step
from yard import yard

import augviz
from augviz.data.sources.opening import open_path
from augviz.debugging.audit import results
from augviz.debugging.audit.run import Audit, Scope
from augviz.debugging.checks.context import CheckContext
from augviz.debugging.checks.pixel_map import pixel_map, projected
from augviz.ops import OPS
from augviz.ops.params import REQUIRED
from augviz.pipeline.from_policy import PolicyPipeline

PLAIN = [
    name
    for name, op in OPS.items()
    if not op.is_paired and all(each.default is not REQUIRED for each in op.params.values())
]


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    yard(folder := tmp_path_factory.mktemp("yard"))
    return folder


@pytest.mark.parametrize("seed", range(10))
def test_no_random_policy_is_said_to_misplace_its_labels(root, seed):
    names = np.random.default_rng(seed).choice(PLAIN, 5, replace=False)
    report = augviz.check(policy(*map(step, names), size=[64, 64]), root / "labels.json")
    assert not report.findings, (names, report)


def test_the_pixel_map_finds_the_matrix_of_the_steps_through_any_colours(root):
    chosen = policy(
        step("rotate"), step("horizontal_flip"), step("invert"), step("cutout"), step("noise")
    )
    collection = open_path(root / "labels.json")
    trial = CheckContext(pipeline := PolicyPipeline.on(chosen, collection), collection, 0, None, ())
    points = np.array([[20.0, 20], [70, 50]])
    for draw in trial.draws[:12]:
        steps = pipeline.run([draw.source], 0).trace(0)
        matrix = np.linalg.multi_dot([each.matrix for each in steps[:2]])
        gaps = projected(pixel_map(trial, draw).matrix, points) - projected(matrix, points)
        assert np.abs(gaps).max() < 1


def test_an_audit_reports_a_policy_whose_mirror_keeps_the_sides(root):
    collection = open_path(root / "labels.json")
    pipeline = PolicyPipeline.on(policy(step("horizontal_flip"), flip_pairs=[]), collection)
    list((audit := Audit(pipeline, collection, Scope(draws=2))).run())
    found = results.results(audit)
    assert [(e["kind"], e["step"]) for e in found["findings"]] == [
        ("joints_not_swapped", "horizontal_flip (step 1)")
    ]
    assert "left_hand" in results.to_text(found)

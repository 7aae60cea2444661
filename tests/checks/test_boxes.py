"""The verdict on one output's boxes."""

from types import SimpleNamespace

import numpy as np
import pytest

from augviz.debugging.checks.objects import ReferenceLabels, are_boxes_misplaced
from augviz.debugging.checks.pixel_map import PixelMap
from augviz.sizes import Size

OBJECT, AT_THE_EDGE = [10, 10, 30, 30], [63, 45, 64, 64]


@pytest.mark.parametrize(
    ("boxes", "is_misplaced"),
    [
        ([OBJECT, AT_THE_EDGE], False),
        ([AT_THE_EDGE], True),
        ([OBJECT, [44, 45, 64, 64]], True),
        ([OBJECT, [50, 40, 51, 58]], True),
    ],
)
def test_a_sliver_at_the_edge_is_excused_only_beside_a_box_that_fits(boxes, is_misplaced):
    places = np.dstack(np.meshgrid(np.arange(64), np.arange(64))) + 0.5
    unmoved = PixelMap(places, np.ones((64, 64), bool), 1, 1, np.eye(3), 1)
    draw = SimpleNamespace(output=SimpleNamespace(size=Size(64, 64)))
    truth = ReferenceLabels(np.array([OBJECT], float))
    assert are_boxes_misplaced(draw, unmoved, np.array(boxes, float), truth) is is_misplaced

"""A policy's numbers in words."""

import pytest
from helpers import policy, step

from augviz.policy.meanings import magnitude_meaning, mix_meaning
from augviz.sizes import Size


@pytest.mark.parametrize(
    ("table", "magnitude", "start"),
    [
        ("increasing", 5, "rotate ±15°, 6 bits"),
        ("timm", 9, "rotate ±27°, 1 bit"),
        ("torchvision", 9, "rotate ±9°, 7 bits"),
        ("increasing", 0, "nothing"),
    ],
)
def test_a_magnitude_says_what_it_means(table, magnitude, start):
    (chosen,) = policy(step("rand_augment", table=table, magnitude=magnitude)).steps
    assert magnitude_meaning(chosen, Size(224, 224)).startswith(start)


def test_alpha_says_what_it_means():
    assert mix_meaning(policy(step("mixup", alpha=1)).steps[0]).endswith("75% + 25%")

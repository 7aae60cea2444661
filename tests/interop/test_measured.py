"""Translations in both directions, measured against the libraries themselves."""

from pathlib import Path

import pytest
from peer_cases import failures_in, names_in

CASES = Path(__file__).with_name("translation_cases")
failures = failures_in(CASES)


@pytest.mark.parametrize("name", names_in(CASES))
def test_case(failures, name):
    if failures[name]:
        pytest.fail(failures[name], pytrace=False)

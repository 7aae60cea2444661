import os
from pathlib import Path

import pytest

from augviz.environment import configure_tensorflow

configure_tensorflow()
pytest.register_assert_rewrite("oracles", "helpers", "one_dog")


@pytest.fixture
def corpus():
    """A folder of real files that may not be redistributed."""
    if "AUGVIZ_CORPUS" not in os.environ:
        pytest.skip("AUGVIZ_CORPUS is not set")
    return Path(os.environ["AUGVIZ_CORPUS"])

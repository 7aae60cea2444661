"""An argument of the wrong type gets a `DataError` that says what to give."""

import io
import os
from pathlib import Path

import numpy as np
import pytest
from folders import encoded, made
from PIL import Image

from augviz import DataError, open_dataset, read_image

ARRAY = np.zeros((2, 8, 8, 3), np.uint8)


@pytest.mark.parametrize(
    "given", [ARRAY, (ARRAY, [0, 1]), ["a.png"], {}, None, 3, io.BytesIO(), Image.new("L", (1, 1))]
)
def test_what_is_no_path_is_sent_to_the_function_that_takes_it(given):
    with pytest.raises(DataError, match=r"takes the path of a folder.*augviz\.apply.*numpy\.savez"):
        open_dataset(given)
    with pytest.raises(DataError, match="takes the path of a file"):
        read_image(given)


@pytest.mark.parametrize("given", ["", "a\0b", "a" * 5000, encoded()], ids=range(4))
def test_text_that_is_no_path_is_refused(given):
    with pytest.raises(DataError):
        open_dataset(given)


@pytest.mark.parametrize("given", [ARRAY, 3.5, [Path("a")], {"a": 1}, True])
@pytest.mark.parametrize(
    "name", ["images", "split", "layout", "masks", "label_frame", "bands", "value_range", "depth"]
)
def test_an_option_of_the_wrong_type_is_refused(tmp_path, name, given):
    with pytest.raises(DataError):
        open_dataset(made(tmp_path, {"a.png": encoded()}), **{name: given})


def test_a_path_may_be_bytes(tmp_path):
    assert len(open_dataset(os.fsencode(made(tmp_path, {"a.png": encoded()})))) == 1

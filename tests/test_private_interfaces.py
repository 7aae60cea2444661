"""Each use of a dependency's private interface. A failure here names the one module to mend."""

import inspect
import sys
from contextlib import ExitStack
from importlib import import_module
from mmap import ACCESS_READ, mmap
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
from streamlit import runtime
from streamlit.runtime.scriptrunner import script_runner
from streamlit.testing.v1 import AppTest

import augviz
from augviz.backends import is_traced_by_tf_data
from augviz.backends.numba.memory import address_of
from augviz.maths import xla
from augviz.runtime.autograph import unconverted
from augviz.training.feed.raw_datasets import TracedMap, shuffled
from augviz.training.registration import READER


def test_a_callback_is_found_by_a_name_of_our_own():
    """augviz/training/registration.py"""
    with pytest.raises(tf.errors.OpError, match="JSONDecodeError"):
        tf.raw_ops.PyFunc(input=["no description"], token=READER, Tout=[])


def test_autograph_leaves_a_marked_function_alone():
    """augviz/runtime/autograph.py"""

    def refuse(_):
        raise augviz.DataError("as it was raised")

    with pytest.raises(augviz.DataError, match=r"^as it was raised$"):
        tf.function(unconverted(refuse))(tf.constant(0))
    assert hasattr(tf.autograph.experimental.do_not_convert(refuse), "autograph_info__")


def test_our_errors_keep_their_type_on_the_way_through_autograph():
    """augviz/errors.py"""
    with pytest.raises(augviz.PolicyError):
        tf.data.Dataset.range(1).map(lambda number: augviz.apply(None, number))


def test_tf_data_names_the_graphs_that_it_traces():
    """augviz/backends/__init__.py"""
    assert next(iter(tf.data.Dataset.range(1).map(lambda _: is_traced_by_tf_data())))
    assert not tf.function(is_traced_by_tf_data)() and not is_traced_by_tf_data()


def test_an_array_holds_its_address_after_its_head():
    """augviz/backends/numba/memory.py"""
    for array in (np.zeros(9), np.zeros((9, 9), np.uint8)[3:], np.frombuffer(b"text", np.uint8)):
        assert address_of(array) == array.ctypes.data


def test_a_graph_knows_whether_xla_will_compile_it():
    """augviz/maths/xla.py"""
    for is_jitted in (False, True):
        assert tf.function(xla.is_compiling, jit_compile=is_jitted)() == is_jitted


def test_xla_slices_at_a_place_that_varies():
    """augviz/maths/xla.py"""

    @tf.function(jit_compile=True)
    def moved(numbers, place):
        return xla.with_row(numbers, 0, xla.barrier(xla.slice_at(numbers, place, 1)))

    assert moved(tf.range(4), tf.constant(2)).numpy().tolist() == [2, 1, 2, 3]


def test_tf_data_maps_a_function_as_it_was_traced():
    """augviz/training/feed/raw_datasets.py"""
    numbers = tf.data.Dataset.range(3).map(lambda number: (number,))
    assert list(TracedMap(numbers, lambda n: 2 * n).as_numpy_iterator()) == [0, 2, 4]
    # TensorFlow would ignore an attribute that it no longer knows, and only start more slowly.
    libraries = Path(tf.sysconfig.get_lib()).glob("libtensorflow_*")
    with ExitStack() as stack:
        files = (stack.enter_context(path.open("rb")) for path in libraries)
        maps = (mmap(file.fileno(), 0, access=ACCESS_READ) for file in files)
        assert any(each.find(b"experimental_ints_on_device") >= 0 for each in maps)


def test_tf_data_shuffles_by_our_seed_alone():
    """augviz/training/feed/raw_datasets.py"""

    def order(epoch, global_seed):
        tf.random.set_seed(global_seed)
        seeds = tf.constant(0, tf.int64), tf.constant(epoch, tf.int64)
        return list(shuffled(tf.data.Dataset.range(20), 20, *seeds).as_numpy_iterator())

    assert order(0, 1) == order(0, None) != order(1, None)


def test_a_dataset_can_be_taken_apart():
    """augviz/interop/introspection/loaders/tf_data.py, and seeding.py above it"""
    source, double = tf.data.Dataset.range(4), lambda number: 2 * number
    assert source.map(double)._map_func._func is double and source.batch(2)._inputs() == [source]
    assert source.filter(bool_of := lambda n: n > 0)._predicate._func is bool_of
    assert tf.data.Dataset.zip(source, source)._datasets == (source, source)
    assert source.cache()._filename == b""
    assert sys.modules["tensorflow.python.framework.random_seed"].get_seed(1)[1] == 1
    assert callable(sys.modules["tensorflow.python.eager.context"].global_seed)
    assert import_module("keras.src.random.seed_generator").global_seed_generator().state.shape == (
        2,
    )


def test_streamlit_has_the_hook_and_the_sessions_that_the_app_uses():
    """augviz/ui/shared/streamlit_internals.py"""

    def page():
        import streamlit as st

        from augviz.ui.shared.streamlit_internals import session_id

        st.text(session_id())

    assert "_log_if_error(_clean_problem_modules)" in inspect.getsource(script_runner)
    assert {"is_active_session", "close_session"} <= set(dir(runtime.Runtime))
    assert AppTest.from_function(page, default_timeout=60).run().text[0].value

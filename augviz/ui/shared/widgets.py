"""Bind a Streamlit widget to a value that is stored in the workspace."""

from collections.abc import Callable
from typing import Any

import streamlit as st


def bound_to(key: str, value: Any, set_value: Callable[[Any], object]) -> dict[str, Any]:
    """Return keyword arguments that make a widget show `value` and report to `set_value`.

    The widget then also follows changes that are made elsewhere, such as by Undo.
    """
    if key not in st.session_state or st.session_state[key] != value:
        st.session_state[key] = value
    return {"key": key, "on_change": lambda: set_value(st.session_state[key])}

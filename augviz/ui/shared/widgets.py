"""Streamlit widgets whose value lives in the workspace, and not in the widget."""

from collections.abc import Callable
from typing import Any

import streamlit as st


def held(key: str, value: Any, set_value: Callable[[Any], object]) -> dict[str, Any]:
    """Arguments that keep a widget at `value`, so that a change from elsewhere shows in it."""
    if key not in st.session_state or st.session_state[key] != value:
        st.session_state[key] = value
    return {"key": key, "on_change": lambda: set_value(st.session_state[key])}

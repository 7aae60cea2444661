"""Show error messages next to the control that caused them, and escape text for Markdown."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import streamlit as st

from augviz.errors import DataError, PolicyError


@contextmanager
def reporting(place: str) -> Iterator[None]:
    """Catch a user error in a callback, and store it until `show_refusal(place)` shows it."""
    try:
        yield
    except (DataError, PolicyError) as error:
        st.session_state[f"refusal/{place}"] = str(error)


def show_refusal(place: str) -> None:
    slot = st.empty()  # always present, so that the widgets below keep their place and focus
    if message := st.session_state.pop(f"refusal/{place}", None):
        slot.error(as_text(message), icon=":material/error:")


def as_text(text: str) -> str:
    """Escape text, which may quote a user's names, so that Markdown shows it as it is."""
    # A word joiner (U+2060) stops Markdown from recognising links and :shortcodes:.
    joined = re.sub(r"([:@]|(?<=www)\.)(?=\S)", "\\1\u2060", " ".join(text.split()))
    return re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", joined)

"""Messages about what a user just did."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import streamlit as st

from augviz.errors import DataError, PolicyError


@contextmanager
def reporting(place: str) -> Iterator[None]:
    """In a callback, keep a refusal for `show_refusal` to put where the user is looking."""
    try:
        yield
    except (DataError, PolicyError) as error:
        st.session_state[f"refusal/{place}"] = str(error)


def show_refusal(place: str) -> None:
    slot = st.empty()  # always there, so that widgets below keep their place and their focus
    if message := st.session_state.pop(f"refusal/{place}", None):
        slot.error(as_text(message), icon=":material/error:")


def as_text(text: str) -> str:
    """Escape text, which may quote a user's names, so that Markdown shows it as it is."""
    # The word joiner keeps addresses and :shortcodes: from being recognised after unescaping.
    joined = re.sub(r"([:@]|(?<=www)\.)(?=\S)", "\\1\u2060", " ".join(text.split()))
    return re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", joined)

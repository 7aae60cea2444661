"""The controls that choose how the dataset is read: layout, box format, split, bands and so on."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import streamlit as st

from augviz.data.label_placement import TURNED
from augviz.data.layouts import LAYOUTS
from augviz.data.metadata.reading_log import TOPICS, Choice
from augviz.data.options import ALLOWED, Options
from augviz.data.summary import summarise
from augviz.text import listed
from augviz.ui.pages.explore.pending import run_later
from augviz.ui.shared.widgets import bound_to
from augviz.ui.state.workspace import Workspace

_WORDS = {
    "upright": "The upright photo",
    "stored": "The stored pixels",
    "xyxy": "Left, top, right, bottom (xyxy)",
    "xywh": "Left, top, width, height (xywh)",
    "cxcywh": "Centre, width, height (cxcywh)",
    "yxyx": "Top, left, bottom, right (yxyx)",
    "indices": "Class indices",
    "tones": "Tones, numbered from dark to light",
    "alpha": "Transparency",
    "data": "Data, such as infrared",
    "none": "None: every picture is a photo",
}
_GUESS = " :orange-badge[a guess]"


def show(workspace: Workspace) -> None:
    collection = workspace.document.collection
    if collection.tree.stated:  # the user's own code reads the data
        return
    choices = dict(collection.log.choices)
    _layout(workspace, choices.pop("layout", None))
    if collection.options.masks == "none":
        choices["masks"] = Choice("masks", "none", ("As recognised",), False)
    for choice in choices.values():
        option, taken = choice.option, choice.taken
        st.selectbox(
            TOPICS[option] + _GUESS * choice.is_open,
            sorted([taken, *choice.others]),
            format_func=partial(_title, option),
            **_option(
                workspace, option, taken, lambda new: None if new == "As recognised" else new
            ),
        )
    if len(collection.splits) > 1:
        split = (
            collection.photos[0].split if collection.options.split not in (None, "all") else None
        )
        st.selectbox(
            "Split to use",
            collection.splits[:100],
            index=None,
            placeholder="All",
            help="Audit, Timings and the exported code then use only this split.",
            **_option(workspace, "split", split),
        )
    if TURNED in collection.label_warnings:
        st.segmented_control(
            "Labels were drawn on",
            ALLOWED["label_frame"],
            format_func=_WORDS.__getitem__,
            required=True,
            **_option(workspace, "label_frame", collection.options.label_frame),
        )
    summary = summarise(collection)
    if (
        collection.pixel_format.bands != 3
        or summary.has_deep_colour
        or collection.options.shown_bands
    ):
        _bands(workspace)
    if summary.has_deep_images:
        _value_range(workspace)


def _title(option: str, name: str) -> str:
    return _WORDS.get(name, name) if option in ALLOWED or name == "none" else name


def _layout(workspace: Workspace, choice: Choice | None) -> None:
    collection, others = workspace.document.collection, choice.others if choice else ()
    fitting = [LAYOUTS[name].title for name in others]
    st.selectbox(
        "Read as" + _GUESS * bool(choice and choice.is_open),
        sorted(LAYOUTS, key=lambda name: name not in (collection.layout, *others)),
        index=None,
        format_func=lambda name: LAYOUTS[name].title,
        placeholder=f"{LAYOUTS[collection.layout].title} (recognised)",
        **_option(workspace, "layout", collection.options.layout),
    )
    if fitting:
        st.caption(f"{listed(fitting)} would fit too.")


def _bands(workspace: Workspace) -> None:
    pixel_format = workspace.document.collection.pixel_format
    shown = list(pixel_format.shown)
    for place, (column, colour) in enumerate(
        zip(st.columns(3), ("red", "green", "blue"), strict=True)
    ):
        column.selectbox(
            f"Show as {colour}",
            range(pixel_format.bands),
            format_func="Band {}".format,
            **_option(
                workspace, "shown_bands", shown[place], partial(_with_band, shown, place), colour
            ),
        )
    if pixel_format.bands != 3:
        st.checkbox(
            "Train on these three alone",
            help="Otherwise training gets every band, and ops that need RGB cannot run.",
            **_option(
                workspace, "bands", pixel_format.is_rgb, lambda is_on: shown if is_on else None
            ),
        )


def _with_band(bands: list[int], place: int, band: int) -> list[int]:
    return [*bands[:place], band, *bands[place + 1 :]]


def _option(
    workspace: Workspace,
    name: str,
    value: Any,
    meaning: Callable[[Any], Any] = lambda new: new,
    part: str = "",
) -> dict[str, Any]:
    """Return the arguments of a widget that reopens the dataset when option `name` changes."""
    return bound_to(
        f"data-{name}{part}",
        value,
        lambda new: run_later(partial(_reopen, workspace, name, meaning(new))),
    )


def _reopen(workspace: Workspace, name: str, value: Any) -> None:
    old = workspace.document.collection
    options = replace(old.options, **{name: value})
    if name == "layout":  # the other options belonged to the previous layout
        options = Options.of(
            {k: v for k, v in options.given.items() if k not in TOPICS or k == name}
        )
    if name == "shown_bands" and options.bands:
        options = replace(options, bands=value)
    collection = old.reopened(options)
    workspace.update(lambda document: document.using(collection))


def _value_range(workspace: Workspace) -> None:
    """Show the boxes for the black and white levels. If either is empty, both are automatic."""
    state, given = st.session_state, workspace.document.collection.options.value_range
    keys = [f"data-{end}-{workspace.document.dataset_key}" for end in ("black", "white")]

    def take() -> None:
        ends = tuple(state[key] for key in keys)
        if (wanted := None if None in ends else ends) != given:
            run_later(partial(_reopen, workspace, "value_range", wanted))

    with st.container(horizontal=True):
        for key, label, end in zip(
            keys, ("Black at", "White at"), given or (None,) * 2, strict=True
        ):
            help = "The values shown as black and white in 16-bit and float images. Give both."
            st.number_input(
                label,
                value=end,
                step=1.0,
                format="%g",
                placeholder="Auto",
                help=help,
                key=key,
                on_change=take,
            )

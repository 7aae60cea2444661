"""The policy editor: presets, history and files above the steps, the settings and the JSON."""

from functools import partial
from typing import Any

import streamlit as st

from augviz.backends import TITLES, default_name
from augviz.interop.own import OwnPipeline
from augviz.pipeline.from_policy.defaults import for_dataset, preset_after, suiting
from augviz.policy.importing import translate_file
from augviz.policy.policy import changed, parse, to_text
from augviz.policy.presets import PRESETS
from augviz.policy.settings import IMAGENET, SETTINGS
from augviz.ui.shared.downloads import offer
from augviz.ui.shared.editor import hints, own_pipeline, steps, translation, whole_photo
from augviz.ui.shared.editor.fields import field, held
from augviz.ui.shared.messages import as_text, reporting, show_refusal
from augviz.ui.state.document import Document
from augviz.ui.state.workspace import Workspace

_ON_THE_PAIR = " It shows on a flow pair. Under Images, you can go back to the samples."
_SETTING_COLUMNS = {
    "Size": ("size", "source_size", "fit", "views"),
    "Labels": ("num_classes", "min_visibility", "mask_fill", "flip_pairs"),
    "Pixels": ("interpolation", "fill", "border", "output_range", "normalize"),
}


def show(workspace: Workspace) -> None:
    if isinstance(own := workspace.document.subject, OwnPipeline):
        own_pipeline.show(workspace, own)
        return
    _toolbar(workspace)
    show_refusal("editor")
    translation.show(workspace)
    hints.show(workspace.document)
    whole_photo.offer(workspace)
    tabs = st.tabs(["Steps", "Size and output", "JSON"], key="editor_tab", on_change="rerun")
    for tab, show_tab in zip(tabs, (steps.show, _settings, _json), strict=True):
        if tab.open:
            with tab:
                show_tab(workspace)


def _toolbar(workspace: Workspace) -> None:
    with st.container(horizontal=True, vertical_alignment="center", key="policy"):
        st.header("Policy", anchor=False)
        own_pipeline.chooser(workspace)
        st.selectbox(
            "Preset",
            PRESETS,
            index=None,
            placeholder="Preset or timm string",
            accept_new_options=True,
            label_visibility="collapsed",
            width=190,
            key="preset",
            on_change=partial(_take_preset, workspace),
        )
        st.button(
            "Undo",
            icon=":material/undo:",
            on_click=partial(workspace.update, Document.undone),
            disabled=not workspace.document.past,
        )
        st.button(
            "Redo",
            icon=":material/redo:",
            on_click=partial(workspace.update, Document.redone),
            disabled=not workspace.document.future,
        )
        with st.popover(
            "Upload policy", icon=":material/upload:", key="policy_upload", on_change="rerun"
        ):
            key = f"policy-file-{st.session_state.setdefault('policies_taken', 0)}"
            st.file_uploader(
                "A policy, Albumentations' JSON or YAML, or an args.yaml of Ultralytics or timm",
                ["json", "yaml", "yml"],
                key=key,
                on_change=_take_file,
                args=(workspace, key),
                max_upload_size=1,
            )
        offer(
            workspace,
            "Download policy",
            "policy.json",
            lambda: to_text(workspace.document.for_training),
            type="primary",
        )
        _backend_chooser(workspace)


def _backend_chooser(workspace: Workspace) -> None:
    def choose(name: str) -> None:
        workspace.update(lambda document: document.revised(backend=name))

    st.space("stretch")
    st.caption("Back end", width="content")
    st.segmented_control(
        "Back end",
        TITLES,
        format_func=TITLES.__getitem__,
        required=True,
        label_visibility="collapsed",
        **held("backend", default_name(), choose),
    )


def _take_preset(workspace: Workspace) -> None:
    name, st.session_state.preset = st.session_state.preset, None
    if not name:
        return
    with reporting("editor"):
        earlier = workspace.document.collection
        workspace.update(partial(_starting_from, name))
        images = "" if workspace.document.collection is earlier else _ON_THE_PAIR
        st.toast(f"Started from {as_text(name)}. Undo brings the last policy back.{images}")


def _starting_from(name: str, document: Document) -> Document:
    policy = preset_after(document.policy, name, document.collection)
    suited = suiting(policy, document.collection)
    document = document.edited(policy)
    return document if suited is document.collection else document.using(suited)


def _take_file(workspace: Workspace, key: str) -> None:
    if file := st.session_state[key]:
        st.session_state.policies_taken += 1
        st.session_state.policy_upload = False  # open, it would hide what is said of the file
        with reporting("editor"):
            if translated := translate_file(file.getvalue(), file.name):
                translation.offer(workspace, translated)
            else:
                workspace.edit(lambda _: parse(file.getvalue()))


def _settings(workspace: Workspace) -> None:
    def set_value(key: str, value: Any) -> None:
        workspace.edit(lambda policy: changed(policy, **{key: value}))

    in_effect = for_dataset(workspace.document.policy, workspace.document.collection)
    for column, (title, keys) in zip(
        st.columns(3, gap="large"), _SETTING_COLUMNS.items(), strict=True
    ):
        with column:
            st.subheader(title, anchor=False)
            for key in keys:
                if key == "source_size" and whole_photo.toggle(workspace):
                    continue
                value = getattr(in_effect, key)
                field("policy", key, SETTINGS[key], value, partial(set_value, key))
    imagenet = partial(changed, output_range=None, normalize=IMAGENET)
    column.button("Normalize as for ImageNet", on_click=workspace.edit, args=(imagenet,))


def _json(workspace: Workspace) -> None:
    """Text that was refused stays in the box, to be corrected, until the policy changes."""
    state = st.session_state
    if state.get("json_of") is not workspace.document.policy or "json" not in state:
        state.json, state.json_of = to_text(workspace.document.policy), workspace.document.policy

    def apply_text() -> None:
        with reporting("editor"):
            workspace.edit(lambda _: parse(state.json))

    st.text_area(
        "Policy JSON",
        key="json",
        on_change=apply_text,
        height="content",
        label_visibility="collapsed",
        persist_state="session",
    )
    st.button("Apply", on_click=apply_text, icon=":material/check:")

"""The Export page's "Image files" tab, which writes augmented copies of the dataset."""

import shlex
from functools import partial

import streamlit as st

from augviz.errors import DataError, PolicyError
from augviz.export.files import zipped
from augviz.policy import Policy
from augviz.text import counted
from augviz.ui.shared.downloads import offer
from augviz.ui.shared.messages import as_text
from augviz.ui.state.workspace import Workspace
from augviz.writing import run
from augviz.writing.layouts import LAYOUTS, usual_for
from augviz.writing.plan import MOST_COPIES, Plan, WriteOptions

TITLE = "Image files"
_MOST_PIXELS = 10**9
"""The limit for a download, which is built in memory. It comes to about 300 MB of JPEG files."""


def show(workspace: Workspace, policy: Policy, path: str) -> None:
    collection, (controls, result) = workspace.document.collection, st.columns([1, 3], gap="large")
    names = list(LAYOUTS)
    with controls:
        st.markdown("Augmented copies with their labels, for a trainer that only reads files.")
        copies = st.number_input(
            "Copies of each training image", 1, MOST_COPIES, 3, key="files-copies"
        )
        layout = st.selectbox(
            "Layout",
            names,
            names.index(usual_for(collection)),
            format_func=lambda name: LAYOUTS[name].title[0].upper() + LAYOUTS[name].title[1:],
            key=f"files-layout-{collection.serial}",
        )
        balances = st.checkbox("More copies of rare classes", key="files-balance")
        originals = st.checkbox("The originals too", key="files-originals")
    order = WriteOptions(
        copies, layout, workspace.document.view.seed, balances, keeps_originals=originals
    )
    with result:
        try:
            plan = Plan(collection, policy, order)
        except (DataError, PolicyError) as error:
            st.error(as_text(str(error)), icon=":material/error:")
            return
        words = f"{counted(plan.total, 'image')}. Validation and test images are copied unchanged."
        st.markdown(as_text(" ".join([words, *plan.remarks])))
        area = max(plan.policy.size.area if plan.policy.size else 0, *collection.areas)
        if is_large := plan.total * area > _MOST_PIXELS:
            st.caption("That is too large to download. Download the policy and run this command.")
        content = partial(zipped, "augmented", partial(run.write, plan), is_packed=False)
        offer(
            workspace, "augmented.zip", "augmented.zip", content, type="primary", disabled=is_large
        )
        flags = " --balance" * balances + " --originals" * originals
        flags += "".join(_as_flag(*item) for item in collection.options.given.items())
        st.code(
            f"augviz write {shlex.quote(path)} --policy policy.json --copies {copies} "
            f"--to {layout} --seed {order.seed}{flags} -o augmented",
            "bash",
            wrap_lines=True,
        )


def _as_flag(key: str, value: object) -> str:
    if key == "depth":  # the command has no such option
        return ""
    parts = map(str, value) if isinstance(value, list | tuple) else [shlex.quote(str(value))]
    return f" --{key.replace('_', '-')} {(',' if 'bands' in key else ' ').join(parts)}"

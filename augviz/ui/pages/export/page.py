"""Export: code and files that train on what the grid shows."""

from functools import partial

import streamlit as st

from augviz.data.collection import Collection
from augviz.data.scanning.sibling_splits import absolute
from augviz.data.sources.opening import OnDisk
from augviz.errors import DataError, PolicyError
from augviz.export import files
from augviz.export.catalogue import EXPORTS, Export, Graph
from augviz.export.graphs import Signature
from augviz.export.snippets import Context
from augviz.pipeline.from_policy.defaults import for_dataset, working_size
from augviz.policy import Policy
from augviz.policy.bands import band_objection
from augviz.policy.labels import objection
from augviz.policy.policy import changed, to_text
from augviz.ui.pages.export import files_tab
from augviz.ui.shared.downloads import offer
from augviz.ui.shared.messages import as_text
from augviz.ui.shared.navigation import Page
from augviz.ui.state.work_folder import OWNER
from augviz.ui.state.workspace import Workspace

_PLACEHOLDER = "path/to/images"
_BOXES = 100
"""The number of boxes per image in a StableHLO export. COCO scores at most this many."""


def show(workspace: Workspace) -> None:
    policy, additions = _completed(workspace.document.for_training, workspace.document.collection)
    folder, images = _launched_paths(workspace)
    with st.container(horizontal=True, vertical_alignment="bottom", key="export-controls"):
        st.title("Train on what you tuned", anchor=False)
        path = st.text_input(
            "Your data, where you train",
            value=folder,
            placeholder=_PLACEHOLDER,
            key=f"export-data-{folder}",
            width=380,
            persist_state="session",
        )
        offer(workspace, "Download policy", "policy.json", partial(to_text, policy))
    st.caption(
        " ".join(
            [f"The code uses the seed from Explore, {workspace.document.view.seed}.", *additions]
        )
    )
    size = working_size(policy, workspace.document.collection)
    if policy.fused_resize:
        size = workspace.document.collection.shared_size or size
    for reason in _objections(policy, workspace.document.collection):
        st.warning(f"This policy cannot train on your data. {reason}", icon=":material/warning:")
    kinds = workspace.document.collection.first_layers | policy.needs & {"boxes"}
    labels = "masks" in kinds, _BOXES * ("boxes" in kinds)
    pixel_format, seed = workspace.document.collection.pixel_format, workspace.document.view.seed
    reading = {
        key: value for key, value in pixel_format.options.given.items() if key != "shown_bands"
    }
    data = path.strip() or _PLACEHOLDER
    reading |= {"images": images} if images and data == folder else {}
    context = Context(
        size, seed, data, *labels, reading, len(pixel_format.kept), pixel_format.is_deep
    )
    names = {export.title: name for name, export in EXPORTS.items()} | {files_tab.TITLE: "files"}

    def remember() -> None:
        workspace.update(lambda own: own.choosing(framework=names[st.session_state.framework]))

    for title in (each for each in names if names[each] == workspace.document.choices.framework):
        st.session_state.setdefault("framework", title)  # assigning would undo a click
    tabs = st.tabs(list(names), key="framework", on_change=remember)
    for tab, name in zip(tabs, names.values(), strict=True):
        if tab.open:
            with tab:
                if name in EXPORTS:
                    _show_export(workspace, EXPORTS[name], policy, context)
                else:
                    files_tab.show(workspace, workspace.document.for_training, data)


def _launched_paths(workspace: Workspace) -> tuple[str, str]:
    """Return the dataset's path, and its images' path if they lie elsewhere.

    Both are empty for anyone but the server's owner.
    """
    place = workspace.document.collection.place
    if not isinstance(place, OnDisk) or workspace.person != OWNER:
        return "", ""
    return str(absolute(place.path)), str(absolute(place.elsewhere)) if place.elsewhere else ""


def _completed(policy: Policy, collection: Collection) -> tuple[Policy, list[str]]:
    """Add the settings that the grid takes from the dataset, such as the size, to the policy.

    Also return a sentence about each addition.
    """
    additions = []
    if not policy.start_size:
        size = working_size(policy, collection)
        policy = changed(policy, source_size=list(size))
        additions.append(f"The policy sets no size, so the code uses the grid's, {size}.")
    is_classified = not collection.is_built_in and any(p.class_name for p in collection.photos)
    if is_classified and policy.partners and not policy.num_classes:
        policy = changed(policy, num_classes=len(collection.class_names))
        additions.append(f"Labels are mixed over your {len(collection.class_names)} classes.")
    return policy if collection.is_built_in else for_dataset(policy, collection), additions


def _objections(policy: Policy, collection: Collection) -> list[str]:
    """Return the reasons why the policy cannot train on this dataset."""
    index = collection.index
    has = {"mask": index.has_masks, "objects": index.has_boxes, "pair": index.has_flow}
    reasons = (objection(policy, kind) for kind in has if has[kind] and not collection.is_built_in)
    of_bands = band_objection(policy, len(collection.pixel_format.kept))
    return list(dict.fromkeys(filter(None, [*reasons, of_bands])))


def _show_export(workspace: Workspace, export: Export, policy: Policy, context: Context) -> None:
    try:
        code = export.program(policy, context)
    except (DataError, PolicyError) as error:
        st.error(as_text(str(error)), icon=":material/error:")
        return
    words, source = st.columns([1, 3], gap="large")
    with words:
        st.markdown(export.words)
        st.caption(export.draws)
        if export.graph:
            _offer_graph(
                workspace,
                export.graph,
                policy,
                Signature(context.size, context.channels, masks=context.masks, boxes=context.boxes),
            )
        kind = "secondary" if export.graph else "primary"
        offer(workspace, export.file, export.file, code, type=kind)
    with source:
        if export.commands:
            flags = " --masks" * context.masks + f" --boxes {context.boxes}" * bool(context.boxes)
            flags += f" --channels {context.channels}" * (context.channels != 3)
            st.code(export.commands + flags * bool(export.graph), "bash")
        st.code(code, "yaml" if export.file.endswith(".yaml") else "python")


def _offer_graph(workspace: Workspace, graph: Graph, policy: Policy, signature: Signature) -> None:
    for remark in graph.remarks(policy, signature):
        st.warning(remark)
    if graph.folder:
        zipped = partial(files.zipped, graph.name, partial(graph.folder, policy, signature))
        offer(workspace, f"{graph.name}.zip", f"{graph.name}.zip", zipped, type="primary")
    elif graph.text:
        text = partial(graph.text, policy, signature)
        offer(workspace, graph.name, graph.name, text, type="primary")


PAGE = Page(
    show,
    "Get the code and the files that train with this policy in your framework.",
    needs_policy=True,
)

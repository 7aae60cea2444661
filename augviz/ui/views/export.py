"""Export: code and files that train on what the grid shows."""

from functools import partial
from typing import NamedTuple

import streamlit as st

from augviz.analysis.sources import working_size
from augviz.data.collection import Collection
from augviz.errors import DataError, PolicyError
from augviz.export import graphs, targets
from augviz.export.code.snippet import Context, snippet
from augviz.export.graphs import Shape
from augviz.policy import Policy
from augviz.policy.policy import changed, partners_of, setting, source_size, to_text
from augviz.ui.components.mounting import mount
from augviz.ui.downloads import offer
from augviz.ui.session import as_text
from augviz.ui.workspace import Workspace

_PLACEHOLDER = "path/to/images"


class Route(NamedTuple):
    name: str
    file: str
    words: str
    draws: str = "The grid's pixels, for the same seed, epoch and id."
    command: str = ""


_OWN_DRAWS = "It makes its own draws. Comments name what cannot match."
_ROUTES = {
    "tf.data": Route(
        "tf_data",
        "pipeline.py",
        "Batches for `model.fit` or your own loop, with every kind of label. Start here.",
    ),
    "Keras layer": Route(
        "keras",
        "train.py",
        "Augments inside the model, and so on its GPU. This trains on a class folder.",
        "The grid's kernels. It draws by its count of calls, unless it is given `ids` and `epoch`.",
    ),
    "Python": Route("python", "augment.py", "One function, for batches from anywhere."),
    "PyTorch": Route("pytorch", "loader.py", "Runs augviz on the batches of a `DataLoader`."),
    "SavedModel": Route(
        "savedmodel",
        "run_saved_model.py",
        "Runs wherever TensorFlow does, without augviz. Unzip the download, or run the command.",
        command="augviz export --policy policy.json --to savedmodel -o augment",
    ),
    "JAX": Route(
        "stablehlo",
        "run_stablehlo.py",
        "StableHLO for batches of 64, with no TensorFlow. Download it, or run the command.",
        command="augviz export --policy policy.json --to stablehlo -o augment.mlir",
    ),
    "Many machines": Route(
        "service",
        "service.py",
        "The tf.data service gives each worker whole epochs. It has no sign-in, so keep it on a "
        "network that you trust.",
        command="python service.py dispatcher main:5050\n"
        "python service.py worker main:5050 worker1:5051   # on each worker\n"
        "python service.py train main:5050",
    ),
    "torchvision": Route(
        "torchvision", "transform.py", "The nearest v2 transforms, without augviz.", _OWN_DRAWS
    ),
    "Albumentations": Route(
        "albumentations", "transform.py", "The nearest transforms, without augviz.", _OWN_DRAWS
    ),
}


def show(workspace: Workspace) -> None:
    mount("keeper", workspace, {})
    policy, additions = _completed(workspace.policy, workspace.collection)
    with st.container(horizontal=True, vertical_alignment="bottom", key="export-controls"):
        st.title("Train on what you tuned", anchor=False)
        path = st.text_input(
            "Your data, where you train",
            placeholder=_PLACEHOLDER,
            key="export-data",
            width=300,
            persist_state="session",
        )
        offer("Download policy", "policy.json", partial(to_text, policy))
    st.caption(" ".join([f"The code has the seed of Explore, {workspace.look.seed}.", *additions]))
    size = working_size(policy, workspace.collection)
    splits = frozenset(photo.split for photo in workspace.collection.photos)
    context = Context(size, workspace.look.seed, path.strip() or _PLACEHOLDER, splits)
    tabs = st.tabs(list(_ROUTES), key="export-route", on_change="rerun")
    for tab, route in zip(tabs, _ROUTES.values(), strict=True):
        if tab.open:
            with tab:
                _show_route(route, policy, context)


def _completed(policy: Policy, collection: Collection) -> tuple[Policy, list[str]]:
    """With what the grid takes from the dataset, and a word on each."""
    additions = []
    if not source_size(policy):
        size = working_size(policy, collection)
        policy = changed(policy, source_size=list(size))
        additions.append(f"The policy has no size, so it gets the grid's, {size}.")
    is_classified = not collection.is_built_in and any(p.class_name for p in collection.photos)
    if is_classified and partners_of(policy) and not setting(policy, "num_classes"):
        policy = changed(policy, num_classes=len(collection.class_names))
        additions.append(f"To mix labels, it gets your {len(collection.class_names)} classes.")
    return policy, additions


def _show_route(route: Route, policy: Policy, context: Context) -> None:
    shape, is_translated = Shape(context.size), route.draws == _OWN_DRAWS
    try:
        if route.name in ("keras", "pytorch", "savedmodel", "stablehlo"):
            graphs.require_single_frames(policy)
        code = (
            targets.TEXTS[route.name](policy, shape)
            if is_translated
            else snippet(route.name, policy, context)
        )
    except (DataError, PolicyError) as error:
        st.error(as_text(str(error)), icon=":material/error:")
        return
    words, source = st.columns([1, 3], gap="large")
    with words:
        st.markdown(route.words)
        st.caption(route.draws)
        for remark in targets.remarks(policy, route.name, shape):
            st.warning(remark)
        if route.name == "savedmodel":
            model = partial(targets.zipped_saved_model, policy, shape, "augment")
            offer("augment.zip", "augment.zip", model, type="primary")
        elif route.name == "stablehlo":
            module = partial(graphs.stablehlo, policy, shape)
            offer("augment.mlir", "augment.mlir", module, type="primary")
        has_graph = route.name in ("savedmodel", "stablehlo")
        offer(route.file, route.file, lambda: code, type="secondary" if has_graph else "primary")
    with source:
        if route.command:
            st.code(route.command, "bash")
        st.code(code, "python")

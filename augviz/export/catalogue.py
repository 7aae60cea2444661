"""The list of exports that the Export page and `augviz export` offer.

The exports to other libraries come from `interop/libraries/registry.py`.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from augviz.export import graphs
from augviz.export.graphs import Signature
from augviz.export.snippets import Context, snippet
from augviz.interop.exporting.exporter import Exporter
from augviz.interop.libraries.registry import LIBRARIES, CodeExport, SettingsExport
from augviz.policy import Policy
from augviz.policy.labels import keeping_labels
from augviz.policy.policy import with_defaults


class Graph(NamedTuple):
    """An exported graph. Exactly one of `text` and `folder` is set, and writes it."""

    name: str
    remarks: Callable[[Policy, Signature], list[str]]
    """Returns sentences on what a user might not expect. Generated code has comments for this."""
    text: Callable[[Policy, Signature], str] | None = None
    folder: Callable[[Policy, Signature, Path], None] | None = None


class Export(NamedTuple):
    """One way to export a policy."""

    title: str
    words: str
    """The description that the user reads."""
    file: str
    program: Callable[[Policy, Context], str]
    """Returns the content of `file`. If there is a `graph`, the program shows how to run it."""
    draws: str = "It gives the same pixels as the app, for the same seed, epoch and id."
    """Tells the user whether the export repeats the random draws that the app shows."""
    commands: str = ""
    graph: Graph | None = None
    is_translation: bool = False
    gaps: Callable[[Policy], list[str]] = lambda _: []
    """Returns a sentence for each part of a policy that a settings file cannot express."""


def _for_single_frames(name: str, policy: Policy, context: Context) -> str:
    graphs.require_single_frames(policy)
    return snippet(name, policy, context)


def _translated(exporter: type[Exporter], policy: Policy, context: Context) -> str:
    """Write the code. It cannot inspect the masks, so it fills them with 0, as its library does."""
    policy = keeping_labels(policy) if context.masks or context.boxes else policy
    return exporter(with_defaults(policy, mask_fill=0), context.size).program()


def _library_export(title: str, target: CodeExport | SettingsExport) -> Export:
    if isinstance(target, CodeExport):
        return Export(
            title,
            target.description,
            "transform.py",
            partial(_translated, target.exporter),
            "It makes its own draws. Comments in the code say where it differs from the policy.",
            is_translation=True,
        )
    return Export(
        title,
        target.description,
        target.file,
        lambda policy, _: target.write(policy),
        "It makes its own draws. Comments in the file say what the settings cannot express.",
        commands=target.command,
        gaps=target.gaps,
    )


_IN_A_GRAPH = (
    "It makes the same draws as the app, for the same seed, epoch and id. Pixels may "
    "differ by rounding."
)
EXPORTS = {
    "tf_data": Export(
        "tf.data",
        "Batches for `model.fit` or your own loop, with every kind of label. Start here.",
        "pipeline.py",
        partial(snippet, "tf_data"),
    ),
    "keras": Export(
        "Keras layer",
        "A layer that augments inside the model, on its GPU. The script needs one class "
        "for each image.",
        "train.py",
        partial(_for_single_frames, "keras"),
        "Its draws follow the number of calls. Given `ids` and `epoch`, it makes the same "
        "draws as the app.",
    ),
    "python": Export(
        "Python",
        "One function that augments a batch from any source.",
        "augment.py",
        partial(snippet, "python"),
    ),
    "pytorch": Export(
        "PyTorch",
        "A dataset that augments each batch in the workers of a `DataLoader`.",
        "loader.py",
        partial(snippet, "pytorch"),
    ),
    "savedmodel": Export(
        "SavedModel",
        "Runs wherever TensorFlow does, without augviz. Unzip the download, or run the command.",
        "run_saved_model.py",
        partial(_for_single_frames, "savedmodel"),
        _IN_A_GRAPH,
        commands="augviz export --policy policy.json --to savedmodel -o augment",
        graph=Graph("augment", graphs.about_saved_model, folder=graphs.write_saved_model),
    ),
    "stablehlo": Export(
        "JAX",
        "StableHLO for batches of 64, with no TensorFlow. Download it, or run the command.",
        "run_stablehlo.py",
        partial(_for_single_frames, "stablehlo"),
        _IN_A_GRAPH,
        commands="augviz export --policy policy.json --to stablehlo -o augment.mlir",
        graph=Graph("augment.mlir", graphs.about_stablehlo, text=graphs.stablehlo),
    ),
    "service": Export(
        "Many machines",
        "The tf.data service gives each worker whole epochs. It has no authentication, so "
        "each server only starts once you add the flag that its message names.",
        "service.py",
        partial(snippet, "service"),
        _IN_A_GRAPH,
        commands="python service.py dispatcher main:5050\n"
        "python service.py worker main:5050 worker1:5051   # on each worker\n"
        "python service.py train main:5050",
    ),
    **{
        name: _library_export(library.title, library.export)
        for name, library in LIBRARIES.items()
        if library.export
    },
}

"""Every export. The Export page and `augviz export` offer what is listed here."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from augviz.export import graphs
from augviz.export.graphs import Signature
from augviz.export.snippets import Context, snippet
from augviz.interop.exporting.exporter import Dialect
from augviz.interop.libraries.albumentations.exporting import Albumentations
from augviz.interop.libraries.torchvision.exporting import Torchvision
from augviz.interop.libraries.ultralytics import exporting
from augviz.policy import Policy
from augviz.policy.labels import keeping_labels
from augviz.policy.policy import with_defaults


class Graph(NamedTuple):
    """It is either a text or a folder."""

    name: str
    remarks: Callable[[Policy, Signature], list[str]]
    """What its user might not expect. Generated code says such things in comments."""
    text: Callable[[Policy, Signature], str] | None = None
    folder: Callable[[Policy, Signature, Path], None] | None = None


class Export(NamedTuple):
    title: str
    words: str
    file: str
    program: Callable[[Policy, Context], str]
    """The content of that file. If there is a `graph`, it shows how to run that."""
    draws: str = "The grid's pixels, for the same seed, epoch and id."
    commands: str = ""
    graph: Graph | None = None
    is_translation: bool = False
    gaps: Callable[[Policy], list[str]] = lambda _: []
    """What a file of settings cannot express."""


def _for_single_frames(name: str, policy: Policy, context: Context) -> str:
    graphs.require_single_frames(policy)
    return snippet(name, policy, context)


def _translated(dialect: type[Dialect], policy: Policy, context: Context) -> str:
    """Generated code cannot look at the masks, so it fills them with 0, as its library does."""
    policy = keeping_labels(policy) if context.masks or context.boxes else policy
    return dialect(with_defaults(policy, mask_fill=0), context.size).program()


def _translation(title: str, words: str, dialect: type[Dialect]) -> Export:
    return Export(
        title,
        words,
        "transform.py",
        partial(_translated, dialect),
        draws="It makes its own draws. Comments name what cannot match.",
        is_translation=True,
    )


_IN_A_GRAPH = "The grid's draws, for the same seed, epoch and id. Pixels may differ by rounding."
EXPORTS = {
    "tf_data": Export(
        "tf.data",
        "Batches for `model.fit` or your own loop, with every kind of label. Start here.",
        "pipeline.py",
        partial(snippet, "tf_data"),
    ),
    "keras": Export(
        "Keras layer",
        "Augments inside the model, and so on its GPU. This script needs a class an image.",
        "train.py",
        partial(_for_single_frames, "keras"),
        "It draws by its count of calls. Given `ids` and `epoch`, it has the grid's draws.",
    ),
    "python": Export(
        "Python",
        "One function, for batches from anywhere.",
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
        "The tf.data service gives each worker whole epochs. It has no sign-in, so each server "
        "starts only once you add the flag that it names.",
        "service.py",
        partial(snippet, "service"),
        _IN_A_GRAPH,
        commands="python service.py dispatcher main:5050\n"
        "python service.py worker main:5050 worker1:5051   # on each worker\n"
        "python service.py train main:5050",
    ),
    "torchvision": _translation(
        "torchvision", "The nearest v2 transforms, without augviz.", Torchvision
    ),
    "albumentations": _translation(
        "Albumentations", "The nearest transforms, without augviz.", Albumentations
    ),
    "ultralytics": Export(
        "Ultralytics",
        "The settings for `yolo train`, under its own names.",
        "augment.yaml",
        lambda policy, _: exporting.settings_file(policy),
        "It makes its own draws. Comments name what it cannot express.",
        commands="yolo train cfg=augment.yaml data=data.yaml model=yolo11n.pt",
        gaps=exporting.gaps_in,
    ),
}

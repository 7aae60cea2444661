"""The one list of the libraries that augviz knows, with what it can do for each."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from augviz.interop.exporting.exporter import Exporter
from augviz.interop.importing.draft import Draft, Fragment, Translation
from augviz.interop.importing.specs import TransformSpec
from augviz.interop.introspection.loaders import loader_of
from augviz.interop.introspection.steps import Chain, Step, as_container
from augviz.interop.libraries.albumentations import importing as albumentations
from augviz.interop.libraries.albumentations.exporting import AlbumentationsExporter
from augviz.interop.libraries.albumentations.running import AlbumentationsAdapter
from augviz.interop.libraries.albumentations.saved_pipelines import read_saved_pipeline
from augviz.interop.libraries.exported_helpers import importing as exported_helpers
from augviz.interop.libraries.generic.datasets import DatasetAdapter
from augviz.interop.libraries.generic.functions import Adapter
from augviz.interop.libraries.generic.labelled import LabelledAdapter, layouts_of
from augviz.interop.libraries.keras import importing as keras
from augviz.interop.libraries.keras.running import KerasAdapter
from augviz.interop.libraries.kornia.running import KorniaAdapter
from augviz.interop.libraries.lightly import importing as lightly
from augviz.interop.libraries.open_clip import importing as open_clip
from augviz.interop.libraries.timm import importing as timm
from augviz.interop.libraries.timm import settings as timm_settings
from augviz.interop.libraries.torchvision import importing as torchvision
from augviz.interop.libraries.torchvision.exporting import TorchvisionExporter
from augviz.interop.libraries.torchvision.running import TorchvisionAdapter
from augviz.interop.libraries.ultralytics import exporting as ultralytics_export
from augviz.interop.libraries.ultralytics import importing as ultralytics
from augviz.ops.registry import Hook, Values
from augviz.policy import Policy


class SettingsFile(NamedTuple):
    """How to import a trainer's flat settings, such as its `args.yaml`."""

    telltale_keys: set[str]
    """A file that has any of these keys is taken to be this library's."""
    to_policy: Callable[[Values], Translation]


class CodeExport(NamedTuple):
    """How to export a policy as a Python program that uses the library."""

    description: str
    exporter: type[Exporter]


class SettingsExport(NamedTuple):
    """How to export a policy as a trainer's settings file."""

    description: str
    file: str
    write: Callable[[Policy], str]
    gaps: Callable[[Policy], list[str]]
    """Returns a sentence for each part of a policy that the settings cannot express."""
    command: str
    """The shell command that trains with the file."""


class Alias(NamedTuple):
    """The usual way to write a module's classes in code, such as `A.Rotate`."""

    module: str
    prefix: str
    import_line: str


class LibraryEntry(NamedTuple):
    """What augviz can do with one library. Everything but the title is optional."""

    title: str
    rules: Mapping[str, Hook] = {}
    """The rule that imports each transform, by class name. `interop/importing` explains rules."""
    common_arguments: Callable[[Draft, Fragment, Values], None] = torchvision.common_arguments
    """Runs after each rule, to read arguments that many transforms take, such as the fill."""
    read_saved_pipeline: Callable[[Mapping[str, Any]], TransformSpec | None] | None = None
    """Reads a parsed JSON or YAML file. It returns None for a file of another library."""
    settings_file: SettingsFile | None = None
    export: CodeExport | SettingsExport | None = None
    adapter: type[Adapter] | None = None
    """Runs the library's pipelines with labels. Without one, they are run as plain functions."""
    transform_module: str = ""
    """The module that defines its transforms. They become steps when a user's code calls them."""
    aliases: tuple[Alias, ...] = ()
    """Used to show an edited pipeline as code. The first alias that matches a class is taken."""


LIBRARIES = {
    "torchvision": LibraryEntry(
        "torchvision",
        torchvision.RULES,
        export=CodeExport(
            "The closest v2 transforms, as code that does not need augviz.", TorchvisionExporter
        ),
        adapter=TorchvisionAdapter,
        transform_module="torchvision.transforms",
        aliases=(
            Alias("torchvision.transforms.v2", "v2", "from torchvision.transforms import v2"),
            Alias("torchvision.tv_tensors", "tv_tensors", "from torchvision import tv_tensors"),
            Alias("torchvision.transforms", "transforms", "from torchvision import transforms"),
        ),
    ),
    "albumentations": LibraryEntry(
        "Albumentations",
        albumentations.RULES,
        albumentations.common_arguments,
        read_saved_pipeline=read_saved_pipeline,
        export=CodeExport(
            "The closest transforms, as code that does not need augviz.", AlbumentationsExporter
        ),
        adapter=AlbumentationsAdapter,
        transform_module="albumentations",
        aliases=(Alias("albumentations", "A", "import albumentations as A"),),
    ),
    "keras": LibraryEntry(
        "Keras",
        keras.RULES,
        keras.common_arguments,
        adapter=KerasAdapter,
        transform_module="keras.src.layers.preprocessing",
        aliases=(Alias("keras", "keras.layers", "import keras"),),
    ),
    "kornia": LibraryEntry(
        "Kornia",
        adapter=KorniaAdapter,
        transform_module="kornia.augmentation",
        aliases=(Alias("kornia.augmentation", "K", "import kornia.augmentation as K"),),
    ),
    "ultralytics": LibraryEntry(
        "Ultralytics",
        settings_file=SettingsFile({"mosaic", "hsv_h", "fliplr"}, ultralytics.to_policy),
        export=SettingsExport(
            "A settings file for `yolo train`.",
            "augment.yaml",
            ultralytics_export.settings_file,
            ultralytics_export.gaps_in,
            "yolo train cfg=augment.yaml data=data.yaml model=yolo11n.pt",
        ),
    ),
    "timm": LibraryEntry(
        "timm",
        timm.RULES,
        settings_file=SettingsFile({"aa", "reprob", "hflip"}, timm_settings.to_policy),
        transform_module="timm.data",
    ),
    "lightly": LibraryEntry("lightly", lightly.RULES),
    "open_clip": LibraryEntry("open_clip", open_clip.RULES),
    "torch": LibraryEntry("torch", {"Identity": lambda: None}),
    "transformers": LibraryEntry("Transformers", transform_module="transformers"),
    "imgaug": LibraryEntry("imgaug", transform_module="imgaug"),
    "monai": LibraryEntry("MONAI", transform_module="monai"),
    "augviz": LibraryEntry("augviz", exported_helpers.RULES, transform_module="augviz"),
}
"""Keyed by the name of the top-level package, which is also the name for `augviz export --to`."""

TRANSFORM_MODULES = [each.transform_module for each in LIBRARIES.values() if each.transform_module]


def adapter_for(pipeline: Any) -> Adapter:
    """Choose the adapter that runs a user's dataset, loader or transform.

    A function of the user's own that takes labels gets a `LabelledAdapter`. For any other
    transform, the first step that derives from a known library's class decides.
    """
    if (loader := loader_of(pipeline)) is not None:
        return DatasetAdapter(loader)
    pipeline = as_container(pipeline)
    root = Step.of(
        pipeline
        if hasattr(pipeline, "transforms") and Step.of(pipeline).branches
        else Chain([pipeline])
    )
    if layouts := layouts_of(root):
        return LabelledAdapter(root, layouts)
    classes = (each for step in root.walk() for each in type(step.transform).__mro__)
    libraries = (LIBRARIES.get(each.__module__.partition(".")[0]) for each in classes)
    return next((each.adapter for each in libraries if each and each.adapter), Adapter)(root)

"""Write a policy in one of the formats of `augviz export`: all of it, or nothing."""

import io
import zipfile
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from augviz.errors import DataError
from augviz.export import graphs
from augviz.export.code.albumentations import Albumentations
from augviz.export.code.snippet import Context, snippet
from augviz.export.code.torchvision import Torchvision
from augviz.export.graphs import Shape
from augviz.policy import Policy
from augviz.policy.policy import partners_of, setting, source_size

TEXTS: dict[str, Callable[[Policy, Shape], str]] = {
    "stablehlo": graphs.stablehlo,
    "python": lambda policy, shape: snippet("python", policy, Context(shape.size, seed=7)),
    "torchvision": lambda policy, shape: Torchvision(policy, shape.size).program(),
    "albumentations": lambda policy, shape: Albumentations(policy, shape.size).program(),
}


def write(policy: Policy, target: str, shape: Shape, path: Path) -> None:
    """It is made beside `path` and then moved there. Raises OSError if that cannot be done."""
    is_model = target == "savedmodel"
    if is_model and path.exists() and not _is_replaceable(path):
        raise DataError(f"{path} exists, and is neither an empty folder nor an earlier export.")
    with TemporaryDirectory(prefix=".augviz-", dir=path.absolute().parent) as scratch:
        made = Path(scratch, "new")
        if is_model:
            graphs.write_saved_model(policy, shape, made)
        else:
            made.write_text(TEXTS[target](policy, shape), encoding="utf-8")
        if is_model and path.exists():
            path.rename(Path(scratch, "old"))
        made.replace(path)


def zipped_saved_model(policy: Policy, shape: Shape, name: str) -> bytes:
    content = io.BytesIO()
    with (
        TemporaryDirectory() as scratch,
        zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as zip,
    ):
        graphs.write_saved_model(policy, shape, Path(scratch, name))
        for path in sorted(Path(scratch).rglob("*")):
            zip.write(path, path.relative_to(scratch))
    return content.getvalue()


def remarks(policy: Policy, target: str, shape: Shape) -> list[str]:
    """What a graph's user might not expect. Generated code says such things in comments."""
    said = []
    if target in ("savedmodel", "stablehlo") and not source_size(policy):
        takes = "brings images to" if target == "savedmodel" else "takes images of"
        said.append(f"The policy has no size, so this {takes} {shape.size}.")
    if target == "stablehlo" and partners_of(policy) and not setting(policy, "num_classes"):
        said.append("The policy mixes and has no num_classes, so this takes and mixes no labels.")
    return said


def _is_replaceable(path: Path) -> bool:
    return path.is_dir() and ((path / graphs.POLICY_FILE).exists() or not any(path.iterdir()))

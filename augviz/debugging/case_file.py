"""Write and read a case file: a small zip that reproduces one output without its dataset.

The zip holds these files:
    case.json: The version, seed, training step, samples, what-if changes, classes and joints.
    policy.json: An ordinary policy file.
    source-N.png, mask-N.tiff: The sample and then its partners, at the size that the steps see.
    second-N.png, flow-N.flo: The second frame and the flow of an optical flow pair.
    output.png: The output as it looked when the case was saved.
"""

import json
import zipfile
from contextlib import suppress
from io import BytesIO
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
from PIL import Image
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from augviz.data.decoding.flow import as_flo, read_flow
from augviz.data.decoding.images import MAX_PIXELS
from augviz.data.metadata.index import MAX_CLASSES, Joints, LabelNames
from augviz.data.samples import Instances, Labels, Motion, Sample
from augviz.data.storage.files import File
from augviz.debugging.case import Case
from augviz.errors import DataError, PolicyError
from augviz.ops.params import MAX_STEPS
from augviz.pipeline import Change, Changes
from augviz.policy import Policy
from augviz.policy.policy import parse, to_text
from augviz.policy.scaling import require_previewable
from augviz.sizes import MAX_PREVIEW_SIDE

VERSION = 2
"""Version 1 differs only in that its sources are never whole photos."""
MAX_CASE_FILE_BYTES = 500 * 10**6
"""The limit applies both to the zip and to its unpacked contents."""
_MOST_PIXELS = 2 * MAX_PIXELS
"""The limit for all the source images of a case together."""

_Whole = Annotated[int, Field(ge=-(2**63), lt=2**63)]
_Names = Annotated[list[str], Field(max_length=MAX_CLASSES + 1)]
_Kind = Literal["boxes", "outlines", "masks", "keypoints", "flow"]


class CaseFile(NamedTuple):
    """The contents of a case file: a `Case`, with its policy and the view that was saved."""

    policy: Policy
    case: Case
    changes: Changes
    layers: frozenset[str]
    """The kinds of label that were shown when the case was saved."""
    output: np.ndarray | None
    """The output as it looked when the case was saved."""


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class _Objects(_Strict):
    boxes: list[tuple[float, float, float, float]]
    classes: list[int]
    outlines: list[list[tuple[float, float]]]
    is_outlined: list[bool]
    keypoints: list[list[tuple[float, float, float]]]


class _Sample(_Strict):
    name: str
    label: str
    epoch: _Whole
    id: _Whole
    objects: _Objects | None = None


class _Manifest(_Strict):
    """The schema of case.json."""

    version: Literal[1, 2]
    seed: _Whole
    step: _Whole = 0
    samples: Annotated[list[_Sample], Field(min_length=1, max_length=MAX_STEPS + 1)]
    changes: dict[str, Change] = {}
    kinds: tuple[_Kind, ...] = ()
    layers: tuple[_Kind, ...] = ()
    outline_points: Annotated[int, Field(ge=0, le=1024)] = 0
    class_names: _Names = []
    mask_names: _Names = []
    joints: Joints = Joints()


def write_case_file(case_file: CaseFile) -> bytes:
    case = case_file.case
    if (
        case_file.policy.fused_resize
        and sum(each.size.area for each in case.samples) > _MOST_PIXELS
    ):
        raise DataError(f"A case holds at most {_MOST_PIXELS // 10**6} megapixels of photos.")
    manifest = {
        "version": VERSION,
        "seed": case.seed,
        "step": case.step,
        "samples": [_described(sample) for sample in case.samples],
        "changes": {k: v.model_dump(exclude_defaults=True) for k, v in case_file.changes.items()},
        "kinds": case.kinds,
        "layers": sorted(case_file.layers),
    }
    if case.kinds:
        objects = case.samples[0].labels.objects
        manifest |= {
            "outline_points": objects.outlines.shape[1] if objects else 0,
            "class_names": case.naming.classes,
            "mask_names": case.naming.masks,
            "joints": case.naming.joints._asdict(),
        }
    with zipfile.ZipFile(file := BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("case.json", json.dumps(manifest))
        archive.writestr("policy.json", to_text(case_file.policy))
        if case_file.output is not None:
            archive.writestr("output.png", _encoded(case_file.output, "PNG"))
        for number, sample in enumerate(case.samples):
            archive.writestr(f"source-{number}.png", _encoded(sample.image, "PNG"))
            if sample.labels.mask is not None:
                archive.writestr(f"mask-{number}.tiff", _encoded(sample.labels.mask, "TIFF"))
            if motion := sample.labels.motion:
                archive.writestr(f"second-{number}.png", _encoded(motion.image, "PNG"))
                archive.writestr(f"flow-{number}.flo", as_flo(motion.flow, motion.valid))
    return file.getvalue()


def read_case_file(content: bytes) -> CaseFile:
    """Read a case file. Raises `DataError` or `PolicyError`, saying what is wrong with it."""
    files = _unzipped(content)
    manifest = _read_manifest(_file(files, "case.json"))
    policy = _read_policy(_file(files, "policy.json"))
    samples: tuple[Sample, ...] = ()
    for number in range(len(manifest.samples)):
        samples += (_read_sample(files, manifest, number),)
        if policy.fused_resize and sum(each.size.area for each in samples) > _MOST_PIXELS:
            raise _damaged(f"its photos have more than {_MOST_PIXELS // 10**6} megapixels")
        if not policy.fused_resize and max(samples[-1].size) > MAX_PREVIEW_SIDE:
            raise _damaged(f"its source-{number}.png is damaged")
    size = policy.start_size or samples[0].size
    if not policy.fused_resize and {sample.size for sample in samples} != {size}:
        raise _damaged("its pictures are not of the size that its policy works at")
    require_previewable(policy, size)
    naming = LabelNames(manifest.class_names, manifest.mask_names, manifest.joints)
    case = Case(manifest.seed, samples, manifest.kinds, naming, manifest.step)
    output = _decoded(files, "output.png", "PNG", ("RGB",)) if "output.png" in files else None
    return CaseFile(policy, case, manifest.changes, frozenset(manifest.layers), output)


def _described(sample: Sample) -> dict[str, Any]:
    described = {
        "name": sample.name,
        "label": sample.short_name,
        "epoch": sample.epoch,
        "id": sample.id,
    }
    if not sample.labels.is_empty:
        parts = sample.labels.objects._asdict() if sample.labels.objects else {}
        described["objects"] = {
            key: parts[key].tolist() if parts else [] for key in _Objects.model_fields
        }
    return described


def _encoded(pixels: np.ndarray, format: str) -> bytes:
    packing = {"compression": "tiff_deflate"} if format == "TIFF" else {"compress_level": 1}
    Image.fromarray(pixels).save(file := BytesIO(), format, **packing)
    return file.getvalue()


def _damaged(reason: str) -> DataError:
    return DataError(f"This case cannot be opened: {reason}.")


def _unzipped(content: bytes) -> dict[str, bytes]:
    """The zip's files by their base names, since unpacking and repacking often adds a folder."""
    too_large = _damaged(f"a case is at most {MAX_CASE_FILE_BYTES // 10**6} MB, packed or unpacked")
    if len(content) > MAX_CASE_FILE_BYTES:
        raise too_large
    try:
        with zipfile.ZipFile(BytesIO(content)) as archive:
            entries = {i.filename.rpartition("/")[2].lower(): i for i in archive.infolist()}
            if "case.json" not in entries:
                return {}
            if sum(info.file_size for info in entries.values()) <= MAX_CASE_FILE_BYTES:
                return {name: archive.read(info) for name, info in entries.items()}
    except Exception:  # Each compression method raises its own errors.
        raise _damaged("it is not a zip archive, or is cut short or damaged") from None
    raise too_large


def _file(files: dict[str, bytes], name: str) -> bytes:
    if name not in files:
        raise _damaged(f"it has no {name}. A case is the zip that Save case on Inspect writes")
    return files[name]


def _read_manifest(text: bytes) -> _Manifest:
    try:
        document = json.loads(text)
    except (ValueError, RecursionError):
        raise _damaged("its case.json is not valid JSON in UTF-8") from None
    version = document.get("version") if isinstance(document, dict) else None
    if type(version) is int and version > VERSION:
        raise DataError(
            f"This case has version {version}, and this augviz reads up to version {VERSION}. "
            "Please upgrade augviz to open it."
        )
    try:
        return _Manifest.model_validate(document)
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"]))[:60] or "the top level"
        raise _damaged(f"case.json is wrong at {where} ({first['msg'].lower()})") from None


def _read_policy(text: bytes) -> Policy:
    try:
        return parse(text)
    except PolicyError as error:
        raise PolicyError(f"This case's policy cannot be opened. {error}") from None


def _decoded(files: dict[str, bytes], name: str, format: str, modes: tuple[str, ...]) -> np.ndarray:
    content = _file(files, name)
    with suppress(Exception), Image.open(BytesIO(content), formats=[format]) as picture:
        if picture.mode in modes and picture.width * picture.height <= MAX_PIXELS:
            return np.asarray(picture)
    raise _damaged(f"its {name} is damaged")


def _read_sample(files: dict[str, bytes], manifest: _Manifest, number: int) -> Sample:
    described = manifest.samples[number]
    image, labels = _decoded(files, f"source-{number}.png", "PNG", ("RGB",)), Labels()
    if manifest.kinds:
        objects, mask, motion = _read_objects(described.objects, manifest), None, None
        if "masks" in manifest.kinds:
            mask = _decoded(files, f"mask-{number}.tiff", "TIFF", ("L", "I"))
        if objects is None or (mask is not None and mask.shape != image.shape[:2]):
            raise _damaged(f"the labels of sample {number} do not fit together")
        if "flow" in manifest.kinds:
            motion = _read_motion(files, number, image)
        labels = Labels(objects, mask, motion).only(manifest.kinds)
    return Sample(image, labels, described.id, described.epoch, described.name, described.label)


def _read_motion(files: dict[str, bytes], number: int, first: np.ndarray) -> Motion:
    second = _decoded(files, f"second-{number}.png", "PNG", ("RGB",))
    content = _file(files, name := f"flow-{number}.flo")
    flow, valid = read_flow(File(name, len(content), content))
    if second.shape != first.shape or valid.shape != first.shape[:2]:
        raise _damaged(f"the frames and flow of sample {number} differ in size")
    return Motion(second, flow, valid)


def _read_objects(objects: _Objects | None, manifest: _Manifest) -> Instances | None:
    if objects is None or not all(0 <= n < len(manifest.class_names) for n in objects.classes):
        return None
    count, points = len(objects.classes), manifest.outline_points
    try:
        return Instances(
            boxes=np.reshape(objects.boxes, (count, 4)),
            classes=np.array(objects.classes, np.int32),
            outlines=np.reshape(objects.outlines, (count, points, 2)),
            is_outlined=np.array(objects.is_outlined, bool).reshape(count),
            keypoints=np.reshape(objects.keypoints, (count, len(manifest.joints.names), 3)),
        )
    except ValueError:
        return None

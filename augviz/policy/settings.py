"""A policy's settings, which are its top-level keys other than `version` and `steps`."""

from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from augviz.ops.params import Choice, Dimensions, Number, Param, Toggle, bounded


def _listed(value: object) -> object:
    return value if isinstance(value, list | tuple) else [value]


_Mean = Annotated[float, Field(ge=0, le=1, strict=True)]
_Deviation = Annotated[float, Field(ge=1e-6, le=1, strict=True)]


class Normalization(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    mean: Annotated[
        tuple[_Mean, ...], BeforeValidator(_listed), Field(min_length=1, max_length=1024)
    ]
    std: Annotated[
        tuple[_Deviation, ...], BeforeValidator(_listed), Field(min_length=1, max_length=1024)
    ]


@dataclass(frozen=True)
class _Normalize(Param):
    annotation = Normalization
    allowed = (
        '"imagenet", or {"mean": [...], "std": [...]} on the scale 0 to 1, for all channels or '
        "for each"
    )

    def parse(self, value: object) -> Any:
        is_named = isinstance(value, str) and value.lower() == "imagenet"
        return super().parse(IMAGENET if is_named else value)


def _ascending(ends: tuple[float, float]) -> tuple[float, float]:
    if ends[0] >= ends[1]:
        raise ValueError("low is not below high")
    return ends


@dataclass(frozen=True)
class _Range(Param):
    allowed = "[low, high], such as [-1, 1]"

    @property
    def annotation(self) -> Any:
        end = bounded(-1e9, 1e9)
        return Annotated[tuple[end, end], AfterValidator(_ascending)]  # type: ignore[valid-type]


def _disjoint(pairs: tuple[tuple[int, int], ...]) -> tuple[tuple[int, int], ...]:
    if len({index for pair in pairs for index in pair}) != 2 * len(pairs):
        raise ValueError("an index is used twice")
    return pairs


@dataclass(frozen=True)
class _IndexPairs(Param):
    allowed = "a list of pairs of keypoint indices, such as [[1, 2], [3, 4]]"

    @property
    def annotation(self) -> Any:
        index = bounded(0, 9999, whole=True)
        pairs = tuple[tuple[index, index], ...]  # type: ignore[valid-type]
        return Annotated[pairs, AfterValidator(_disjoint)]


NATIVE = "native"


@dataclass(frozen=True)
class SourceSize(Dimensions):
    """A size, or "native" for the photo's own size, which is parsed as None."""

    @property
    def allowed(self) -> str:
        return f'"{NATIVE}", or {super().allowed}'

    def parse(self, value: object) -> Any:
        return None if value is None or str(value) == NATIVE else super().parse(value)


IMAGENET = {"mean": [0.485, 0.456, 0.406], "std": [0.229, 0.224, 0.225]}

SETTINGS: dict[str, Param] = {
    "size": Dimensions(suggested=(224, 224), help="The height and width of the output."),
    "source_size": SourceSize(
        default=NATIVE,
        help="The size that each photo is fitted to before the first step. By default the steps "
        "see the whole photo at its own size.",
    ),
    "fit": Choice(
        ("crop", "pad", "stretch"),
        default="crop",
        help="Whether an image of another shape is cropped, padded or stretched to reach a size. "
        "If this is left out, images with masks, boxes, keypoints or flow are padded, so "
        "that no label is cut off.",
    ),
    "geometry_first": Toggle(
        default=False,
        help="Whether flips, rotations and crops run on the whole photo before all other steps, "
        "wherever they are listed. It is turned on when a version 2 policy lists such a "
        "step after one that changes pixel values.",
    ),
    "interpolation": Choice(
        ("bilinear", "nearest"),
        default="bilinear",
        help="How pixels are sampled when an image is rotated, zoomed or otherwise warped.",
    ),
    "fill": Number(
        0,
        255,
        default=128,
        unit="levels",
        help="The grey value of areas that show no part of the photo, such as the corners after "
        "a rotation.",
    ),
    "border": Choice(
        ("constant", "reflect", "edge"),
        default="constant",
        help="What a step shows beyond the image's edge: the fill (constant), a mirror image "
        "(reflect), or the nearest pixel (edge).",
    ),
    "views": Number(
        1,
        16,
        default=1,
        whole=True,
        help="The number of copies of each sample in training. Each is augmented separately.",
    ),
    "num_classes": Number(
        1,
        1_000_000,
        whole=True,
        help="The number of classes. If it is set, class ids become one-hot rows, which mixing "
        "ops need.",
    ),
    "output_range": _Range(
        suggested=[-1, 1],
        help="Makes the output float32, with black and white at these two values.",
    ),
    "normalize": _Normalize(
        suggested={"mean": 0.5, "std": 0.25},
        help="Makes the output float32, normalised as (value - mean) / std.",
    ),
    "mask_fill": Number(
        -1,
        65535,
        default=255,
        whole=True,
        help="The value that a mask gets wherever the image shows fill. If this is left out, a "
        "mask with two classes is filled with 0.",
    ),
    "min_visibility": Number(
        0, 1, default=0, help="The share of a box that must remain visible for the box to be kept."
    ),
    "flip_pairs": _IndexPairs(
        default=(),
        suggested=[[1, 2], [3, 4]],
        help="The pairs of keypoints that swap when an image is mirrored, such as the left and "
        "right eye. If keypoints are mirrored, this or the dataset must give them. Use [] if no "
        "keypoint has a side.",
    ),
}

"""Generate short programs that run a policy with augviz, from the templates in this folder."""

from collections.abc import Mapping
from importlib import resources
from string import Template
from typing import Any, NamedTuple

from augviz.export.graphs import spatial_inputs
from augviz.policy import Policy
from augviz.sizes import Size

_WIDTH = 112
_FITTED = "# The pipeline only brings the images to size."
_SPLIT = """\
# A batch has one size, so the steps that read the whole photo run in the pipeline.
sizing, rest = policy.split()"""


class Context(NamedTuple):
    """What an exported program needs to know besides the policy."""

    size: Size
    """The size of the images, which is used if the policy has no `source_size`."""
    seed: int = 0
    data: str = "path/to/images"
    masks: bool = False
    boxes: int = 0
    """The number of boxes for each image, as in `Signature`."""
    reading: Mapping[str, Any] = {}
    """The options to pass to `open_dataset`."""
    channels: int = 3
    is_deep: bool = False
    """True if the images have more than 8 bits, and so are passed as floats."""

    def opening(self, **options: Any) -> str:
        """Write the arguments of `open_dataset` as code. An option that is None is left out."""
        given = {**self.reading, **options}.items()
        return ", ".join([repr(self.data), *(f"{k}={v!r}" for k, v in given if v is not None)])


def snippet(route: str, policy: Policy, context: Context) -> str:
    """Fill in the template that `route` names. A user's text only enters it through `repr`."""
    mixes, classes = policy.partners > 0, policy.num_classes
    name = "keras_mixing" if route == "keras" and mixes else route
    text = resources.files(__package__).joinpath(f"{name}.txt").read_text("utf-8")
    takes_photos = policy.fused_resize and route == "stablehlo"
    size = context.size if takes_photos else policy.start_size or context.size
    final = policy.output_size(size)
    written = policy.to_dict()
    fitting = (
        f", {key}={written[key]!r}" for key in ("fit", "fill", "mask_fill") if key in written
    )
    sizing = f'augviz.Policy.preset("none", source_size={list(size)}{"".join(fitting)})'
    is_scaled = policy.is_scaled
    saved_labels = "np.zeros(8, np.int64)" if classes else "np.eye(8, dtype=np.float32)"
    has_labels, spatial = (
        bool(mixes and classes),
        spatial_inputs(context.masks, context.boxes, size),
    )
    return Template(text).substitute(
        policy=_policy_source(policy, counts_classes=mixes and not classes and "$data" in text),
        data=context.opening(),
        any_split=context.opening(split=None),
        channels=context.channels,
        dtype="float32" if context.is_deep else "uint8",
        levels=", value_range=(0, 255)" * context.is_deep,
        seed=context.seed,
        height=size.height,
        width=size.width,
        final_height=final.height,
        final_width=final.width,
        classes=classes or "len(data.class_names)",
        scale="1.0" if is_scaled else "1 / 255",
        sizing=_SPLIT if policy.fused_resize else f"{_FITTED}\nsizing = {sizing}",
        layer_policy="rest" if policy.fused_resize else "policy",
        saved_labels=(f", labels={saved_labels}" if mixes and (classes or not spatial) else "")
        + _examples(context, 8, (480, 640)),
        label_argument=", labels" * has_labels,
        spatial_arguments="".join(f", {name}" for name in spatial),
        spatial_arrays="".join(
            f", np.asarray({name}, np.{kind})" for name, (_, kind) in spatial.items()
        ),
        label_check=(
            f"\n    assert 0 <= min(labels) and max(labels) < {classes}" if has_labels else ""
        ),
        jax_labels=", labels=np.zeros(64)" * has_labels + _examples(context, 64, size),
    )


def _examples(context: Context, rows: int, size: tuple[int, int]) -> str:
    return "".join(
        f",\n    {name}=np.full({(rows, *shape)}, {-(name == 'box_labels')}, np.{kind})"
        for name, (shape, kind) in spatial_inputs(context.masks, context.boxes, size).items()
    )


def _policy_source(policy: Policy, counts_classes: bool) -> str:
    document = policy.to_dict()
    steps = [line for step in document.pop("steps") for line in _lines(step, " " * 8)]
    settings = [f"    {key!r}: {value!r}," for key, value in document.items()]
    if counts_classes:
        settings.append("    'num_classes': len(data.class_names) or None,")
    lines = [
        "policy = augviz.Policy.from_dict({",
        *settings,
        "    'steps': [",
        *steps,
        "    ],",
        "})",
    ]
    return "\n".join(lines)


def _lines(value: object, margin: str, prefix: str = "") -> list[str]:
    """Format a value on one line if it fits, and otherwise with a line for each item."""
    whole, inner = f"{margin}{prefix}{value!r},", margin + " " * 4
    if isinstance(value, dict) and len(whole) > _WIDTH:
        items = (line for k, v in value.items() for line in _lines(v, inner, f"{k!r}: "))
        return [f"{margin}{prefix}{{", *items, f"{margin}}},"]
    if isinstance(value, list) and len(whole) > _WIDTH:
        items = (line for item in value for line in _lines(item, inner))
        return [f"{margin}{prefix}[", *items, f"{margin}],"]
    return [whole]

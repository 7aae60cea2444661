"""Short programs that run a policy on augviz's own graph, one for each route."""

from importlib import resources
from string import Template
from textwrap import indent
from typing import NamedTuple

from augviz.policy import Policy
from augviz.sizes import Size

_WIDTH = 112
_FITS = {
    "stretch": ["return resized(picture, width, height)"],
    "crop": [
        "scale = min(picture.height / height, picture.width / width)",
        "down, across = round(height * scale), round(width * scale)",
        "top, left = (picture.height - down) // 2, (picture.width - across) // 2",
        "window = picture.crop((left, top, left + across, top + down))",
        "return resized(window, width, height)",
    ],
    "pad": [
        "scale = min(height / picture.height, width / picture.width)",
        "down, across = round(picture.height * scale), round(picture.width * scale)",
        "scaled = resized(picture, across, down)",
        'canvas = Image.new("RGB", (width, height), (FILL,) * 3)',
        "canvas.paste(scaled, ((width - across) // 2, (height - down) // 2))",
        "return canvas",
    ],
}
_TO_SIZE = '''
def resized(picture, width, height):
    across_first = picture.resize((width, picture.height), Image.Resampling.BILINEAR)
    return across_first.resize((width, height), Image.Resampling.BILINEAR)


def to_size(pixels, height={}, width={}):
    """As the app fits an image. Each new size that reached `apply` would compile."""
    picture = Image.fromarray(pixels)
{}

'''
_STACKED = 'np.stack([to_size(example["images"]) for example in examples])'
_AS_THEY_ARE = '[example["images"] for example in examples]'
_FITTED = "# The pipeline only brings the images to size."
_SPLIT = """\
# A batch has one size, so the steps that read the whole photo run in the pipeline.
sizing, rest = policy.split()"""
_SAVE_FITTED = """\
sizing = {}
augviz.augment_dataset(data, sizing, epochs=1).unbatch().save(folder)"""
_SAVE_PHOTOS = """\
data = augviz.open_dataset({!r}, split="train") if "train" in data.splits else data
numbers = [n for n, label in enumerate(data.labels) if label >= 0] or range(len(data))
any_size = lambda part: tf.TensorSpec([None, None, *part.shape[2:]][: part.ndim], part.dtype)
specs = tf.nest.map_structure(any_size, data[numbers[0]])
photos = lambda: (data[number] for number in numbers)
tf.data.Dataset.from_generator(photos, output_signature=specs).save(folder)"""


class Context(NamedTuple):
    size: Size
    """Of the images, if the policy has no `source_size`."""
    seed: int = 0
    data: str = "path/to/images"


def snippet(route: str, policy: Policy, context: Context) -> str:
    """`route` names a file beside this one. A user's text enters it only through `repr`."""
    mixes, classes = policy.partners > 0, policy.num_classes
    name = "keras_mixing" if route == "keras" and mixes else route
    text = resources.files(__package__).joinpath(f"{name}.txt").read_text("utf-8")
    takes_photos = policy.lead and route == "stablehlo"
    size = context.size if takes_photos else policy.start_size or context.size
    final = policy.output_size(size)
    fit, fill = policy.fit, round(policy.fill)
    padding = f", fill={fill}, mask_fill={policy.mask_fill}" if fit == "pad" else ""
    sizing = f'augviz.Policy.preset("none", source_size={list(size)}, fit={fit!r}{padding})'
    saving = _SAVE_PHOTOS.format(context.data) if policy.lead else _SAVE_FITTED.format(sizing)
    fitting = indent("\n".join(_FITS[fit]), " " * 4).replace("FILL", str(fill))
    is_scaled = policy.is_scaled
    saved_labels = "np.zeros(8, np.int64)" if classes else "np.eye(8, dtype=np.float32)"
    has_labels = bool(mixes and classes)
    return Template(text).substitute(
        policy=_policy_source(policy, counts_classes=mixes and not classes and "$data" in text),
        data=repr(context.data),
        seed=context.seed,
        height=size.height,
        width=size.width,
        final_height=final.height,
        final_width=final.width,
        classes=classes or "len(data.class_names)",
        scale="1.0" if is_scaled else "1 / 255",
        sizing=_SPLIT if policy.lead else f"{_FITTED}\nsizing = {sizing}",
        layer_policy="rest" if policy.lead else "policy",
        saving=indent(saving, " " * 4),
        pillow="" if policy.lead else "from PIL import Image\n",
        to_size="" if policy.lead else _TO_SIZE.format(*size, fitting),
        images=_AS_THEY_ARE if policy.lead else _STACKED,
        saved_labels=(f", labels={saved_labels}" if mixes else ""),
        label_argument=(", labels" if has_labels else ""),
        label_check=(
            f"\n    assert 0 <= min(labels) and max(labels) < {classes}" if has_labels else ""
        ),
        jax_labels=(", labels=np.zeros(64)" if has_labels else ""),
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


def _lines(value: object, margin: str, lead: str = "") -> list[str]:
    """On one line if it fits, and otherwise with a line for each item."""
    whole, inner = f"{margin}{lead}{value!r},", margin + " " * 4
    if isinstance(value, dict) and len(whole) > _WIDTH:
        items = (line for k, v in value.items() for line in _lines(v, inner, f"{k!r}: "))
        return [f"{margin}{lead}{{", *items, f"{margin}}},"]
    if isinstance(value, list) and len(whole) > _WIDTH:
        items = (line for item in value for line in _lines(item, inner))
        return [f"{margin}{lead}[", *items, f"{margin}],"]
    return [whole]

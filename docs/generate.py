"""Writes docs/reference/ and the picture of each op. Run it after changing what they describe."""

import inspect
import json
import re
from collections import Counter
from itertools import groupby
from pathlib import Path

from PIL import Image, ImageDraw

import augviz
from augviz.cli import COMMANDS, command
from augviz.data.dataset import Dataset
from augviz.data.sources.opening import samples
from augviz.ops import OPS
from augviz.ops.drawn import Drawn
from augviz.ops.params import REQUIRED
from augviz.pictures.sheet import INK, PAPER, font_of
from augviz.policy.presets import PRESETS, PURPOSES, SOURCES
from augviz.policy.settings import SETTINGS
from augviz.policy.steps import COMMON
from augviz.reporting.gallery import gallery_entry

OP_PICTURES = Path(__file__).parent / "pictures/ops"
MEMBERS = {
    "Policy": (augviz.Policy, "load from_dict preset from_pipeline save to_dict split"),
    "TorchDataset": (augviz.TorchDataset, "split set_epoch indices class_names"),
    "open_dataset": (
        Dataset,
        "split class_names mask_names labels file_names splits flip_pairs skipped describe",
    ),
}
"""The methods and properties that are listed after a public name."""
TILE, GAP, CAPTION = 160, 6, 22
SHARED = "[shared options](#options-of-several-commands)"
NOTICE = "<!-- Written by docs/generate.py. -->"


def table(headings, rows):
    lines = [headings, ["---"] * len(headings), *rows]
    return "\n".join(
        "| " + " | ".join(c.replace("|", r"\|") for c in each) + " |" for each in lines
    )


def default_of(key, param):
    if key in ("fit", "mask_fill", "flip_pairs"):
        return "depends on the labels"
    return "required" if param.default is REQUIRED else f"`{json.dumps(param.default)}`"


def keys(params):
    rows = (
        (
            f"`{key}`",
            f"{param.bounds}, or a range" if isinstance(param, Drawn) else param.allowed,
            default_of(key, param),
            param.help,
        )
        for key, param in params.items()
    )
    return table(("Key", "Takes", "Default", "Meaning"), rows) if params else ""


def policy():
    yield "# Policy keys and ops"
    yield (
        "[Write a policy](../policy.md) says how these fit together. Where a key takes a range, "
        "such as `[-15, 15]`, each image gets its own random value from it. Such a key also takes "
        "a distribution. A *level* is a pixel's value in one channel, from 0 to 255. The "
        "*canvas* is the rectangle of pixels that a step works on, which usually has the policy's "
        "`size`."
    )
    yield from ("## Settings", keys(SETTINGS), "## Every step", keys(COMMON), "## Presets")
    steps = {name: ", ".join(s["op"] for s in each["steps"]) for name, each in PRESETS.items()}
    rows = ((f"`{n}`", PURPOSES[n], ops, SOURCES.get(n, "")) for n, ops in steps.items())
    yield table(("Name", "Purpose", "Steps", "Source"), rows)
    for family, ops in groupby(OPS.values(), lambda op: op.family):
        yield f"## {family}"
        for op in ops:
            picture = f"![A photo before and after {op.name}](../pictures/ops/{op.name}.webp)"
            yield from (f"### `{op.name}`", op.help, picture, keys(op.params))


def picture_of(op):
    """A sample photo beside what the op makes of it, as in the app's gallery."""
    photo = next(each for each in samples().photos if each.name == "astronaut.jpg")
    shown = gallery_entry(op, samples(), seed=1, focus=photo.id)
    tiles = dict(zip(["Original", *shown.labels], [shown.source, *shown.images], strict=True))
    sheet = Image.new("RGB", (len(tiles) * (TILE + GAP) + GAP, GAP + TILE + CAPTION), PAPER)
    for place, (label, pixels) in enumerate(tiles.items()):
        (tile := Image.fromarray(pixels)).thumbnail((TILE, TILE))
        middle = GAP + place * (TILE + GAP) + TILE // 2
        sheet.paste(tile, (middle - tile.width // 2, GAP + (TILE - tile.height) // 2))
        ImageDraw.Draw(sheet).text(
            (middle, GAP + TILE + CAPTION / 2), label, INK, font_of(13), "mm"
        )
    return sheet


def commands():
    def row(param):
        names = " / ".join([*param.opts, *param.secondary_opts])
        name = f"{names} {param.metavar or ''}".strip() if names[0] == "-" else names.upper()
        is_told = param.default is None or param.default is False
        return f"`{name}`", param.help + ("" if is_told else f" Default: {param.default}.")

    found = {name: command(name) for name in COMMANDS}
    uses = Counter(row(param) for each in found.values() for param in each.params)
    shared = [option for option, count in uses.items() if count > 1]
    yield (
        "# Commands\n\nIn a clone, `./run` takes the same arguments as `augviz`. On bad input, a "
        "command prints one message and exits with the status 2."
    )
    for name, each in found.items():
        rows = [row(param) for param in each.params]
        own = [option for option in rows if option not in shared]
        also = ", ".join(
            option[0].split()[0].rstrip("`") + "`" for option in rows if option in shared
        )
        yield from (
            f"## `augviz {name}`",
            each.help.strip(),
            also and f"It takes these {SHARED}: {also}.",
        )
        yield table(("Option", "Meaning"), own) if own else ""
    yield from ("## Options of several commands", table(("Option", "Meaning"), shared))


def python():
    yield "# Python\n\nThese are all the public names. Both errors are `ValueError`s."
    for name in augviz.__all__:
        yield from described(name, getattr(augviz, name))
        owner, members = MEMBERS.get(name, (None, ""))
        for member in members.split():
            yield from described(f"{owner.__name__}.{member}", getattr(owner, member))


def described(name, thing):
    """From a docstring in Google's style."""
    is_called = callable(thing) and name != "Policy" and not name.endswith("Error")
    params = inspect.signature(thing).parameters if is_called else {}
    required = [k for k, p in params.items() if p.default is p.empty and p.kind < p.VAR_POSITIONAL]
    text, *sections = re.split(r"\n\n(Args|Returns|Raises):\n", inspect.getdoc(thing))
    named = [key for key in required if key != "self"] + ["..."] * (len(params) > len(required))
    yield f"## `{name}({', '.join(named)})`" if params else f"## `{name}`"
    yield text
    for title, body in zip(sections[::2], sections[1::2], strict=True):
        if title != "Args":
            yield f"**{title}** {' '.join(body.split())}"
            continue
        rows = []
        for key, words in re.findall(r"^    (\w+): (.*(?:\n {8}.*)*)", body, re.MULTILINE):
            default = params[key].default
            shown = "required" if default is inspect.Parameter.empty else f"`{default!r}`"
            rows.append((f"`{key}`", shown, " ".join(words.split())))
        yield table(("Argument", "Default", "Meaning"), rows)


def pages():
    return {
        Path(__file__).parent / f"reference/{page.__name__}.md": "\n\n".join(
            filter(None, (NOTICE, *page()))
        )
        + "\n"
        for page in (policy, commands, python)
    }


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
    OP_PICTURES.mkdir(parents=True, exist_ok=True)
    for op in OPS.values():
        picture_of(op).save(OP_PICTURES / f"{op.name}.webp", quality=80)

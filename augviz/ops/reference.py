"""Writes docs/ops.md from the registry: `python -m augviz.ops.reference > docs/ops.md`."""

import json
from itertools import groupby

from augviz.ops import OPS, Op
from augviz.ops.drawn import Drawn
from augviz.ops.params import REQUIRED, Param

_HEADING = """# Ops

This page is written from the registry by `python -m augviz.ops.reference > docs/ops.md`.

A *drawn* parameter takes a number, a range or a distribution, and every step also takes `p`,
`enabled` and `id`: see [the policy file](policy.md). A range of `aspect` is uniform in its
logarithm.
"""


def reference() -> str:
    parts = [_HEADING]
    for family, ops in groupby(OPS.values(), lambda op: op.family):
        parts += [f"## {family}\n", *map(_section, ops)]
    return "\n".join(parts)


def _section(op: Op) -> str:
    rows = "".join(_row(key, param) for key, param in op.params.items())
    table = rows and f"\n| Key | Takes | Default | Meaning |\n|---|---|---|---|\n{rows}"
    story = f" {op.story.imitates} {op.story.harms}" if op.story else ""
    return f"### `{op.name}`\n\n{op.help}{story}\n{table}"


def _row(key: str, param: Param) -> str:
    takes = param.allowed
    if isinstance(param, Drawn):
        takes = f"drawn: {param.bounds}"
    default = "required" if param.default is REQUIRED else f"`{json.dumps(param.default)}`"
    return f"| `{key}` | {takes} | {default} | {param.help} |\n"


if __name__ == "__main__":
    print(reference(), end="")

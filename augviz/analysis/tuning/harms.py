"""A probe's findings: as figures, as text, and as the images whose answer flipped."""

from typing import Any

import numpy as np

from augviz.analysis.showing.words import amount
from augviz.analysis.tuning.affinity import Kept, kept
from augviz.analysis.tuning.probe import OWN, STRENGTHS, Cell, Probed
from augviz.ops import OPS
from augviz.policy.policy import steps_of
from augviz.sizes import Size

CAVEAT = (
    "This measure, Affinity, is a warning and not a score: doing nothing maximises it, and good "
    "policies lose some. It finds ops that destroy labels. To rank policies, run a search."
)
HARMFUL_BELOW, HARMLESS_FROM = 0.75, 0.9


def verdict(figure: Kept | None) -> str:
    if figure is None:
        return "unknown"
    if figure.high < HARMFUL_BELOW:
        return "harmful"
    return "harmless" if figure.share >= HARMLESS_FROM else "some loss"


def overall(probed: Probed, cell: Cell) -> Kept:
    figure = kept(probed.clean, cell.answers.is_right)
    assert figure, "a probe refuses a model that is never right"
    return figure


def findings(probed: Probed) -> dict[str, Any]:
    present = np.unique(probed.labels).tolist()
    members = [probed.labels == label for label in present]

    def described(name: str, cell: Cell) -> dict[str, Any]:
        figure = overall(probed, cell)
        by_class = [kept(probed.clean[rows], cell.answers.is_right[rows]) for rows in members]
        size = Size(*cell.run.to_dict()["size"])
        return {
            "values": "" if name == OWN else amount(steps_of(cell.meant)[0], size),
            "kept": _rounded(figure),
            "verdict": verdict(figure),
            "by_class": [_rounded(each) for each in by_class],
        }

    cells = {name: [described(name, cell) for cell in row] for name, row in probed.rows.items()}
    ops = {name: row for name, row in cells.items() if name != OWN}
    return {
        "accuracy": float(probed.clean.mean()),
        "ops": {name: [cell["kept"][0] for cell in row] for name, row in ops.items()},
        "policy": cells[OWN][0]["kept"][0],
        "harmful": [name for name, row in ops.items() if row[-1]["verdict"] == "harmful"],
        "harmless": [name for name, row in ops.items() if row[-1]["verdict"] == "harmless"],
        "model": probed.model,
        "images": len(probed.labels),
        "classes": [
            {"name": probed.class_names[label], "images": int(rows.sum())}
            | {"accuracy": float(probed.clean[rows].mean())}
            for label, rows in zip(present, members, strict=True)
        ],
        "cells": cells,
        "notes": probed.notes,
        "caveat": CAVEAT,
    }


def title_of(name: str) -> str:
    return "Your policy" if name == OWN else OPS[name].title


def flipped(probed: Probed, cell: Cell, class_name: str | None) -> list[int]:
    """The rows that were right when clean, and are wrong now."""
    rows = probed.clean & ~cell.answers.is_right
    if class_name is not None:
        rows &= np.array(probed.class_names)[probed.labels] == class_name
    return np.flatnonzero(rows).tolist()


def to_text(found: dict[str, Any]) -> str:
    lines = [
        f"Model: {found['model']}",
        f"Clean accuracy: {found['accuracy']:.1%} of {found['images']:,} held-out images.",
        "",
        f"{'Accuracy kept':<18}" + "".join(f"{name:>9}" for name in STRENGTHS) + "  95% interval",
    ]
    rows = sorted(found["cells"].items(), key=lambda r: (r[0] != OWN, r[1][-1]["kept"]))
    for name, row in rows:
        shares = "".join(f"{cell['kept'][0]:>9.0%}" for cell in row)
        _, low, high = row[-1]["kept"]
        interval = f"{low:.0%} to {high:.0%}"
        lines.append(
            f"{name:<18}{shares:>{9 * len(STRENGTHS)}}  {interval:<14}{row[-1]['verdict']}"
        )
    return "\n".join([*lines, "", found["caveat"]])


def _rounded(figure: Kept | None) -> list[float] | None:
    return None if figure is None else [round(number, 4) for number in figure]

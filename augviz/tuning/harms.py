"""A probe's findings: as figures, as text, and as the images whose answer flipped."""

from typing import Any, NamedTuple

import numpy as np

from augviz.errors import and_more
from augviz.policy.exemplars import SIDE
from augviz.policy.words import amount
from augviz.sizes import Size
from augviz.tuning.affinity import Kept, kept
from augviz.tuning.probe import OWN, STRENGTHS, Cell, Probed

CAVEAT = (
    "This measure, Affinity, is a warning and not a score: doing nothing maximises it, and good "
    "policies lose some. It finds ops that destroy labels. To rank policies, run a search."
)
_HARMFUL_BELOW, _CLASS_LOST_BELOW = 0.75, 0.5
_HARMLESS_FROM, _SURELY_ABOVE = 0.9, 0.8


class Harm(NamedTuple):
    overall: Kept
    by_class: list[Kept | None]
    lost: list[str]
    """The classes that surely keep less than half."""
    verdict: str

    @classmethod
    def of(cls, probed: Probed, cell: Cell) -> "Harm":
        clean, is_right = probed.clean, cell.answers.is_right
        overall = kept(clean, is_right)
        assert overall, "a probe refuses a model that is never right"
        by_class = {
            name: kept(clean[rows], is_right[rows]) for name, rows in _classes(probed).items()
        }
        lost = [name for name, each in by_class.items() if each and each.high < _CLASS_LOST_BELOW]
        if not probed.has_learnt:
            verdict = "unclear"
        elif lost or overall.high < _HARMFUL_BELOW:
            verdict = "harmful"
        elif overall.share >= _HARMLESS_FROM and overall.low >= _SURELY_ABOVE:
            verdict = "harmless"
        else:
            verdict = "some loss" if overall.high < 1 else "unclear"
        return cls(overall, list(by_class.values()), lost, verdict)


def _classes(probed: Probed) -> dict[str, np.ndarray]:
    return {probed.class_names[label]: probed.labels == label for label in np.unique(probed.labels)}


def findings(probed: Probed) -> dict[str, Any]:
    def described(name: str, cell: Cell) -> dict[str, Any]:
        harm, size = Harm.of(probed, cell), cell.run.output_size(Size(SIDE, SIDE))
        return {
            "values": "" if name == OWN else amount(cell.meant.steps[0], size),
            "kept": _rounded(harm.overall),
            "verdict": harm.verdict,
            "lost_classes": harm.lost,
            "by_class": [_rounded(each) for each in harm.by_class],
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
            {"name": name, "images": int(rows.sum())}
            | {"accuracy": float(probed.clean[rows].mean())}
            for name, rows in _classes(probed).items()
        ],
        "cells": cells,
        "notes": probed.notes,
        "caveat": CAVEAT,
    }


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
        shares, last = "".join(f"{cell['kept'][0]:>9.0%}" for cell in row), row[-1]
        shares = shares if row[1:] else f"(one setting){shares}"
        interval, lost = "{1:.0%} to {2:.0%}".format(*last["kept"]), last["lost_classes"]
        words = last["verdict"] + (f", and loses {and_more(lost[0], len(lost))}" if lost else "")
        lines.append(f"{name:<18}{shares:>{9 * len(STRENGTHS)}}  {interval:<14}{words}")
    return "\n".join([*lines, "", found["caveat"]])


def _rounded(figure: Kept | None) -> list[float] | None:
    return None if figure is None else [round(number, 4) for number in figure]

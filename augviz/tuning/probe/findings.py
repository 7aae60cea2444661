"""A probe's findings: as figures, as text, and as the images whose answer flipped."""

from textwrap import fill
from typing import Any

from augviz.policy.examples import SIDE
from augviz.sizes import Size
from augviz.tuning.probe.probe import OWN, Cell, Probed, values_of
from augviz.tuning.probe.verdicts import (
    HARMFUL,
    HARMLESS,
    LEARNABLE,
    SOME_LOSS,
    SUSPECT,
    UNCLEAR,
    WORST_FIRST,
    Kept,
)

CAVEAT = (
    "The share kept, Affinity, is a warning and not a score: doing nothing maximises it, and good "
    "policies lose some."
)
_RELEARNT = (
    " What a new head wins back is worth training on. An op is harmful if the head cannot, or if "
    "the op turns one class into another."
)
_HEADINGS = {
    HARMFUL: "Harmful: these destroy the label",
    SUSPECT: "Maybe harmful: there are too few images to be sure",
    SOME_LOSS: "Some loss: the judge does worse under these",
    UNCLEAR: "Unclear: these images cannot settle it",
    LEARNABLE: "Worth training on: the judge does worse, and training wins it back",
    HARMLESS: "Harmless: these make no difference at the strengths that were tried",
}


def findings(probed: Probed, size: Size | None = None) -> dict[str, Any]:
    """Values in pixels are for a policy that starts at `size`, or else at the judge's size."""
    classes = probed.clean.classes

    def described(name: str, cell: Cell) -> dict[str, Any]:
        images, kept, relearnt, _, moves = cell.figures
        at = size or cell.run.size or Size(SIDE, SIDE)
        return {
            "values": "" if name == OWN else values_of(cell, at),
            "finding": probed.finding(cell),
            "becomes": {move.source: move.target for move in moves},
            "images": images,
            "kept": _rounded(kept.overall),
            "relearnt": relearnt and _rounded(relearnt.overall),
            "verdict": probed.verdict(cell),
            "lost_classes": [classes[n]["name"] for n in sorted(cell.figures.lost)],
            "by_class": list(map(_rounded, kept.by_class)),
            "relearnt_by_class": relearnt and list(map(_rounded, relearnt.by_class)),
        }

    cells = {name: [described(name, cell) for cell in row] for name, row in probed.rows.items()}
    ops = {name: row for name, row in cells.items() if name != OWN}

    worst = {name: row.index(probed.worst(name)) for name, row in probed.rows.items()}
    verdicts = {name: row[worst[name]]["verdict"] for name, row in ops.items()}
    ranked = sorted(ops, key=lambda name: min(cell["kept"][0] for cell in ops[name]))

    def judged(*wanted: str) -> list[str]:
        return [name for name in ranked if verdicts[name] in wanted]

    return {
        "judge": probed.judge_name,
        "metric": probed.clean.metric,
        "accuracy": probed.clean.score,
        "ops": {name: [cell["kept"][0] for cell in row] for name, row in ops.items()},
        "policy": cells[OWN][0]["kept"][0],
        "harmful": judged(HARMFUL),
        "not_robust": judged(LEARNABLE, SOME_LOSS),
        "harmless": judged(HARMLESS),
        "groups": [
            {"verdict": verdict, "heading": _HEADINGS[verdict], "ops": judged(verdict)}
            for verdict in WORST_FIRST
            if judged(verdict)
        ],
        "worst": worst,
        "model": probed.model,
        "images": len(probed.ids),
        "classes": classes,
        "cells": cells,
        "notes": probed.notes,
        "caveat": CAVEAT + _RELEARNT * bool(probed.judge),
    }


def flipped(probed: Probed, cell: Cell, class_name: str | None) -> list[int]:
    """The rows that were right when clean, and are wrong now."""
    wanted = None if class_name is None else set(probed.clean.rows_of.get(class_name, ()))
    return [row for row in cell.figures.failures if wanted is None or row in wanted]


def to_text(found: dict[str, Any]) -> str:
    """The worst ops first. Only those that are not harmless get a line for each strength."""
    metric = found["metric"]
    lines = [
        f"Judge: {found['model']}",
        f"Clean {metric}: {found['accuracy']:.1%} of {found['images']:,} images.",
    ]
    for group in found["groups"]:
        lines += ["", group["heading"]]
        if group["verdict"] == HARMLESS:
            lines.append(
                fill(", ".join(group["ops"]), 98, initial_indent="  ", subsequent_indent="  ")
            )
            continue
        for name in group["ops"]:
            row = found["cells"][name]
            lines.append(
                f"  {name} {'at worst ' * bool(row[1:])}{row[found['worst'][name]]['finding']}."
            )
            lines += [
                f"    {cell['kept'][0]:>4.0%} kept at {cell['values']}: {cell['verdict']}"
                for cell in row
                if row[1:]
            ]
    return "\n".join([*lines, "", found["caveat"]])


def _rounded(figure: Kept | None) -> list[float] | None:
    return None if figure is None else [round(float(number), 4) for number in figure]

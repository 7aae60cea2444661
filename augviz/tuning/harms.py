"""A probe's findings: as figures, as text, and as the images whose answer flipped."""

from typing import Any

from augviz.errors import and_more
from augviz.policy.exemplars import SIDE
from augviz.policy.words import amount
from augviz.sizes import Size
from augviz.tuning.figures import HARMFUL, HARMLESS, LEARNABLE, SOME_LOSS, Kept
from augviz.tuning.probe import OWN, STRENGTHS, Cell, Probed

CAVEAT = (
    "The share kept, Affinity, is a warning and not a score: doing nothing maximises it, and good "
    "policies lose some."
)
_RELEARNT = " What a new head wins back is worth training on. What it cannot is harmful."


def findings(probed: Probed) -> dict[str, Any]:
    classes = probed.clean.classes

    def described(name: str, cell: Cell) -> dict[str, Any]:
        (images, kept, relearnt, _), size = cell.figures, cell.run.size or Size(SIDE, SIDE)
        return {
            "values": "" if name == OWN else amount(cell.run.steps[0], size),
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

    def judged(*verdicts: str) -> list[str]:
        return [name for name, row in ops.items() if row[-1]["verdict"] in verdicts]

    return {
        "judge": probed.judge_name,
        "metric": probed.clean.metric,
        "accuracy": probed.clean.score,
        "ops": {name: [cell["kept"][0] for cell in row] for name, row in ops.items()},
        "policy": cells[OWN][0]["kept"][0],
        "harmful": judged(HARMFUL),
        "not_robust": judged(LEARNABLE, SOME_LOSS),
        "harmless": judged(HARMLESS),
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
    metric = found["metric"]
    title = f"{'Accuracy' if metric == 'accuracy' else metric} kept"
    lines = [
        f"Judge: {found['model']}",
        f"Clean {metric}: {found['accuracy']:.1%} of {found['images']:,} images.",
        "",
        f"{title:<18}{''.join(f'{name:>9}' for name in STRENGTHS)}  95% interval"
        + "  Relearnt" * (metric == "accuracy"),
    ]

    def rank(item: tuple[str, Any]) -> tuple[object, ...]:
        return item[0] != OWN, item[0] not in found["harmful"], item[1][-1]["kept"]

    for name, row in sorted(found["cells"].items(), key=rank):
        shares, last = "".join(f"{cell['kept'][0]:>9.0%}" for cell in row), row[-1]
        shares = shares if row[1:] else f"(one setting){shares}"
        interval, lost = "{1:.0%} to {2:.0%}".format(*last["kept"]), last["lost_classes"]
        relearnt = f"{min(1, last['relearnt'][0]):.0%}" if last["relearnt"] else ""
        words = last["verdict"] + (f", and loses {and_more(lost[0], len(lost))}" if lost else "")
        lines.append(
            f"{name:<18}{shares:>{9 * len(STRENGTHS)}}  {interval:<14}{relearnt:>8}  {words}"
        )
    return "\n".join([*lines, "", found["caveat"]])


def _rounded(figure: Kept | None) -> list[float] | None:
    return None if figure is None else [round(float(number), 4) for number in figure]

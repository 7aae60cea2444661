"""Report a probe's result: as JSON data, as text, and as the images that became misclassified."""

from textwrap import fill
from typing import Any

from augviz.policy.examples import SIDE
from augviz.sizes import Size
from augviz.tuning.probe.probe import OWN, Measurement, ProbeResult, values_of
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
    "The share of the judge's score that an op keeps (its Affinity) is a warning and not a score "
    "to maximise. Doing nothing keeps all of it, and good policies lose some."
)
_RELEARNT = (
    " An op is worth training on if the score recovers once the judge's last layer has trained "
    "with it. It is harmful if the score stays low, or if it turns one class into another."
)
_HEADINGS = {
    HARMFUL: "Harmful: these destroy the label",
    SUSPECT: "Maybe harmful: there are too few images to be sure",
    SOME_LOSS: "Some loss: the judge does worse under these",
    UNCLEAR: "Unclear: there are too few images to tell",
    LEARNABLE: "Worth training on: the judge does worse, but recovers after training with these",
    HARMLESS: "Harmless: these make no difference at the strengths that were tried",
}


def findings(probed: ProbeResult, size: Size | None = None) -> dict[str, Any]:
    """Return the result as the JSON data that `--json` prints and the app shows.

    Values in pixels are given for images of `size`, which defaults to the judge's input size.
    """
    classes = probed.clean.classes

    def described(name: str, measurement: Measurement) -> dict[str, Any]:
        images, kept, relearnt, _, moves = measurement.scores
        at = size or measurement.run.size or Size(SIDE, SIDE)
        return {
            "values": "" if name == OWN else values_of(measurement, at),
            "finding": probed.finding(measurement),
            "becomes": {move.source: move.target for move in moves},
            "images": images,
            "kept": _rounded(kept.overall),
            "relearnt": relearnt and _rounded(relearnt.overall),
            "verdict": probed.verdict(measurement),
            "lost_classes": [classes[n]["name"] for n in sorted(measurement.scores.lost)],
            "by_class": list(map(_rounded, kept.by_class)),
            "relearnt_by_class": relearnt and list(map(_rounded, relearnt.by_class)),
        }

    measurements = {
        name: [described(name, measurement) for measurement in row]
        for name, row in probed.rows.items()
    }
    ops = {name: row for name, row in measurements.items() if name != OWN}

    worst = {name: row.index(probed.worst(name)) for name, row in probed.rows.items()}
    verdicts = {name: row[worst[name]]["verdict"] for name, row in ops.items()}
    ranked = sorted(ops, key=lambda name: min(measurement["kept"][0] for measurement in ops[name]))

    def judged(*wanted: str) -> list[str]:
        return [name for name in ranked if verdicts[name] in wanted]

    return {
        "judge": probed.judge_name,
        "metric": probed.clean.metric,
        "accuracy": probed.clean.score,
        "ops": {name: [measurement["kept"][0] for measurement in row] for name, row in ops.items()},
        "policy": measurements[OWN][0]["kept"][0],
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
        "cells": measurements,
        "notes": probed.notes,
        "caveat": CAVEAT + _RELEARNT * bool(probed.judge),
    }


def flipped(probed: ProbeResult, measurement: Measurement, class_name: str | None) -> list[int]:
    """Return the rows of the images that were right when clean and are wrong after augmentation."""
    wanted = None if class_name is None else set(probed.clean.rows_of.get(class_name, ()))
    return [row for row in measurement.scores.failures if wanted is None or row in wanted]


def to_text(found: dict[str, Any]) -> str:
    """Format the findings with the worst ops first. Harmless ops are only named."""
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
                f"    {each['kept'][0]:>4.0%} kept at {each['values']}: {each['verdict']}"
                for each in row
                if row[1:]
            ]
    return "\n".join([*lines, "", found["caveat"]])


def _rounded(figure: Kept | None) -> list[float] | None:
    return None if figure is None else [round(float(number), 4) for number in figure]

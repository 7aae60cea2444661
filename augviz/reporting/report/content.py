"""Gather the text, figures and pictures that the report's template shows."""

import base64
from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from importlib.metadata import version
from io import BytesIO
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from augviz.data.collection import Collection
from augviz.data.summary import summarise
from augviz.debugging.audit.results import statistics
from augviz.debugging.audit.run import Audit
from augviz.debugging.flags import FAULTS, FLAGS, Thresholds
from augviz.interop.augmentations import Augmentation, differences, pipeline_of
from augviz.interop.messages import Transform
from augviz.interop.own_pipeline import OwnPipeline
from augviz.ops import OPS
from augviz.pictures.grid import Grid, View, grids_alike
from augviz.pictures.sheet import overlaid
from augviz.pipeline.from_policy import PolicyPipeline
from augviz.pipeline.from_policy.defaults import working_size
from augviz.policy import Policy
from augviz.policy.policy import to_text
from augviz.policy.strength_series import stops
from augviz.policy.words import StepDescription, describe_steps, plain_name
from augviz.reporting.comparison import quick_audit
from augviz.timing import measure
from augviz.timing.devices import processor

_TYPICAL, _WORST, _SWEPT, _STOPS, _CLASSES = 6, 6, 4, 21, 40
_LARGEST_SIDE = 384
_PLAIN_FAULTS = {"mostly_fill": "Mostly empty", "blown_out": "Too bright", "crushed": "Too dark"}
Data = dict[str, Any]


class Named(NamedTuple):
    """A policy or a user's pipeline, with the name that the report gives it."""

    name: str
    subject: Augmentation


def content(
    named: Sequence[Named], collection: Collection, view: View, thresholds: Thresholds
) -> Data:
    subjects = [each.subject for each in named]
    pipelines = [pipeline_of(each, collection) for each in subjects]
    subject, pipeline = subjects[-1], pipelines[-1]
    view = replace(view, for_audience=True, quick=False, aspect="a")
    audits = [quick_audit(each, collection, view, thresholds) for each in pipelines]
    rates = measure.rates(pipelines, collection)
    grids = grids_alike(pipelines, collection, view)
    sides = [
        {
            "name": name,
            "cases": _cases(grid),
            "audit": statistics(audit, most_classes=0),
            "rate": rate,
            "text": to_text(each) if isinstance(each, Policy) else each.as_code(),
        }
        for (name, each), grid, audit, rate in zip(named, grids, audits, rates, strict=True)
    ]
    rows = measure.usual_rows(pipeline, collection)
    plain = plain_name if isinstance(subject, Policy) else str
    return {
        "made": f"{date.today().isoformat()}, augviz {version('augviz')}",
        "view": view,
        "data": _dataset(collection),
        "steps": _describe(subject, collection),
        "is_policy": isinstance(subject, Policy),
        "sides": sides,
        "differences": differences(*subjects) if len(sides) > 1 else [],
        "faults": {name: _PLAIN_FAULTS.get(name) or FLAGS[name].title for name in FAULTS},
        "often": [(plain(group.name), group.samples) for group in audits[-1].flag_counts.by_op],
        "worst": _worst(audits[-1]),
        "sweep": _sweep(subject, collection, view) if isinstance(subject, Policy) else [],
        "timing": measure.measure(pipeline, collection, batch_size=rows, rounds=5, inner_ops=False),
        "processor": processor(),
    }


def _describe(subject: Augmentation, collection: Collection) -> list[StepDescription]:
    if isinstance(subject, Policy):
        return describe_steps(subject, working_size(subject, collection))
    return _transforms(subject, subject.loaded.outline.transforms)


def _transforms(own: OwnPipeline, transforms: Sequence[Transform]) -> list[StepDescription]:
    def how(transform: Transform) -> str:
        numbers = (own.numbers[each.id] for each in transform.numbers)
        return ", ".join(f"{each.name} {each.words}" for each in numbers)

    kept = (each for each in transforms if each.key not in own.edits.off)
    return [
        StepDescription(t.name, t.name, how(t), t.help, "", _transforms(own, t.branches))
        for t in kept
    ]


def _dataset(collection: Collection) -> Data:
    summary, names = summarise(collection), collection.class_names
    classes = [(names[label], count) for label, count in summary.by_class.items()]
    return {
        "title": collection.title,
        "images": len(collection.photos),
        "skipped": len(collection.skipped),
        "facts": summary.facts,
        "counted": summary.counted,
        "classes": classes[:_CLASSES],
        "others": [count for _, count in classes[_CLASSES:]],
    }


def _cases(grid: Grid) -> list[Data]:
    after, captions, moved, _ = grid.augment()
    before, _, given, _ = grid.sources()
    zoom, boxes = -(-160 // max(after.shape[1:3])) if grid.layers else 1, "boxes" in grid.layers
    sources = overlaid(before, given, zoom, boxes)
    rows = zip(grid.tiles, sources, overlaid(after, moved, zoom, boxes), captions, strict=True)
    return [
        {"name": photo.title, "source": _picture(a), "output": _picture(b), "words": words}
        for (photo, _), a, b, words in list(rows)[:_TYPICAL]
    ]


def _worst(audit: Audit) -> list[Data]:
    cases = []
    for finding, flag in list(audit.worst.in_turns().items())[:_WORST]:
        verdicts, source, output = audit.worst.examine(finding)
        pictures = {"source": _picture(source), "output": _picture(output)}
        name = finding.picks[0].photo.title
        measure, cause = finding.measures[list(FLAGS).index(flag)], verdicts[flag].op
        words = f"{measure:.0%} {FLAGS[flag].measure}."
        if cause:
            title = OPS[cause].lay_description.title if cause in OPS else cause
            words += f" Mostly from the step “{title}”."
        cases.append({"name": name, "flag": flag, "words": words} | pictures)
    return cases


def _sweep(policy: Policy, collection: Collection, view: View) -> list[Data]:
    frames = []
    for stop in stops(policy, _STOPS):
        pipeline = PolicyPipeline.on(stop.policy, collection)
        images = Grid(pipeline, collection, replace(view, layers=frozenset())).augment().images
        pictures = [_picture(each) for each in images[:_SWEPT]]
        frames.append({"label": stop.label, "is_own": stop.is_own, "pictures": pictures})
    return frames


def _picture(pixels: np.ndarray) -> str:
    """Return a data URL.

    Small pictures are enlarged losslessly, since a browser would blur them.
    """
    picture, file = Image.fromarray(pixels), BytesIO()
    zoom = 256 // max(picture.size)
    if zoom > 2:
        picture = picture.resize(
            (zoom * picture.width, zoom * picture.height), Image.Resampling.NEAREST
        )
    picture.thumbnail((_LARGEST_SIDE, _LARGEST_SIDE))
    kind = "png" if zoom > 2 else "jpeg"
    picture.save(file, kind, quality=80)
    return f"data:image/{kind};base64,{base64.b64encode(file.getvalue()).decode()}"

"""Compare pipelines by their speed and by an audit that is small enough to wait for."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from augviz.data.collection import Collection
from augviz.debugging.audit.results import statistics
from augviz.debugging.audit.run import USUAL_OUTPUTS, Audit, Scope
from augviz.debugging.flags import FAULTS, FLAGS, Thresholds
from augviz.pictures.grid import View
from augviz.pipeline.protocol import Pipeline, largest_area

_OUTPUT_PIXELS, _DECODED_PIXELS = USUAL_OUTPUTS * 224 * 224, 2 * 10**8


def quick_audit(
    pipeline: Pipeline,
    collection: Collection,
    view: View,
    thresholds: Thresholds,
    pause: Callable[[], object] = lambda: None,
) -> Audit:
    """Run a small audit. It makes fewer outputs if they are large, and reads fewer large photos."""
    area = largest_area(pipeline, collection)
    outputs = int(np.clip(_OUTPUT_PIXELS // area, 100, USUAL_OUTPUTS))
    typical = np.median(collection.areas)
    images = min(int(np.clip(_DECODED_PIXELS // typical, 12, 500)), outputs, len(collection.photos))
    scope = Scope(view.seed, images, -(-outputs // images), thresholds, step=view.step)
    audit = Audit(pipeline, collection, scope)
    for _ in audit.run():
        pause()
    return audit


def figures_of(audit: Audit) -> dict[str, Any]:
    found = statistics(audit, most_classes=0)
    return {key: found[key] for key in ("samples", "counts", "intervals", "unmeasured")}


def comparison(figures: Sequence[dict[str, Any]], rates: Sequence[float]) -> dict[str, Any]:
    """Return a row for each pipeline, with a column for each fault that any of them can measure."""
    measured = [name for name in FAULTS if any(name not in each["unmeasured"] for each in figures)]
    return {
        "sides": [each | {"rate": rate} for each, rate in zip(figures, rates, strict=True)],
        "titles": {"faulty": "Any fault"} | {name: FLAGS[name].title for name in measured},
    }

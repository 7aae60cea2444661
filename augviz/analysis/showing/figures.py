"""An audit that is small enough to wait for."""

from collections.abc import Callable

import numpy as np

from augviz.analysis.audit.run import USUAL_OUTPUTS, Audit, Scope
from augviz.analysis.flags import Thresholds
from augviz.analysis.preview import View
from augviz.analysis.sources import largest_canvas, working_size
from augviz.data.collection import Collection
from augviz.policy import Policy

_OUTPUT_PIXELS, _DECODED_PIXELS = USUAL_OUTPUTS * 224 * 224, 2 * 10**8


def quick_audit(
    policy: Policy,
    collection: Collection,
    view: View,
    thresholds: Thresholds,
    pause: Callable[[], object] = lambda: None,
) -> Audit:
    """With fewer outputs if they are large, and from fewer images if those are."""
    area = largest_canvas(policy, working_size(policy, collection)).area
    outputs = int(np.clip(_OUTPUT_PIXELS // area, 100, USUAL_OUTPUTS))
    typical = np.median([header.size.area for header in list(collection.headers.values())] or 1)
    images = min(int(np.clip(_DECODED_PIXELS // typical, 12, 500)), outputs, len(collection.photos))
    scope = Scope(view.seed, images, -(-outputs // images), thresholds, step=view.step)
    audit = Audit(policy, collection, scope)
    for _ in audit.run():
        pause()
    return audit

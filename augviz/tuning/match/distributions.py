"""Each measurement's spread over the training photos, the target and a policy's outputs."""

from typing import Any, NamedTuple

import numpy as np
import scipy

from augviz.tuning.match.coverage import Outputs, usual_range

_POINTS = 64


class _Axis(NamedTuple):
    title: str
    low: str
    high: str


_AXES = {
    "brightness": _Axis("Brightness", "darker", "brighter"),
    "contrast": _Axis("Contrast", "flatter", "harsher"),
    "saturation": _Axis("Saturation", "paler", "richer"),
    "warmth": _Axis("Colour cast: warmth", "cooler", "warmer"),
    "tint": _Axis("Colour cast: tint", "purple", "green"),
    "sharpness": _Axis("Sharpness", "softer", "sharper"),
    "noise": _Axis("Noise", "cleaner", "noisier"),
    "compression": _Axis("Compression", "more compressed", "less"),
}


def distributions(training: Outputs, target: Outputs, outputs: Outputs) -> list[dict[str, Any]]:
    """As curves from 0 to 1. A policy has no say in the axes, so they hold still in a drag."""
    charts = []
    for name, axis in _AXES.items():
        sides = {"training": training, "target": target, "outputs": outputs}
        values = {side: each.values[name] for side, each in sides.items()}
        ends = np.concatenate(
            [np.quantile(values[s], (0.02, 0.98)) for s in ("training", "target")]
        )
        margin = max(0.2 * np.ptp(ends), 5 if name == "compression" else 0.05)
        span = ends.min() - margin, ends.max() + margin
        curves = {side: _density(each, span) for side, each in values.items()}
        top = max(curves["training"].max(), curves["target"].max())
        charts.append(
            {"name": name, "title": axis.title, "low": axis.low, "high": axis.high}
            | {side: np.minimum(each / top, 1).round(3).tolist() for side, each in curves.items()}
            | {"range": np.interp(usual_range(values["outputs"]), span, (0, 1)).tolist()}
        )
    return charts


def _density(values: np.ndarray, span: tuple[float, float]) -> np.ndarray:
    counts = np.histogram(values, _POINTS, span)[0] / len(values)
    width = values.std() * len(values) ** -0.2 * _POINTS / (span[1] - span[0])  # Scott's rule
    return scipy.ndimage.gaussian_filter1d(counts, np.clip(width, 1.5, 5), mode="constant")

"""Check that a pipeline runs, and that its values are scaled and normalised correctly."""

import re
import time
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from augviz.debugging.checks.context import CheckContext, CheckResults, Outcome
from augviz.debugging.checks.report import Finding
from augviz.pipeline.received import Stage

_LEAST_GAIN = 3e-4
"""The least plausible ratio of the output's standard deviation to the source's.

Dividing by 255 once gives 4e-3, and dividing twice gives 2e-5.
"""
_TRAILS, _SECONDS, _USUAL_SPREAD = 16, 3, 50
_COLOUR_OP = re.compile(r"ColorJi|HueSat|Augment|Solariz|Gamma|Posteriz|Equaliz|CLAHE|Photometric")
_BINARISES = re.compile(r"[<>]|thresh|binar", re.I)
_NORMALISES = re.compile(r"Normali[sz]|/\s*\(?\S*std", re.I)


def check_failures(context: CheckContext) -> CheckResults:
    """Report steps that raise errors or give NaN, and code that alters stored images."""
    failed = [each for each in context.draws if each.received.failure]
    if failed:
        first = failed[0].received
        yield Finding(
            "error" if first.is_finite else "value_range",
            first.failed_step or None,
            f"{first.failure} That happened in {len(failed)} of {len(context.draws)} outputs.",
            "Open that sample with `augviz app --pipeline` to see what the step was given."
            if first.is_finite
            else "Look for a division by 0, or for a root, power or logarithm of a negative value.",
            context.before_and_after(failed[0])[:1],
        )
    elif always := context.pipeline.failures():
        more = f" Of the samples that were tried, {len(always)} failed." * (len(always) > 1)
        fix = "Fix that, or training will stop there."
        yield Finding(
            "error", None, always[0] + more, fix, context.before_and_after(context.draws[0])
        )
    if altered := [each for each in context.draws if each.received.alters_source]:
        yield Finding(
            "source_altered",
            context.own_code(altered[0].source),
            "The code changes an image in place that the dataset keeps in memory, so each epoch "
            "starts from the result of the one before.",
            "Copy the image before you change it, as in image = self.images[index].copy().",
            context.before_and_after(altered[0]),
        )


def check_range(context: CheckContext) -> CheckResults:
    """Report the first fault in the pixel values, since one fault often looks like several."""
    if context.successful:
        for check in (_in_steps, _nearly_constant, _along_wrong_axis, _divided_again):
            if finding := next(check(context), None):
                yield finding
                return


def _finding(
    context: CheckContext, draw: Outcome, step: str | None, problem: str, fix: str
) -> Finding:
    before, *after = context.before_and_after(draw)
    shown = [(draw.received.description or caption, picture) for caption, picture in after]
    return Finding("value_range", step, problem, fix, (before, *shown))


def _nearly_constant(context: CheckContext) -> Iterator[Finding]:
    """Detect values that were divided by 255 twice."""

    def is_flat(draw: Outcome) -> bool | None:
        own = Stage.of("", draw.source.image).spread if context.origin.is_known else _USUAL_SPREAD
        output = Stage.of("", draw.received.values)
        least = _LEAST_GAIN if draw.received.values.dtype.kind == "f" else 0.03
        is_offset = output.spread < 0.005 * np.abs(output.means).mean() and own > 10
        return None if own < 3 else output.spread < least * own or is_offset

    told = [(each, own) for each in context.successful if (own := is_flat(each)) is not None]
    flat = [each for each, is_so in told if is_so]
    if len(flat) <= len(told) / 2:
        return
    stages = context.stage_statistics(flat[0].source)
    drops = [b.name for a, b in pairwise(stages) if b.spread < a.spread / 20]
    earlier = f" They were first scaled by {drops[-2]}." if drops[1:] else ""
    spread = Stage.of("", flat[0].received.values).spread
    yield _finding(
        context,
        flat[0],
        drops[-1] if drops else stages[-1].name if stages[1:] else None,
        f"The output is nearly constant: within a channel, its values deviate by {spread:.2g}. "
        f"That happens when values from 0 to 1 are treated as 0 to 255.{earlier}",
        "Scale once. ToTensor, ToFloat and Albumentations' Normalize each divide by 255. After "
        "scaling, a Keras layer needs value_range=(0, 1).",
    )


def _in_steps(context: CheckContext) -> Iterator[Finding]:
    """Detect a step that is given values in another range than it expects."""
    deadline = time.monotonic() + _SECONDS
    for draw in context.distinct[:_TRAILS] if context.pipeline.has_own_values else ():
        if time.monotonic() > deadline:
            return
        stages = context.stage_statistics(draw.source)
        for before, after in pairwise(stages):
            if told := _fault_between(before, after, stages[0], stages[-1]):
                yield _finding(context, draw, after.name, *told)


def _fault_between(
    before: Stage, after: Stage, first: Stage, last: Stage
) -> tuple[str, str] | None:
    """Return (problem, fix) if the values go wrong between two stages."""
    was, now = (f"{each.low:.3g} to {each.high:.3g}" for each in (before, after))
    words = after.code or after.name
    is_clipped = after.low >= 0 and after.at_ends > before.at_ends + 0.1
    is_stretched = after.spread > 1.8 * before.spread
    if -12 < before.low < -0.2 and before.high < 12:
        if is_clipped or _COLOUR_OP.search(after.name.partition("(")[0]):
            return (
                f"A colour op runs after normalising. It expects values from 0 to 1 and gets "
                f"{was}, so it clips or distorts them, to {now}.",
                "Put colour ops before Normalize, which should be the last step to change values.",
            )
        if is_stretched and after.low < before.low - 1 and _NORMALISES.search(words):
            return f"The values are normalised twice, from {was} to {now}.", "Normalise once."
    if before.high <= 8:
        return None
    if is_clipped and after.high <= 1 and after.at_ends > 0.6 and not _BINARISES.search(words):
        return (
            f"Values from {was} are clipped to {now}, which leaves the picture nearly white.",
            "This step takes floats to run from 0 to 1. Divide by 255 before it, or keep the "
            "image as uint8, or tell the step its value range.",
        )
    if is_stretched and first.high <= 255 and min(after.high, last.high) > 300:
        return (
            f"Values from {was} are scaled up to {now}, as if they had run from 0 to 1.",
            "Divide by 255 before normalising, or give the mean and deviation for 0 to 255.",
        )
    return None


def _along_wrong_axis(context: CheckContext) -> Iterator[Finding]:
    """Detect normalising by row, column or pixel instead of by channel."""
    draws = context.successful[:6]
    if draws[0].received.values.dtype.kind != "f":
        return
    for unit, axes in (("row", (1, 2)), ("column", (0, 2)), ("pixel", (2,))):
        if all(_has_zero_means(each.received.values, axes) for each in draws):
            yield _wrong_axis(context, draws[0], f"Every {unit} of the output has the same mean.")
    if context.origin.can_be_replaced:
        flat = (context.in_place_of(e.source, [0 * e.source.image + 128])[0].values for e in draws)
        if all(_is_striped(each) or _is_striped(each.swapaxes(0, 1)) for each in flat):
            yield _wrong_axis(context, draws[0], "A plain grey picture comes out with stripes.")


def _wrong_axis(context: CheckContext, draw: Outcome, sign: str) -> Finding:
    stages = context.stage_statistics(draw.source)
    named = (
        each.name for each in stages if re.search(r"mean|std|norm", each.code or each.name, re.I)
    )
    return _finding(
        context,
        draw,
        next(named, None) or context.own_code(draw.source),
        f"{sign} The values are normalised along the wrong axis.",
        "Normalise each channel. That is the first axis of a PyTorch tensor, and the last of an "
        "array from Pillow, OpenCV or TensorFlow.",
    )


def _has_zero_means(values: np.ndarray, axes: tuple[int, ...]) -> bool:
    """Whether the means over these axes are all about 0, although the picture varies."""
    spread = values.std(axis=(0, 1), dtype=np.float64).mean()
    has_room = np.prod([values.shape[axis] for axis in axes]) > 1 and spread > 0
    tolerance = 1e-3 * spread
    return bool(
        has_room
        and abs(values.mean(dtype=np.float64)) < tolerance
        and values.mean(axis=axes, dtype=np.float64).std() < tolerance
    )


def _is_striped(values: np.ndarray) -> bool:
    """Whether the first three rows, or every third row, were normalised as channels."""
    line = values[:, values.shape[1] // 2, 0].astype(np.float64)
    middle = line[len(line) // 3 : 2 * len(line) // 3]
    if len(middle) > 6 and np.allclose(middle[3:], middle[:-3]) and np.ptp(middle) > 0.01:
        return True
    return (
        len(line) > 8 and np.allclose(line[3:], line[3]) and not np.isclose(line[:3], line[3]).any()
    )


def _divided_again(context: CheckContext) -> Iterator[Finding]:
    """Detect a model that divides data by 255 although it is scaled already."""
    layer, draw = context.pipeline.divides_later, context.successful[0]
    if layer and max(each.received.values.max() for each in context.successful) < 3:
        yield _finding(
            context,
            draw,
            layer,
            "The data has been scaled already, and the model divides it by 255 again.",
            "Feed this model values from 0 to 255, or take that layer out of it.",
        )

"""Check that red and blue are not swapped, and that the image's axes are not scrambled."""

from itertools import islice

import numpy as np

from augviz.data.samples import Sample
from augviz.debugging.checks.context import CheckContext, CheckResults, Outcome
from augviz.debugging.checks.report import Finding

_DRAWS = 16


def check_channels(context: CheckContext) -> CheckResults:
    """Detect BGR output, by seeing which channels respond to more red and to more blue."""
    draws = [each for each in context.successful if each.received.values.shape[2] == 3][:_DRAWS]
    if not draws:
        return
    if not (context.origin.can_be_replaced and context.origin.is_rgb):
        reason = (
            "the images were already in memory, and nothing says which order they have there"
            if context.origin.is_known
            else "augviz could not watch the images being read"
        )
        yield f"The order of red and blue is not checked, since {reason}."
        return
    answers = filter(None, (_red_and_blue(context, each.source) for each in draws))
    if set(told := list(islice(answers, 3))) <= {(0, 2)}:
        return
    told += answers
    # A random hue shift or channel shuffle also swaps red and blue, but only now and then.
    if told.count((2, 0)) < max(3, 0.4 * len(told), 4 * told.count((0, 2))):
        return
    red = np.broadcast_to(np.array([220, 30, 30], np.uint8), draws[0].source.image.shape)
    stages = [
        each
        for each in context.stage_statistics(draws[0].source._replace(image=red.copy()))
        if each.means[2:]
    ]
    right = [number for number, each in enumerate(stages) if each.means[0] > each.means[2]]
    stage = next(iter(stages[max(right, default=-1) + 1 :]), None)
    code = stage.code.upper() if stage else ""
    is_given_bgr = "BGR2RGB" in code and bool(right) and not context.pipeline.reads_files
    if "RGB2BGR" in code or "PREPROCESS_INPUT" in code or is_given_bgr or _is_caffe_range(draws[0]):
        yield "It exchanges red and blue, and seems to mean to. Check that your model expects that."
        return
    yield Finding(
        "channels_swapped",
        stage and stage.name,
        "The model gets blue in the first channel and red in the last. Pretrained weights and "
        "most means and deviations are for red, green and blue.",
        "OpenCV reads files as BGR, and Pillow as RGB. After cv2.imread, and only then, convert "
        "with cv2.cvtColor(image, cv2.COLOR_BGR2RGB).",
        context.before_and_after(max(draws, key=_colourfulness)),
    )


def check_axes(context: CheckContext) -> CheckResults:
    """Detect scrambled axes: a grey picture, dark above and light below, must stay grey."""
    draws = [each for each in context.successful if each.received.values.shape[2] == 3][:4]
    if (
        draws
        and context.origin.can_be_replaced
        and all(_is_scrambled(context, e.source) for e in draws)
    ):
        lines = (
            each
            for each in context.stage_statistics(draws[0].source)
            if ".view(" in each.code or "reshape" in each.code
        )
        yield Finding(
            "pixels_scrambled",
            next((each.name for each in lines), None) or context.own_code(draws[0].source),
            "Each channel of the output shows another part of the photo. That happens when reshape "
            "or view is used to move the channels to the front.",
            "Use transpose(2, 0, 1) or permute(2, 0, 1), which move the values with their axes.",
            context.before_and_after(draws[0]),
        )


def _red_and_blue(context: CheckContext, source: Sample) -> tuple[int, ...] | None:
    """The output channels that respond to more red and to more blue, or None if it is unclear."""
    plain = np.repeat(source.image[..., 1:2] // 2 + 32, 3, axis=2)
    redder, bluer = plain.copy(), plain.copy()
    is_raised = np.add.outer(*(np.arange(side) * 8 // side for side in source.size)) % 2 == 0
    redder[is_raised, 0] += 80
    bluer[is_raised, 2] += 80
    base, *others = (
        each.values.astype(np.float32)
        for each in context.in_place_of(source, [plain, redder, bluer])
    )
    if any(each.shape != base.shape for each in others) or base.shape[2] != 3:
        return None
    answers = [np.abs(each - base).mean(axis=(0, 1)) for each in others]
    is_clear = all(each.max() > 1.5 * np.median(each) for each in answers)
    return tuple(int(each.argmax()) for each in answers) if is_clear else None


def _is_scrambled(context: CheckContext, source: Sample) -> bool:
    rows = np.where(np.arange(source.size.height) < source.size.height / 2, 40, 160).astype(
        np.uint8
    )
    picture = np.ascontiguousarray(np.broadcast_to(rows[:, None, None], source.image.shape))
    one, other = (
        each.values.astype(np.float32)
        for each in context.in_place_of(source, [picture, 200 - picture])
    )
    if one.shape != other.shape:
        return False
    gaps = one - other
    least = 0.25 * np.abs(gaps).max()
    return bool(np.mean((gaps.min(axis=2) < -least) & (gaps.max(axis=2) > least)) > 0.3)


def _is_caffe_range(draw: Outcome) -> bool:
    """Whether the values suit a Caffe model: BGR minus a mean, from about -124 to 152."""
    values = draw.received.values
    return bool(-130 < values.min() < -20 and values.max() < 160)


def _colourfulness(draw: Outcome) -> float:
    image = draw.source.image[::4, ::4].astype(np.int16)
    return float(np.abs(image[..., 0] - image[..., 2]).mean())

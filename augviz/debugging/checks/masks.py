"""Check that an output's mask moved with its image, and that its class values survived."""

import numpy as np
from PIL import ImageColor
from scipy import ndimage

from augviz.data.samples import Sample
from augviz.debugging.checks.context import CheckContext, CheckResults, Outcome
from augviz.debugging.checks.pixel_map import PixelMap, looked_up
from augviz.debugging.checks.report import Finding
from augviz.pictures.overlays import colour
from augviz.pipeline import Changes
from augviz.pipeline.steps import switched_off
from augviz.text import listed

_MOST_CLASSES = 64
_UNLABELLED = (255, -1, -100)
_UNEXPLAINED, _FEWEST_PIXELS = 0.3, 12
_UNKNOWN = -(10**6)


def mask_of(draw: Outcome) -> np.ndarray | None:
    raw = draw.received.raw.mask
    return draw.output.labels.mask if raw is None else raw


def has_own_mask(draw: Outcome) -> bool:
    """Whether the source has a real mask. An unknown mask is given as all unlabelled."""
    return (mask := draw.source.labels.mask) is not None and not (mask == _UNLABELLED[0]).all()


def on_source(draw: Outcome, found: PixelMap) -> np.ndarray | None:
    """Map the output's mask back onto the source, as a reference if the source has no mask."""
    mask = draw.output.labels.mask
    if mask is None or len(np.unique(mask)) > _MOST_CLASSES or found.fit < 0.9:
        return None
    size, inverse = draw.source.size, np.linalg.pinv(found.matrix)
    x, y, w = np.tensordot(inverse, [*(np.indices(size)[::-1] + 0.5), np.ones(size)], 1)
    places = np.dstack([x / w, y / w])
    is_seen = ((places >= 0) & (places < mask.shape[::-1])).all(axis=2)
    is_seen &= looked_up(found.is_known, places / found.stride)
    return np.where(is_seen, looked_up(mask, places), _UNKNOWN)


def is_misplaced(draw: Outcome, found: PixelMap, truth: np.ndarray) -> bool | None:
    """Whether the mask failed to move with the image, or None if this output cannot tell.

    The pipeline is allowed to renumber or merge classes.
    """
    if (mask := draw.output.labels.mask) is None:
        return None
    given, shares = found.sampled(mask), []
    for places in found.readings:
        expected = looked_up(truth, places)
        blur = found.cell / found.scale / found.stride if places is found.places else 0
        side = 2 * int(np.ceil(max(1.5, blur, 1.5 / found.scale / found.stride))) + 1
        is_inner = ndimage.minimum_filter(expected, side) == ndimage.maximum_filter(expected, side)
        counts = is_inner & ndimage.binary_erosion(found.is_known) & (expected != _UNKNOWN)
        counts &= (given != _UNLABELLED[0]) & (expected != _UNLABELLED[0])
        shares.append(_unexplained(expected[counts], given[counts]))
    known = [each for each in shares if each is not None]
    return min(known) > _UNEXPLAINED if len(known) == len(shares) else None


def check_values(context: CheckContext) -> CheckResults:
    """Detect masks whose class values were blended, scaled or rounded down to 0."""
    draws = [each for each in context.successful if mask_of(each) is not None]
    draws = [
        each for each in draws if not (each.received.raw.is_stack or each.received.is_composite)
    ]
    draws = [each for each in draws if has_own_mask(each)]
    draws = [each for each in draws if len(_values(each.source.labels.mask)) <= _MOST_CLASSES]
    if wrong := [each for each in draws if _is_blended(each)]:
        new = np.setdiff1d(_values(mask_of(wrong[0])), _values(wrong[0].source.labels.mask))
        own = _values(wrong[0].source.labels.mask)
        yield _finding(
            context,
            wrong[0],
            f"In {len(wrong)} of {len(draws)} outputs, the mask has values that its source lacks. "
            f"The mask of {wrong[0].source.name} has {_named(own)}, and gained {_named(new)}. "
            "A filter has blended neighbouring classes at their borders.",
            "Resize and turn masks with nearest-neighbour interpolation, and store them as PNG.",
        )
    elif wrong := [each for each in draws if _is_scaled(each)]:
        yield _finding(
            context,
            wrong[0],
            "The mask's classes have been scaled like an image, to "
            f"{_named(_values(mask_of(wrong[0])))}.",
            "Keep ToTensor, Normalize and any division by 255 away from the mask. Convert it with "
            "torch.as_tensor(np.array(mask)).long() or the like.",
        )
    else:
        varied = [each for each in draws if len(_values(each.source.labels.mask)) > 1]
        if len({each.source.id for each in varied}) > 1 and not any(
            np.any(mask_of(e)) for e in draws
        ):
            yield _finding(
                context,
                varied[0],
                "Every mask comes out as all 0, though its source has other classes.",
                "If ToTensor is followed by .long(), the division by 255 has rounded every class "
                "down to 0. Convert the mask with torch.as_tensor(np.array(mask)).long().",
            )


def _finding(context: CheckContext, draw: Outcome, problem: str, fix: str) -> Finding:
    def repairs(changes: Changes) -> bool:
        (other,) = context.pipeline.receive([draw.source], context.seed, changes)
        again = Outcome(draw.source, other)
        mask = mask_of(again)
        is_whole = not other.failure and mask is not None and bool(mask.any())
        return is_whole and not (_is_blended(again) or _is_scaled(again))

    steps = context.switchable(draw.source)
    keys = list(steps)
    # If several steps would each cause the fault, name the first.
    guilty = (n for n in reversed(range(len(keys))) if repairs(switched_off(keys[n:])))
    step = next((steps[keys[n]] for n in guilty), None) or context.own_code(draw.source)
    pictures = (
        (f"The mask of {draw.source.name}", _in_colours(context, draw.source.labels.mask)),
        ("What the model gets, in a colour for each value", _in_colours(context, mask_of(draw))),
    )
    return Finding("new_mask_values", step, problem, fix, pictures)


def _in_colours(context: CheckContext, mask: np.ndarray | None) -> np.ndarray:
    assert mask is not None
    values, places, counts = np.unique(mask, return_inverse=True, return_counts=True)
    ranks = np.argsort(np.argsort(-counts, kind="stable"))
    palette = [(0, 0, 0), *(ImageColor.getrgb(colour(n)) for n in range(min(len(values), 255)))]
    return context.picture(Sample(np.array(palette, np.uint8)[ranks.clip(max=255)[places]]))


def _is_blended(draw: Outcome) -> bool:
    """Whether the mask has new values that lie only in thin lines, as interpolation leaves."""
    mask, own = mask_of(draw), _values(draw.source.labels.mask)
    assert mask is not None
    solid = np.unique(mask[ndimage.minimum_filter(mask, 3) == ndimage.maximum_filter(mask, 3)])
    thin = np.setdiff1d(mask[2:-2, 2:-2], [*solid, *_UNLABELLED])
    if np.isin(solid, [*own, *_UNLABELLED, 0]).all() and np.intersect1d(solid, own).any():
        thin = np.setdiff1d(thin, [*own, 0])  # The classes have kept their numbers.
        between = thin[(thin > solid.min()) & (thin < solid.max())]
        return len(thin) > 1 or (len(between) > 0 and len(_values(mask)) > len(own))
    # The classes were renumbered, so only their count can tell. One extra value may be fill.
    return len(thin) > 0 and len(_values(mask)) > len(own) + 1


def _is_scaled(draw: Outcome) -> bool:
    mask = mask_of(draw)
    assert mask is not None
    values = _values(mask)
    fractions = values[np.abs(values - np.round(values)) > 1e-4]
    return bool(fractions.size)


def _values(mask: np.ndarray | None) -> np.ndarray:
    return np.unique(() if mask is None else mask)


def _named(values: np.ndarray) -> str:
    names = [f"{value:.4g}" for value in values[:5]]
    return listed(names + [f"{len(values) - 5:,} more"] * (len(values) > 5)) if names else "none"


def _unexplained(expected: np.ndarray, given: np.ndarray) -> float | None:
    """The share of the entropy in `given` that `expected` does not account for."""
    rows, columns = (np.unique(each, return_inverse=True)[1] for each in (expected, given))
    if not len(rows) or max(rows.max(), columns.max()) > 255:
        return None
    table = np.zeros((rows.max() + 1, columns.max() + 1))
    np.add.at(table, (rows, columns), 1)
    if len(given) - table.sum(axis=0).max() < _FEWEST_PIXELS:
        return None

    def entropy(counts: np.ndarray) -> float:
        shares = counts[counts > 0] / len(given)
        return float(-(shares * np.log(shares)).sum())

    return (entropy(table) - entropy(table.sum(axis=1))) / entropy(table.sum(axis=0))

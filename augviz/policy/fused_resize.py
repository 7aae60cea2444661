"""Decide at which of a policy's steps a whole photo is brought to the policy's size."""

from collections.abc import Sequence
from typing import NamedTuple

from augviz.ops import Kind
from augviz.policy.steps import Step, acting, size_after, sizes_through, walk
from augviz.sizes import Size


class FusedResize(NamedTuple):
    """The steps that are combined with the policy's `fit` into one resampling of the photo.

    They are the ones in `steps[first:stop]` that only move pixels, such as flips, rotations and
    crops.

    Earlier steps work on the photo at its own size, and later steps work on the resampled image.
    """

    first: int
    stop: int
    resized_to: Size
    """The size that the resampling produces."""
    sets_size: bool = False
    """True if the last of these steps sets that size. Otherwise it is the policy's size."""

    @classmethod
    def of(cls, steps: Sequence[Step], size: Size, geometry_first: bool = False) -> "FusedResize":
        """Find the run of steps to fuse.

        It is the run around the first crop or change of size. If there is none, it is the run
        around the last step that moves pixels and is not a flip.
        """
        longest = cls._longest(steps, size, through_mixes=geometry_first)
        if geometry_first:
            return longest
        steps = steps[: longest.stop]
        active = {n: each for n, step in enumerate(steps) if (each := _active(step))}
        reframing = [n for n, each in active.items() if any(map(_reframes, each))]
        turning = [n for n, each in active.items() if any(map(_moves_but_is_no_flip, each))]
        others = [n for n, each in active.items() if not all(map(_keeps_pixel_values, each))]
        anchor = (reframing[:1] or turning[-1:] or [-1])[0]
        first = 1 + max((n for n in others if n < anchor), default=-1)
        stop = min((max(n, anchor + 1) for n in others if n >= anchor), default=len(steps))
        return longest._replace(first=first) if stop == len(steps) else cls(first, stop, size)

    @classmethod
    def _longest(cls, steps: Sequence[Step], size: Size, through_mixes: bool) -> "FusedResize":
        """Return the longest possible run, which starts at the first step.

        It ends when a step sets the canvas's size, or when a step combines several photos.
        """
        for place, step in enumerate(steps):
            resizing = [each for each in walk([step]) if step.enabled and each.op.resizes]
            joins = any(each.op.tiles or each.op.kind is Kind.PASTE for each in acting([step]))
            joins |= step.partners > 0 and not through_mixes
            if joins or not all(each.op.only_moves for each in resizing):
                return cls(0, place, size)
            if named := [each.settings["size"] for each in resizing if each.settings["size"]]:
                return cls(0, place + 1, size_after(step, Size(*named[0])), True)
        return cls(0, len(steps), size)

    def canvases(self, steps: Sequence[Step]) -> list[Size]:
        """Return the size before each step and after the last, as `sizes_through` does.

        A step that works on the whole photo is listed with the size that the resampling produces.
        """
        return [self.resized_to] * self.stop + sizes_through(steps[self.stop :], self.resized_to)

    def needed(self, steps: Sequence[Step]) -> int:
        """Return how many steps, counted from the first, include all that move the whole photo."""
        places = enumerate(steps[: self.stop], start=1)
        return max((n for n, step in places if step.enabled and step.moves), default=0)


def paints_before_moving(steps: Sequence[Step], size: Size) -> bool:
    """Whether a step changes pixel values before another moves pixels.

    If so, `geometry_first` would reorder them.
    """
    steps = steps[: FusedResize.of(steps, size, geometry_first=True).stop]
    active = [_active(step) for step in steps]
    painting = [n for n, each in enumerate(active) if not all(map(_keeps_pixel_values, each))]
    moving = [n for n, each in enumerate(active) if any(step.op.only_moves for step in each)]
    return bool(painting and moving) and painting[0] < moving[-1]


def _active(step: Step) -> list[Step]:
    """Return the step and its branches, without those that can never act.

    A change of size is kept even if it never acts, since the canvas still changes size.
    """
    names_size = step.enabled and any(s.op.resizes and s.settings["size"] for s in walk([step]))
    return list(walk([step]) if names_size else acting([step]))


def _reframes(step: Step) -> bool:
    return step.op.reframes or bool(step.op.resizes and step.settings["size"])


def _moves_but_is_no_flip(step: Step) -> bool:
    return step.op.only_moves and not (step.op.whole_pixels and step.op.upright)


def _keeps_pixel_values(step: Step) -> bool:
    return step.op.only_moves or bool(step.branches)

"""At which of a policy's steps a whole photo is brought to size."""

from collections.abc import Sequence
from typing import NamedTuple

from augviz.ops import Kind
from augviz.policy.steps import Step, acting, size_after, sizes_through, walk
from augviz.sizes import Size


class FusedResize(NamedTuple):
    """The run of steps that only move pixels, and are one resampling of the photo with its fit.

    Earlier steps work on the photo at its own size, and later ones on the frame.
    """

    first: int
    stop: int
    frame: Size
    """What that resampling gives."""
    sets_size: bool = False
    """Its last step names the frame, which is otherwise the policy's size."""

    @classmethod
    def of(cls, steps: Sequence[Step], size: Size, geometry_first: bool = False) -> "FusedResize":
        """It holds the first crop or change of size, or else the last move that is no flip."""
        longest = cls._longest(steps, size, through_mixes=geometry_first)
        if geometry_first:
            return longest
        steps = steps[: longest.stop]
        active = {n: each for n, step in enumerate(steps) if (each := _active(step))}
        reframing = [n for n, each in active.items() if any(map(_reframes, each))]
        turning = [n for n, each in active.items() if any(map(_moves_but_is_no_flip, each))]
        others = [n for n, each in active.items() if not all(map(_paints_nothing, each))]
        anchor = (reframing[:1] or turning[-1:] or [-1])[0]
        first = 1 + max((n for n in others if n < anchor), default=-1)
        stop = min((max(n, anchor + 1) for n in others if n >= anchor), default=len(steps))
        return longest._replace(first=first) if stop == len(steps) else cls(first, stop, size)

    @classmethod
    def _longest(cls, steps: Sequence[Step], size: Size, through_mixes: bool) -> "FusedResize":
        """Until the canvas has a size of its own, or shows things of several photos."""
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
        """As `sizes_through`. A step on the whole photo counts as one on the frame."""
        return [self.frame] * self.stop + sizes_through(steps[self.stop :], self.frame)

    def needed(self, steps: Sequence[Step]) -> int:
        """How many of the steps it takes to hold all that read the photo."""
        places = enumerate(steps[: self.stop], start=1)
        return max((n for n, step in places if step.enabled and step.moves), default=0)


def paints_before_moving(steps: Sequence[Step], size: Size) -> bool:
    """Whether `geometry_first` would move any step ahead of another."""
    steps = steps[: FusedResize.of(steps, size, geometry_first=True).stop]
    active = [_active(step) for step in steps]
    painting = [n for n, each in enumerate(active) if not all(map(_paints_nothing, each))]
    moving = [n for n, each in enumerate(active) if any(step.op.only_moves for step in each)]
    return bool(painting and moving) and painting[0] < moving[-1]


def _active(step: Step) -> list[Step]:
    """A change of size counts even if it never acts, since the canvas then changes all the same."""
    names_size = step.enabled and any(s.op.resizes and s.settings["size"] for s in walk([step]))
    return list(walk([step]) if names_size else acting([step]))


def _reframes(step: Step) -> bool:
    return step.op.reframes or bool(step.op.resizes and step.settings["size"])


def _moves_but_is_no_flip(step: Step) -> bool:
    return step.op.only_moves and not (step.op.whole_pixels and step.op.upright)


def _paints_nothing(step: Step) -> bool:
    return step.op.only_moves or bool(step.branches)

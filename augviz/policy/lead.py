"""Which steps read a photo at its own size, and the canvas that they leave for the others."""

from collections.abc import Sequence
from typing import NamedTuple

from augviz.ops import Kind
from augviz.policy.steps import Step, acting, size_after, sizes_through, walk
from augviz.sizes import Size


class Lead(NamedTuple):
    """A policy's first steps. Those that only move pixels are one resampling of the photo."""

    length: int
    frame: Size
    """What that resampling gives."""
    sets_size: bool
    """Its last step names the frame, which is otherwise the policy's size."""

    @classmethod
    def of(cls, steps: Sequence[Step], size: Size) -> "Lead":
        """It lasts until the canvas has a size of its own, or shows things of several photos."""
        for place, step in enumerate(steps):
            resizing = [each for each in walk([step]) if step.enabled and each.op.resizes]
            joins = any(each.op.tiles or each.op.kind is Kind.PASTE for each in acting([step]))
            if joins or not all(each.op.only_moves for each in resizing):
                return cls(place, size, False)
            if named := [each.settings["size"] for each in resizing if each.settings["size"]]:
                return cls(place + 1, size_after(step, Size(*named[0])), True)
        return cls(len(steps), size, False)

    def canvases(self, steps: Sequence[Step]) -> list[Size]:
        """As `sizes_through`."""
        return [self.frame] * self.length + sizes_through(steps[self.length :], self.frame)

    def needed(self, steps: Sequence[Step]) -> int:
        """How many of the steps it takes to hold all that read the photo."""
        places = enumerate(steps[: self.length], start=1)
        return max((n for n, step in places if step.enabled and step.moves), default=0)

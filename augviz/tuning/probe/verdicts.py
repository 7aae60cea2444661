"""What a probe measures of one op at one strength, and the verdict on that."""

from typing import NamedTuple

from augviz.tuning.probe.class_swaps import Move

_HARMFUL_BELOW, _CLASS_LOST_BELOW = 0.75, 0.5
_HARMLESS_FROM, _SURELY_ABOVE = 0.9, 0.8
HARMFUL, HARMLESS, LEARNABLE, SOME_LOSS = "harmful", "harmless", "worth training on", "some loss"
SUSPECT, UNCLEAR = "maybe harmful", "unclear"
WORST_FIRST = HARMFUL, SUSPECT, SOME_LOSS, UNCLEAR, LEARNABLE, HARMLESS


class Kept(NamedTuple):
    """A share of the clean score, with its interval."""

    share: float
    low: float
    high: float


class Shares(NamedTuple):
    overall: Kept
    by_class: list[Kept | None]

    @property
    def lost(self) -> set[int]:
        """The classes that surely keep less than half."""
        return {n for n, each in enumerate(self.by_class) if each and each.high < _CLASS_LOST_BELOW}

    @property
    def is_broken(self) -> bool:
        return bool(self.lost) or self.overall.high < _HARMFUL_BELOW

    @property
    def is_whole(self) -> bool:
        is_high = self.overall.share >= _HARMLESS_FROM and self.overall.low >= _SURELY_ABOVE
        return is_high and not self.lost

    @property
    def may_be_broken(self) -> bool:
        is_halved = any(each and each.share < _CLASS_LOST_BELOW for each in self.by_class)
        return is_halved or self.overall.low < _HARMFUL_BELOW


class Figures(NamedTuple):
    images: int
    kept: Shares
    """By the judge as it is. It tells what that is not yet robust to."""
    relearnt: Shares | None
    """By a head that has also learnt from such images. It tells whether the label survives."""
    failures: dict[int, str]
    """The rows that went from right to wrong, each with what the judge made of it."""
    moves: tuple[Move, ...] = ()
    """The classes that it steadily turns into others."""

    @property
    def lost(self) -> set[int]:
        return self.relearnt.lost if self.relearnt and self.kept.may_be_broken else set()

    @property
    def verdict(self) -> str:
        if self.moves:
            return HARMFUL
        if self.kept.is_whole:
            return HARMLESS
        if self.relearnt and self.relearnt.is_broken and self.kept.may_be_broken:
            return HARMFUL
        is_sure = self.kept.overall.high < 1 or self.kept.lost
        if not is_sure and self.kept.overall.share >= _CLASS_LOST_BELOW:
            return UNCLEAR
        if not self.relearnt:
            return SOME_LOSS if is_sure else UNCLEAR
        if self.relearnt.overall.share < _HARMFUL_BELOW:
            return SUSPECT
        return LEARNABLE if self.relearnt.overall.share >= _HARMLESS_FROM else SOME_LOSS

    @property
    def is_safe(self) -> bool:
        """This takes evidence, and not just a lack of proof of harm."""
        is_high = self.kept.overall.share >= _HARMLESS_FROM
        return self.verdict == LEARNABLE or (is_high and self.verdict != HARMFUL)

    @property
    def is_settled(self) -> bool:
        """Whether more images could hardly change if it counts as harmful."""
        is_doubtful = self.kept.may_be_broken and self.relearnt and self.relearnt.may_be_broken
        return self.verdict == HARMFUL or not is_doubtful


class Baseline(NamedTuple):
    """The judge on clean images."""

    metric: str
    score: float
    classes: list[dict[str, object]]
    """Each one's name, images and accuracy, in the order of `by_class`."""
    rows_of: dict[str, list[int]]
    """The images that hold each."""
    has_learnt: bool = True

"""The scores that a probe measures for one op at one strength, and the verdict they lead to."""

from typing import NamedTuple

from augviz.tuning.probe.class_swaps import Move

_HARMFUL_BELOW, _CLASS_LOST_BELOW = 0.75, 0.5
_HARMLESS_FROM, _SURELY_ABOVE = 0.9, 0.8
FEWEST_TO_RECOMMEND = 30
"""With fewer images, a new head's recovery may be luck, so no op is called worth training on."""
HARMFUL, HARMLESS, LEARNABLE, SOME_LOSS = "harmful", "harmless", "worth training on", "some loss"
SUSPECT, UNCLEAR = "maybe harmful", "unclear"
WORST_FIRST = HARMFUL, SUSPECT, SOME_LOSS, UNCLEAR, LEARNABLE, HARMLESS


class Kept(NamedTuple):
    """A score as a share of the score on clean images, with its 95% interval."""

    share: float
    low: float
    high: float


class KeptShares(NamedTuple):
    """The share of the clean score that is kept, overall and for each class."""

    overall: Kept
    by_class: list[Kept | None]

    @property
    def lost(self) -> set[int]:
        """The indices of the classes whose whole interval lies below half of their clean score."""
        return {n for n, each in enumerate(self.by_class) if each and each.high < _CLASS_LOST_BELOW}

    @property
    def is_broken(self) -> bool:
        """Whether a class is lost, or the whole interval lies below the threshold for harm."""
        return bool(self.lost) or self.overall.high < _HARMFUL_BELOW

    @property
    def is_intact(self) -> bool:
        """Whether nearly all of the score is kept, and no class is lost."""
        is_high = self.overall.share >= _HARMLESS_FROM and self.overall.low >= _SURELY_ABOVE
        return is_high and not self.lost

    @property
    def may_be_broken(self) -> bool:
        is_halved = any(each and each.share < _CLASS_LOST_BELOW for each in self.by_class)
        return is_halved or self.overall.low < _HARMFUL_BELOW


class ProbeScores(NamedTuple):
    """Everything that a probe measures for one policy, from which the verdict follows."""

    images: int
    kept: KeptShares
    """What the unchanged judge keeps. A low share shows that it is not yet robust to the op."""
    relearnt: KeptShares | None
    """What a head keeps after training on augmented images. A low share means a lost label."""
    failures: dict[int, str]
    """The rows of the images that went from right to wrong, each with the judge's prediction."""
    moves: tuple[Move, ...] = ()
    """The classes that the op consistently turns into other classes."""

    @property
    def lost(self) -> set[int]:
        return self.relearnt.lost if self.relearnt and self.kept.may_be_broken else set()

    @property
    def verdict(self) -> str:
        if self.moves:
            return HARMFUL
        if self.kept.is_intact:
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
        if self.relearnt.overall.share < _HARMLESS_FROM:
            return SOME_LOSS
        return LEARNABLE if self.images >= FEWEST_TO_RECOMMEND else UNCLEAR

    @property
    def is_safe(self) -> bool:
        """Whether there is evidence that the op is safe. A lack of proof of harm is not enough."""
        is_high = self.kept.overall.share >= _HARMLESS_FROM
        return self.verdict == LEARNABLE or (is_high and self.verdict != HARMFUL)

    @property
    def is_settled(self) -> bool:
        """Whether more images are unlikely to change whether the op counts as harmful."""
        is_doubtful = self.kept.may_be_broken and self.relearnt and self.relearnt.may_be_broken
        return self.verdict == HARMFUL or not is_doubtful


class Baseline(NamedTuple):
    """The judge's scores on clean images."""

    metric: str
    score: float
    classes: list[dict[str, object]]
    """Each class's name, number of images and accuracy, in the order of `by_class`."""
    rows_of: dict[str, list[int]]
    """For each class, the rows of the images that contain it."""
    has_learnt: bool = True

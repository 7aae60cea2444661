"""Find what made an output odd, by running it again without each step in turn."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from augviz.analysis.flags import FAULTS, FLAGS, Thresholds, raised
from augviz.analysis.inspection.moments import Moment
from augviz.analysis.inspection.replay import Replay
from augviz.analysis.judge import Judge
from augviz.ops import Kind
from augviz.policy.policy import setting

_COLUMNS = {name: number for number, name in enumerate(FLAGS)}
_LOSSES = (
    "of the boxes are lost",
    "of the keypoints are lost",
    "of the mask's foreground is lost",
    "of the valid flow is lost",
)


class Suspect(NamedTuple):
    moment: Moment
    is_partners: bool
    without: np.ndarray
    """Each flag's measure, had this not happened."""
    rise: np.ndarray
    """How much each rose when it did."""
    effect: float
    """The mean number of levels by which the output would differ."""

    @property
    def where(self) -> str:
        return self.moment.where + " of the partner" * self.is_partners

    @property
    def words(self) -> str:
        name = self.moment.name.replace("_", " ")
        return "the partner's " * self.is_partners + f"{name} at {self.moment.where}"


class Blame:
    def __init__(
        self, replay: Replay, moments: Sequence[Moment], table: np.ndarray, limits: Thresholds
    ) -> None:
        last = len(table) - 1
        stories = [replay.moments(row) for row in table[:-1]] + [list(moments)]
        tried = [
            (row, moment)
            for row, story in enumerate(stories)
            for moment in story
            if moment.op and moment.acts(table[row])
        ]
        removals = np.repeat(table[None], len(tried), axis=0)
        for variant, (row, moment) in zip(removals, tried, strict=True):
            if moment.part:
                moment.part.switch(variant[row], on=False)
        beginnings = replay.beginnings(moments, table)[::-1]
        tables = np.concatenate([beginnings, removals])
        measures, effects, self.image, self._losses = _judged(replay, tables)
        rises = np.diff(measures[: len(beginnings)][::-1], axis=0)
        rise_of = {moment.key: rise for moment, rise in zip(moments, rises, strict=True)}

        self.measures, self._limits = measures[0], limits
        is_raised = raised(self.measures, limits)
        self.flags = [name for name in FLAGS if is_raised[_COLUMNS[name]]]
        self.suspects = [
            Suspect(
                moment,
                row < last,
                without,
                rise_of.get(moment.key, 0 * without) * (row == last),
                effect,
            )
            for (row, moment), without, effect in zip(
                tried, measures[len(beginnings) :], effects[len(beginnings) :], strict=True
            )
            if row == last or effect > 0
        ]

    @property
    def leading(self) -> str:
        """The first fault that is raised, or else the one that is nearest to it."""
        nearest = max(FAULTS, key=lambda name: self.measure(name) / self._limits[name])
        return next((name for name in self.flags if name in FAULTS), nearest)

    def measure(self, flag: str) -> float:
        return float(self.measures[_COLUMNS[flag]])

    def without(self, suspect: Suspect, flag: str) -> float:
        return float(suspect.without[_COLUMNS[flag]])

    def ranked(self, flag: str) -> list[Suspect]:
        return sorted(self.suspects, key=lambda s: (-round(self._guilt(s, flag), 3), -s.effect))

    def culprits(self, flag: str) -> list[Suspect]:
        """The step that is most to blame, and a second if it took both."""
        ranked = [each for each in self.ranked(flag) if self._guilt(each, flag) > 0.002]
        repairs = [self.measure(flag) - self.without(each, flag) for each in ranked]
        others = [
            each
            for each, repair in zip(ranked[1:], repairs[1:], strict=True)
            if repair > max(0.4 * repairs[0], 0.05) and each.moment.step.op.kind is not Kind.MIX
        ]
        return ranked[:1] + others[:1]

    def sentence(self, flag: str) -> str:
        has_lost = flag == "object_lost" and self._losses.max() > 0
        words = _LOSSES[self._losses.argmax()] if has_lost else FLAGS[flag].measure
        fact = f"{self.measure(flag):.0%} {words}"
        if flag not in FAULTS or not (culprits := self.culprits(flag)):
            return f"{fact}."
        main, *helper = culprits
        left = self.without(main, flag)
        if self.measure(flag) - left < 0.02:
            is_stuck = all(self.measure(flag) - self.without(s, flag) < 0.02 for s in self.suspects)
            stuck = " No one step's removal repairs it." * is_stuck
            return f"{fact}, first from {main.words}.{stuck}"
        if not helper:
            return f"{fact}, from {main.words}. Without it, {left:.0%}."
        other = helper[0]
        if other.is_partners != main.is_partners:
            link = f"and {other.words}"
        else:
            order = "after" if other.moment.place < main.moment.place else "before"
            link = f"{order} {other._replace(is_partners=False).words}"
        return f"{fact}, from {main.words} {link}. Without {main.where}, {left:.0%}."

    def _guilt(self, suspect: Suspect, flag: str) -> float:
        """What its removal repairs. Where two steps would each do the harm, the rise decides."""
        repair = max(self.measure(flag) - self.without(suspect, flag), 0)
        guilt = repair + 0.1 * max(float(suspect.rise[_COLUMNS[flag]]), 0)
        # A mix that brings in a spoilt partner is only the messenger, unless it covers labels.
        is_messenger = suspect.moment.step.op.kind is Kind.MIX and flag != "object_lost"
        return guilt / 3 if is_messenger else guilt


def _judged(
    replay: Replay, tables: np.ndarray
) -> tuple[np.ndarray, list[float], np.ndarray, np.ndarray]:
    """Each table's measures and distance from the first; and the first's worse frame and losses."""
    rows, count = replay.rows, len(replay.rows.ids)
    judge = Judge(rows.images, rows.spatial, setting(replay.policy, "mask_fill"))
    measures, effects, first, losses = [], [], np.empty(0), np.empty(0)
    for output in replay.outputs(tables):
        images = output.images
        origins = np.arange(len(images)) % count
        judged = judge.measure(replay.runner, output, origins)
        measures.append(judged.measures[count - 1 :: count])
        own = images[count - 1 :: count]
        if not first.size:
            first, losses = own[0].copy(), judge.losses(output, origins)[:, count - 1]
            pair = output.spatial.pair if judged.is_b_worse[count - 1] else None
            worse = np.asarray(pair.images_b[count - 1]) if pair else first
        effects += [
            float(np.mean(np.maximum(each, first) - np.minimum(each, first))) for each in own
        ]
    return np.concatenate(measures), effects, worse, losses

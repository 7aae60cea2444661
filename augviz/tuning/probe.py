"""Show every op, and the user's policy, to a model that has only seen clean images."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from augviz.errors import DataError, unknown
from augviz.ops import OPS, Kind, Op
from augviz.pipeline.from_policy.defaults import working_size
from augviz.policy import Policy
from augviz.policy.editing import without_mixes
from augviz.policy.exemplars import SIDE, alone, amplified
from augviz.policy.labels import objection
from augviz.policy.policy import changed
from augviz.policy.steps import acting
from augviz.policy.strength import at_strength
from augviz.sizes import Size
from augviz.tuning.affinity import for_model
from augviz.tuning.casting import PREPARING_SHARE, Casting
from augviz.tuning.figures import Baseline, Figures
from augviz.tuning.judges import Judge
from augviz.tuning.progress import Progress, Tell
from augviz.tuning.splits import Load, Partition

STRENGTHS = {"Mild": 0.25, "Medium": 0.5, "Strong": 0.75, "Extreme": 1}
OWN = "policy"
"""The name of the row for the user's own."""
_TIMES_THE_USUAL, _ENOUGH_IMAGES = 3, 120


class Cell(NamedTuple):
    meant: Policy
    """For images of full size."""
    run: Policy
    figures: Figures


class Probed(NamedTuple):
    judge_name: str
    model: str
    judge: Judge | None
    ids: np.ndarray
    clean: Baseline
    rows: dict[str, list[Cell]]
    notes: list[str]

    @property
    def is_of_classes(self) -> bool:
        return self.clean.metric == "accuracy"

    def verdict(self, cell: Cell) -> str:
        return cell.figures.verdict if self.clean.has_learnt else "unclear"


def title_of(name: str) -> str:
    return "Your policy" if name == OWN else OPS[name].title


def stands_alone(op: Op) -> bool:
    """Framing, pairs and one_of have no meaning apart from a policy, and a class has no boxes."""
    return not (op.resizes or "steps" in op.params or op.reads_boxes or op.kind is Kind.PASTE)


def ladder(op: Op) -> list[Policy]:
    """The op at each strength, or once if it has none."""
    full = alone(amplified(op, _TIMES_THE_USUAL))
    is_graded = full.steps[0].dials
    return [at_strength(full, share) for share in STRENGTHS.values()] if is_graded else [full]


@dataclass(frozen=True)
class Probe:
    policy: Policy
    source: Size
    """Where the policy's steps start."""
    casting: Casting
    ops: tuple[Op, ...]

    @classmethod
    def of(
        cls, policy: Policy, partition: Partition, casting: Casting, ops: Sequence[str] = ()
    ) -> "Probe":
        known = [name for name, op in OPS.items() if stands_alone(op)]
        if not partition.class_names:
            if reason := objection(policy, "objects"):
                raise DataError(reason)
            known = [name for name in known if not objection(ladder(OPS[name])[0], "objects")]
        for name in set(ops).difference(known):
            if name in OPS:
                raise DataError(f"A probe measures {name} only as part of --policy.")
            raise DataError(f"--op has an {unknown('op', name, known)}")
        source = working_size(policy, partition.collection)
        for_model(policy, source, casting.size, 2)  # a refusal should not wait for training
        steps = list(acting(policy.steps))
        offered = {step.menu[name].op for step in steps for name in step.offered}
        # What the policy uses comes first, since findings show as they come.
        chosen = sorted(
            ops or known, key=lambda n: (all(s.op.name != n for s in steps), n not in offered)
        )
        return cls(policy, source, casting, tuple(OPS[name] for name in chosen))

    def __call__(self, load: Load, tell: Tell) -> Probed:
        measure, splits, judge, judge_name, description, notes = self.casting(load, tell)
        ids, notes, classes = splits.validation.ids, splits.notes + notes, len(splits.class_names)
        if classes and len(ids) < _ENOUGH_IMAGES:
            notes.append(
                f"{len(ids)} images leave many verdicts unclear. With {_ENOUGH_IMAGES} to judge "
                "on, most are settled."
            )
        if self.policy.partners:
            notes.append("Your policy is measured without its mixes, which have their own rows.")
        probed = Probed(judge_name, description, judge, ids, measure.baseline, {}, notes)
        # In a mix either class is a right answer, which would hide what the other steps do.
        wanted = {OWN: [without_mixes(self.policy)]} | {op.name: ladder(op) for op in self.ops}
        backdrop, started = splits.backdrop, time.monotonic()
        unlabelled = {"mask_fill": -1} if not classes else {}
        for done, (name, policies) in enumerate(wanted.items()):
            share, cells = done / len(wanted), []
            left = (time.monotonic() - started) * (1 / share - 1) if done > 4 else None
            share = PREPARING_SHARE + (1 - PREPARING_SHARE) * share
            tell(Progress(f"Measuring: {title_of(name)}", share, left, probed if done else None))
            for meant in policies:
                given = changed(meant, **({} if name == OWN else backdrop), **unlabelled)
                source = self.source if name == OWN else Size(SIDE, SIDE)
                run = for_model(given, source, splits.size, classes)
                cells.append(Cell(meant, run, measure(run)))
            probed = probed._replace(rows=probed.rows | {name: cells})
        return probed

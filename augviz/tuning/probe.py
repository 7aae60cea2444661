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
from augviz.policy.exemplars import SIDE, alone, amplified
from augviz.policy.policy import changed
from augviz.policy.strength import at_strength
from augviz.sizes import Size
from augviz.tuning.affinity import Answers, Predict, answers, for_model
from augviz.tuning.options import OwnModel
from augviz.tuning.own_model import Classifier
from augviz.tuning.progress import Progress, Tell
from augviz.tuning.splits import MORE_TRAINING, NOTHING_LEARNT, Load, Partition, Splits
from augviz.tuning.training import Trainer, usual_epochs

STRENGTHS = {"Mild": 0.25, "Medium": 0.5, "Strong": 0.75, "Extreme": 1}
OWN = "policy"
"""The name of the row for the user's own."""
_TIMES_THE_USUAL = 3
_TRAINING_SHARE = 0.3
"""Of a probe's time, for the estimate."""


class Cell(NamedTuple):
    meant: Policy
    """For images of full size."""
    run: Policy
    answers: Answers


class Probed(NamedTuple):
    model: str
    class_names: list[str]
    labels: np.ndarray
    ids: np.ndarray
    clean: np.ndarray
    """Whether each image was classed rightly as it is."""
    has_learnt: bool
    rows: dict[str, list[Cell]]
    notes: list[str]


def title_of(name: str) -> str:
    return "Your policy" if name == OWN else OPS[name].title


def _stands_alone(op: Op) -> bool:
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
    size: Size
    """For the small network."""
    class_names: list[str]
    model: OwnModel | None
    epochs: int | None
    ops: tuple[Op, ...]

    @classmethod
    def of(
        cls,
        policy: Policy,
        partition: Partition,
        model: OwnModel | None = None,
        side: int | None = None,
        epochs: int | None = None,
        ops: Sequence[str] = (),
    ) -> "Probe":
        known = [name for name, op in OPS.items() if _stands_alone(op)]
        for name in set(ops).difference(known):
            if name in OPS:
                raise DataError(f"A probe measures {name} only as part of --policy.")
            raise DataError(f"--op has an {unknown('op', name, known)}")
        source, size = working_size(policy, partition.collection), partition.training_size(side)
        for_model(policy, source, size, 2)  # a refusal should not wait for training
        chosen = tuple(OPS[name] for name in ops or known)
        return cls(policy, source, size, partition.class_names, model, epochs, chosen)

    def __call__(self, load: Load, tell: Tell) -> Probed:
        prepare = self._load_model if self.model else self._train
        splits, predict, description = prepare(load, tell)
        part, classes = splits.validation, len(splits.class_names)
        clean = predict(part.images) == part.labels
        if not clean.any():
            raise DataError(f"No held-out image is classed rightly, by {description}")

        wanted = {OWN: [self.policy]} | {op.name: ladder(op) for op in self.ops}
        rows: dict[str, list[Cell]] = {}
        backdrop = splits.backdrop
        started, before = time.monotonic(), 0 if self.model else _TRAINING_SHARE
        for done, (name, policies) in enumerate(wanted.items()):
            share = done / len(wanted)
            left = (time.monotonic() - started) * (1 / share - 1) if done > 2 else None
            tell(Progress(f"Measuring: {title_of(name)}", before + (1 - before) * share, left))
            rows[name] = []
            for meant in policies:
                given = meant if name == OWN else changed(meant, **backdrop)
                source = self.source if name == OWN else Size(SIDE, SIDE)
                run = for_model(given, source, splits.size, classes)
                rows[name].append(Cell(meant, run, answers(predict, run, part)))
        has_learnt = bool(clean.mean() > part.by_guessing)
        advice = "Check --model-range and --model-classes." if self.model else MORE_TRAINING
        notes = splits.notes + ([f"{NOTHING_LEARNT} {advice}"] if not has_learnt else [])
        return Probed(
            description, splits.class_names, part.labels, part.ids, clean, has_learnt, rows, notes
        )

    def _load_model(self, load: Load, tell: Tell) -> tuple[Splits, Predict, str]:
        assert self.model
        tell(Progress("Loading the model"))
        model = Classifier(self.model, self.class_names)
        return load(model.size)._replace(class_names=model.class_names), model, model.description

    def _train(self, load: Load, tell: Tell) -> tuple[Splits, Predict, str]:
        splits = load(self.size)
        # Clean images are learnt by heart in half the time that augmented ones need.
        trainer = Trainer(splits, self.epochs or usual_epochs(len(splits.train.ids)) // 2)
        started = time.monotonic()
        tell(Progress("Training on clean images"))
        plain = changed(Policy.preset("none"), num_classes=len(splits.class_names))
        for epoch in trainer.train(plain, seed=0):
            share = _TRAINING_SHARE * epoch.number / trainer.epochs
            left = (time.monotonic() - started) * (1 / share - 1) if epoch.number > 3 else None
            tell(Progress(f"Training, epoch {epoch.number} of {trainer.epochs}", share, left))
        return splits, trainer.predict, f"{trainer.description}, with no augmentation."

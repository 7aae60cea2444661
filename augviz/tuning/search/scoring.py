"""Train under one candidate policy and record its scores, with our trainer or the user's."""

import math
import time
from collections.abc import Callable
from contextlib import suppress

import numpy as np
import optuna
from optuna.exceptions import UpdateFinishedTrialError

from augviz.policy import Policy
from augviz.policy.editing import without_mixes
from augviz.tuning.models.trainers import HeadTrainer, Trainer
from augviz.tuning.probe.affinity import augmented, is_among
from augviz.tuning.search.objective import Objective
from augviz.tuning.search.study import Diverged, Study, Training

Say = Callable[[str], None]
_CHECKS = 10
"""How many times the validation accuracy is measured during one training."""


class TrainerScorer:
    """Scores a candidate by training the small network, or a head on a backbone."""

    def __init__(self, trainer: Trainer | HeadTrainer, study: Study) -> None:
        self._trainer, self._study = trainer, study

    @property
    def needs_clean_training(self) -> bool:
        return isinstance(self._trainer, Trainer) and self._study.clean_weights() is None

    def __call__(self, training: Training, trial: optuna.Trial, say: Say) -> Training:
        trainer, policy = self._trainer, Policy.from_dict(training.candidate.trained)
        validation, test = trainer.splits.validation, trainer.splits.test
        training.by_guessing = validation.by_guessing
        checks = np.ceil(np.linspace(0, trainer.epochs, _CHECKS + 1))
        started = time.monotonic()
        for epoch in trainer.train(policy, training.seed):
            say(f", epoch {epoch.number} of {trainer.epochs}")
            training.augmenting_seconds += epoch.augmenting_seconds
            if epoch.number not in checks:
                continue
            is_right = trainer.predict(validation.images) == validation.labels
            training.curve.append((epoch.number, round(epoch.loss, 4), float(is_right.mean())))
            training.seconds = time.monotonic() - started
            if trial.params and epoch.number < trainer.epochs:
                with suppress(UpdateFinishedTrialError):  # see `Study.run`
                    trial.report(is_right.mean(), 100 * epoch.number // trainer.epochs)
                if trial.should_prune():
                    return training.model_copy(update={"is_pruned": True})
        if training.seed:
            training.validated = _as_text(is_right)
            training.tested = _as_text(trainer.predict(test.images) == test.labels)
        else:
            training.affinity = self._affinity(policy)
        training.seconds = time.monotonic() - started
        return training

    def _affinity(self, policy: Policy) -> float | None:
        """Measure the policy's Affinity. This leaves the clean weights in the trainer."""
        trainer, part = self._trainer, self._trainer.splits.validation
        if isinstance(trainer, HeadTrainer):
            trainer.forget()
        elif weights := self._study.clean_weights():
            trainer.model.set_weights(weights)
        else:
            # This was the first baseline, without augmentation, so its weights are the clean ones.
            self._study.keep_clean_weights(trainer.model.get_weights())
        clean, examples = (
            np.sum(trainer.predict(part.images) == part.labels),
            augmented(without_mixes(policy), part),
        )
        predicted = trainer.predict(np.asarray(examples["images"]))
        kept = is_among(predicted, np.asarray(examples["labels"])).sum()
        return float(kept / clean) if clean else None


class ObjectiveScorer:
    """Scores a candidate by calling the user's training function."""

    needs_clean_training = False

    def __init__(self, objective: Objective) -> None:
        self._objective = objective

    def __call__(self, training: Training, _: optuna.Trial, say: Say) -> Training:
        say("")
        started = time.monotonic()
        candidate = training.candidate
        validation, test = self._objective(Policy.from_dict(candidate.trained), training.seed)
        if not math.isfinite(validation + (test or 0)):
            raise Diverged(f"The objective gave no finite score for “{candidate.name}”.")
        training.curve, training.by_guessing = [(1, 0, validation)], -1e300
        training.scores = (validation, test if training.seed else None)
        training.seconds = time.monotonic() - started
        return training


def _as_text(marks: np.ndarray) -> str:
    return "".join(marks.astype(int).astype(str))

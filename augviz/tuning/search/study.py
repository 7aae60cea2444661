"""A search as it is stored: every finished training, in two Optuna studies.

One holds the trials that Optuna proposes. The other holds baselines and finals, which it must
neither learn from nor prune by.
"""

import base64
import io
from collections.abc import Callable
from datetime import datetime
from hashlib import sha256
from typing import Any, Literal, NamedTuple

import numpy as np
import optuna
from optuna.exceptions import UpdateFinishedTrialError
from optuna.trial import FrozenTrial, TrialState
from pydantic import BaseModel, ConfigDict

from augviz.errors import DataError
from augviz.policy import Policy, Step
from augviz.policy.fused_resize import paints_before_moving
from augviz.policy.steps import walk
from augviz.tuning.search.storage import Storage

VERSION = 1
FIXED = " fixed"
"""Ends the name of the study that holds baselines and finals."""
Kind = Literal["baseline", "own", "searched"]


class Diverged(DataError):
    """A proposal that does so is dropped. A baseline or a finalist stops the search."""


class NewerStudy(DataError):
    """It is stored in a later version of the format."""


class Candidate(BaseModel):
    model_config = ConfigDict(frozen=True)

    key: str
    """The same for policies that train alike."""
    kind: Kind
    name: str
    words: str = ""
    policy: dict[str, Any]
    """What a user adopts."""
    trained: dict[str, Any]
    """The same as the judge runs it."""


class Training(BaseModel):
    candidate: Candidate
    seed: int
    """0 while choosing, and from 1 in the finals."""
    curve: list[tuple[int, float, float]] = []
    """Epoch, training loss and validation accuracy."""
    by_guessing: float = 0
    is_pruned: bool = False
    affinity: float | None = None
    tested: str = ""
    """In the finals, a 1 for each test image that was classed rightly, and else a 0."""
    validated: str = ""
    """The same for each validation image."""
    scores: tuple[float, float | None] | None = None
    """In place of those two, the validation and test scores of a user's objective."""
    worker: str = ""
    """A random name, since times compare only within one process."""
    seconds: float = 0
    augmenting_seconds: float = 0

    @property
    def validation(self) -> float:
        return self.curve[-1][2]

    @property
    def slot(self) -> tuple[str, int]:
        return self.candidate.key, self.seed


class Ledger(NamedTuple):
    finished: list[Training]
    """The first in each slot."""
    running: set[tuple[str, int]]
    last_finished: datetime | None


def key_of(policy: Policy) -> str:
    """Stored trainings are found by this, so a test pins it."""
    acting = [step for step in policy.steps if step.enabled and step.p]
    steps = [(step.op.name, step.id, step.p, step.enabled, _items(step)) for step in walk(acting)]
    settings = [policy.source_size and tuple(policy.source_size), policy.fill, policy.interpolation]
    if policy.fused_resize and policy.size and not policy.geometry_first:
        settings += ["in order"] * paints_before_moving(policy.steps, policy.size)
    return sha256(repr((steps, settings if steps else None)).encode()).hexdigest()[:12]


def _items(step: Step) -> tuple[tuple[str, Any], ...]:
    """Without the defaults of parameters that are newer than the first stored keys."""
    newer = ("mostly_own", False), ("up_to_magnitude", False)
    return tuple(item for item in step.items if item not in newer)


class Study:
    def __init__(self, storage: Storage, name: str) -> None:
        """Makes it, if no worker has."""
        self.storage = storage
        with storage.explaining():
            self.searched = self._opened(
                name,
                sampler=optuna.samplers.TPESampler(
                    n_startup_trials=6, multivariate=True, group=True
                ),
                # Strong policies start slowly, so nothing is judged before half time.
                pruner=optuna.pruners.MedianPruner(n_startup_trials=4, n_warmup_steps=50),
            )
            self.fixed = self._opened(name + FIXED)

    def begin_with(self, guesses: list[dict[str, Any]]) -> None:
        with self.storage.explaining():
            for guess in guesses:
                self.searched.enqueue_trial(guess, skip_if_exists=True)

    @staticmethod
    def names(storage: Storage) -> list[str]:
        with storage.explaining():
            return optuna.get_all_study_names(storage.database) if storage.may_exist else []

    @classmethod
    def existing(cls, storage: Storage, name: str) -> "Study | None":
        return cls(storage, name) if name in cls.names(storage) else None

    @property
    def used_its_time(self) -> bool:
        """Whether the last run reached the end of its budget, and was not cancelled or killed."""
        with self.storage.explaining():
            return bool(self.fixed.user_attrs.get("used its time"))

    @used_its_time.setter
    def used_its_time(self, value: bool) -> None:
        with self.storage.explaining():
            self.fixed.set_user_attr("used its time", value)

    def ledger(self) -> Ledger:
        with self.storage.explaining():
            optuna.storages.fail_stale_trials(self.fixed)
            trials = [*self.fixed.get_trials(False), *self.searched.get_trials(False)]
        finished: dict[tuple[str, int], Training] = {}
        running, times = set(), list[datetime]()
        for trial in filter(_has_training, trials):
            training = Training.model_validate(trial.user_attrs["training"])
            if trial.state is TrialState.RUNNING:
                running.add(training.slot)
            elif trial.state is not TrialState.FAIL:
                finished.setdefault(training.slot, training)
                times += filter(None, [trial.datetime_complete])
        return Ledger(list(finished.values()), running, max(times, default=None))

    def run(self, within: optuna.Study, train: Callable[[optuna.Trial], Training]) -> None:
        """One trial. `train` should `note` its training first, so that no other worker takes it."""

        trained: list[tuple[optuna.Trial, Training]] = []

        def objective(trial: optuna.Trial) -> float:
            trained.append((trial, training := train(trial)))
            note(trial, training)
            if training.is_pruned:
                raise optuna.TrialPruned
            return training.validation

        with self.storage.explaining():
            try:
                within.optimize(objective, n_trials=1, catch=[Diverged] * (within is self.searched))
            except (UpdateFinishedTrialError, ValueError) as error:
                if not _was_given_up(error):
                    raise
                for trial, training in trained:
                    within.add_trial(_finished(trial, training))

    def clean_weights(self) -> list[np.ndarray] | None:
        """Of the network that saw no augmentation, by which every worker measures Affinity."""
        with self.storage.explaining():
            text = self.fixed.user_attrs.get("clean weights")
        return text and list(np.load(io.BytesIO(base64.b64decode(text))).values())

    def keep_clean_weights(self, weights: list[np.ndarray]) -> None:
        np.savez(file := io.BytesIO(), *weights)
        self.fixed.set_user_attr("clean weights", base64.b64encode(file.getvalue()).decode())

    def _opened(self, name: str, **how: Any) -> optuna.Study:
        study = optuna.create_study(
            storage=self.storage.database,
            study_name=name,
            direction="maximize",
            load_if_exists=True,
            **how,
        )
        if (version := study.user_attrs.get("version")) is None:
            study.set_user_attr("version", VERSION)
        elif version > VERSION:
            raise NewerStudy("This search was made by a newer augviz. Please upgrade to open it.")
        return study


def note(trial: optuna.Trial, training: Training) -> None:
    trial.set_user_attr("training", training.model_dump(mode="json"))


def _was_given_up(error: BaseException) -> bool:
    """Whether another process took this one for dead, as it would while a laptop is closed."""
    return isinstance(error, UpdateFinishedTrialError) or "Cannot tell a FAIL" in str(error)


def _finished(trial: optuna.Trial, training: Training) -> FrozenTrial:
    return optuna.create_trial(
        state=TrialState.PRUNED if training.is_pruned else TrialState.COMPLETE,
        value=training.validation,
        params=trial.params,
        distributions=trial.distributions,
        user_attrs={"training": training.model_dump(mode="json")},
    )


def _has_training(trial: FrozenTrial) -> bool:
    return "training" in trial.user_attrs

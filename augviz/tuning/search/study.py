"""Store a search's trainings in two Optuna studies.

One study holds the trials that Optuna proposes. The other holds the baselines and the finals, which
must not influence Optuna's sampler or its pruner.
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
"""The suffix of the name of the study that holds the baselines and the finals."""
Kind = Literal["baseline", "own", "searched"]


class Diverged(DataError):
    """A training gave no finite score.

    A proposal that diverges is dropped. A baseline or a finalist that diverges stops the search.
    """


class NewerStudy(DataError):
    """The study was stored in a later version of the format than this augviz can read."""


class Candidate(BaseModel):
    """A policy that takes part in a search."""

    model_config = ConfigDict(frozen=True)

    key: str
    """A digest that is equal for policies that train alike. See `key_of`."""
    kind: Kind
    name: str
    words: str = ""
    policy: dict[str, Any]
    """The policy as the user would adopt it."""
    trained: dict[str, Any]
    """The same policy, rescaled for the judge that was trained with it."""


class Training(BaseModel):
    """The stored result of training under one candidate with one seed."""

    candidate: Candidate
    seed: int
    """The seed is 0 for a policy's first training, and counts from 1 in the finals."""
    curve: list[tuple[int, float, float]] = []
    """The epoch, the training loss and the validation accuracy at each check."""
    by_guessing: float = 0
    is_pruned: bool = False
    affinity: float | None = None
    tested: str = ""
    """In the finals, one character for each test image: 1 if it was classified correctly, else 0.
    """
    validated: str = ""
    """Like `tested`, but for the validation images."""
    scores: tuple[float, float | None] | None = None
    """The validation and test scores of the user's objective, which has no results per image."""
    worker: str = ""
    """A random name for the process that trained, since timings compare only within one process."""
    seconds: float = 0
    augmenting_seconds: float = 0

    @property
    def validation(self) -> float:
        return self.curve[-1][2]

    @property
    def slot(self) -> tuple[str, int]:
        return self.candidate.key, self.seed


class Snapshot(NamedTuple):
    """A snapshot of a study's finished and running trainings."""

    finished: list[Training]
    """The first finished training for each pair of candidate and seed."""
    running: set[tuple[str, int]]
    last_finished: datetime | None


def key_of(policy: Policy) -> str:
    """Return a digest of the policy. Stored trainings are found by it, so it must not change."""
    acting = [step for step in policy.steps if step.enabled and step.p]
    steps = [(step.op.name, step.id, step.p, step.enabled, _items(step)) for step in walk(acting)]
    settings = [policy.source_size and tuple(policy.source_size), policy.fill, policy.interpolation]
    if policy.fused_resize and policy.size and not policy.geometry_first:
        settings += ["in order"] * paints_before_moving(policy.steps, policy.size)
    return sha256(repr((steps, settings if steps else None)).encode()).hexdigest()[:12]


def _items(step: Step) -> tuple[tuple[str, Any], ...]:
    """Return the step's settings, without the defaults of newer parameters, to keep old keys."""
    newer = ("mostly_own", False), ("up_to_magnitude", False)
    return tuple(item for item in step.items if item not in newer)


class Study:
    def __init__(self, storage: Storage, name: str) -> None:
        """Open the study, and create it if no worker has done so yet."""
        self.storage = storage
        with storage.explaining():
            self.searched = self._opened(
                name,
                sampler=optuna.samplers.TPESampler(
                    n_startup_trials=6, multivariate=True, group=True
                ),
                # Strong policies learn slowly at first, so no trial is pruned before half time.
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

    def snapshot(self) -> Snapshot:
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
        return Snapshot(list(finished.values()), running, max(times, default=None))

    def run(self, within: optuna.Study, train: Callable[[optuna.Trial], Training]) -> None:
        """Run one trial. `train` should first call `note`, so that no other worker repeats it."""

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
        """Return the weights trained without augmentation, with which workers measure Affinity."""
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
    """Store the training on its trial, where other workers can see it."""
    trial.set_user_attr("training", training.model_dump(mode="json"))


def _was_given_up(error: BaseException) -> bool:
    """Whether another process marked this trial as dead, as happens while a laptop sleeps."""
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

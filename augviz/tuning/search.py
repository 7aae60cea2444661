"""Spend a time budget on baselines, then on Optuna's proposals, then on the finals."""

import secrets
import time
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np
import optuna

from augviz.pipeline.from_policy.defaults import working_size
from augviz.policy import Policy
from augviz.policy.policy import changed
from augviz.sizes import Size
from augviz.tuning import space
from augviz.tuning.affinity import answers, for_model
from augviz.tuning.progress import Progress, Tell
from augviz.tuning.splits import Load, Partition
from augviz.tuning.standings import finalists, standings
from augviz.tuning.storage import Storage
from augviz.tuning.study import Candidate, Kind, Study, Training, key_of, note
from augviz.tuning.training import Trainer, usual_epochs

SEEDS = 3
_CHECKS = 10
"""Of validation accuracy, in a training."""
_MOST_FOR_FINALS = 0.55
"""Of the time that the baselines leave."""
_FINAL_TRAININGS = 6 * SEEDS


@dataclass(frozen=True)
class Search:
    policy: Policy
    source: Size
    """Where the policy's steps start."""
    size: Size
    classes: int
    epochs: int
    name: str
    address: str | None = field(repr=False)
    minutes: float

    @classmethod
    def of(
        cls,
        policy: Policy,
        partition: Partition,
        address: str | None,
        minutes: float,
        side: int | None = None,
        epochs: int | None = None,
    ) -> "Search":
        """Searches of the same data, size and epochs are one study."""
        size, epochs = (
            partition.training_size(side),
            epochs or usual_epochs(len(partition.parts["train"])),
        )
        name = f"augviz {partition.identity} {size.height}x{size.width} {epochs}"
        source, classes = working_size(policy, partition.collection), len(partition.class_names)
        for_model(policy, source, size, classes)  # a refusal should not wait for training
        return cls(policy, source, size, classes, epochs, name, address, minutes)

    def __call__(self, load: Load, tell: Tell, started: float | None = None) -> None:
        """`started` is the `time.time()` from which the budget counts."""
        deadline = (started or time.time()) + 60 * self.minutes
        study = Study(Storage(self.address), self.name)
        _Worker(self, study, Trainer(load(self.size), self.epochs), tell, deadline).work()

    @cached_property
    def own(self) -> Candidate:
        words = ", ".join(step.op.title for step in self.policy.steps if step.enabled)
        return self.candidate("own", "Your policy", self.policy, self.source, words)

    def baselines(self, plain: Policy) -> list[Candidate]:
        usual = [
            self.candidate("baseline", name, changed(plain, steps=steps), self.size)
            for name, steps in space.BASELINES.items()
        ]
        return usual + ([self.own] if all(each.key != self.own.key for each in usual) else [])

    def candidate(
        self, kind: Kind, name: str, policy: Policy, source: Size, words: str = ""
    ) -> Candidate:
        trained = for_model(policy, source, self.size, self.classes)
        document = policy.to_dict()
        if kind == "searched":
            document["steps"] = space.acting(document["steps"])
        return Candidate(
            key=key_of(trained),
            kind=kind,
            name=name,
            words=words,
            policy=document,
            trained=trained.to_dict(),
        )

    def standings(self, storage: Storage) -> dict[str, Any] | None:
        study = Study.existing(storage, self.name)
        trainings = study.ledger().finished if study else []
        return standings(trainings, self.own.key) if trainings else None

    def adopting(self, entry: dict[str, Any]) -> Policy:
        """An entry's steps, with the user's own sizes and output range."""
        if entry["kind"] == "own":
            return Policy.from_dict(entry["policy"])
        trained_with = {key: entry["policy"].get(key) for key in ("steps", "fill", "interpolation")}
        policy = changed(self.policy, **trained_with)
        return changed(policy, num_classes=self.classes) if policy.partners else policy


class _Worker:
    """It reads the study anew before each training, so any number can share one."""

    def __init__(
        self, search: Search, study: Study, trainer: Trainer, tell: Tell, deadline: float
    ) -> None:
        self._search, self._study, self._trainer = search, study, trainer
        self._tell, self._deadline = tell, deadline
        self._name = secrets.token_hex(4)
        self._plain = Policy.preset("none", **trainer.splits.backdrop)

    def work(self) -> None:
        baselines = self._search.baselines(self._plain)
        if self._study.clean_weights() is None:
            self._train_fixed(baselines[0], 0)
        self._fill([(each, 0) for each in baselines], waits=False)
        most = _MOST_FOR_FINALS * max(self._left, 0)
        while self._left - self._cost > min(_FINAL_TRAININGS * self._cost, most):
            self._study.run(self._study.searched, self._try_proposal)
        self._fill([(each, 0) for each in baselines], waits=True)

        chosen = finalists(self._study.ledger().finished, baselines)
        # Two seeds of the first three give a verdict, so they come first.
        slots = [(n, seed) for n in range(len(chosen)) for seed in range(1, SEEDS + 1)]
        slots.sort(key=lambda slot: (slot[1] > 2, slot[0] > 2 and slot[0], slot[1]))
        self._fill([(chosen[n], seed) for n, seed in slots], waits=True)

    def _fill(self, slots: list[tuple[Candidate, int]], waits: bool) -> None:
        """Train what is missing. Baselines are trained even past the deadline."""
        while True:
            finished, running = self._study.ledger()
            done = {each.slot for each in finished}
            missing = [(c, seed) for c, seed in slots if (c.key, seed) not in done]
            free = [(c, seed) for c, seed in missing if (c.key, seed) not in running]
            if not missing or (missing[0][1] and self._left < self._cost) or not (free or waits):
                return
            if free:
                self._train_fixed(*free[0])
            else:
                self._say("Waiting for another worker")
                time.sleep(1)

    @property
    def _left(self) -> float:
        return self._deadline - time.time()

    @property
    def _cost(self) -> float:
        """Of one whole training."""
        whole = [each for each in self._study.ledger().finished if not each.is_pruned]
        own = [each for each in whole if each.worker == self._name]
        return float(np.median([each.seconds for each in own or whole] or 0))

    def _say(self, doing: str) -> None:
        share = min(0.99, 1 - self._left / (60 * self._search.minutes))
        self._tell(Progress(doing, share, self._left if self._left > 0 else None))

    def _train_fixed(self, candidate: Candidate, seed: int) -> None:
        self._study.run(self._study.fixed, partial(self._train, candidate, seed))

    def _try_proposal(self, trial: optuna.Trial) -> Training:
        search, policy = self._search, changed(self._plain, steps=space.suggest(trial))
        name, words = f"Trial {trial.number + 1}", space.in_words(trial.params)
        candidate = search.candidate("searched", name, policy, search.size, words)
        same = (each for each in self._study.ledger().finished if each.slot == (candidate.key, 0))
        return next(same, None) or self._train(candidate, 0, trial)

    def _train(self, candidate: Candidate, seed: int, trial: optuna.Trial) -> Training:
        note(trial, training := Training(candidate=candidate, seed=seed, worker=self._name))
        trainer, policy = self._trainer, Policy.from_dict(candidate.trained)
        validation, test = trainer.splits.validation, trainer.splits.test
        training.by_guessing = validation.by_guessing
        checks = np.ceil(np.linspace(0, trainer.epochs, _CHECKS + 1))
        doing = f"Finals: {candidate.name}, seed {seed}" if seed else candidate.name
        started = time.monotonic()
        for epoch in trainer.train(policy, seed):
            self._say(f"{doing}, epoch {epoch.number} of {trainer.epochs}")
            training.augmenting_seconds += epoch.augmenting_seconds
            if epoch.number not in checks:
                continue
            accuracy = float(np.mean(trainer.predict(validation.images) == validation.labels))
            training.curve.append((epoch.number, round(epoch.loss, 4), accuracy))
            training.seconds = time.monotonic() - started
            if trial.params and epoch.number < trainer.epochs:
                trial.report(accuracy, 100 * epoch.number // trainer.epochs)
                if trial.should_prune():
                    return training.model_copy(update={"is_pruned": True})
        if seed:
            is_right = trainer.predict(test.images) == test.labels
            training.tested = "".join(is_right.astype(int).astype(str))
        else:
            training.affinity = self._affinity(policy)
        training.seconds = time.monotonic() - started
        return training

    def _affinity(self, policy: Policy) -> float | None:
        """It leaves the clean weights in the network."""
        trainer, part = self._trainer, self._trainer.splits.validation
        if weights := self._study.clean_weights():
            trainer.model.set_weights(weights)
        else:  # only the first baseline is trained without them
            self._study.keep_clean_weights(trainer.model.get_weights())
        clean = np.sum(trainer.predict(part.images) == part.labels)
        kept = answers(trainer.predict, policy, part).is_right.sum()
        return float(kept / clean) if clean else None

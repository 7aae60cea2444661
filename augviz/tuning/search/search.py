"""Spend a time budget on baselines, then on Optuna's proposals, then on the finals."""

import json
import secrets
import time
from dataclasses import dataclass, field
from functools import cached_property, partial
from hashlib import sha256
from typing import Any

import numpy as np
import optuna

from augviz.errors import DataError, PolicyError
from augviz.pipeline.from_policy.defaults import working_size
from augviz.policy import Policy
from augviz.policy.policy import changed
from augviz.sizes import Size
from augviz.tuning.models.backbones import hub
from augviz.tuning.models.backbones.backbone import Backbone
from augviz.tuning.models.judges import SMALL
from augviz.tuning.models.trainers import HEAD_EPOCHS, HeadTrainer, Trainer, usual_epochs
from augviz.tuning.probe.affinity import for_model
from augviz.tuning.probe.judge_setup import JudgeSetup
from augviz.tuning.progress import Progress, ProgressCallback
from augviz.tuning.search import space
from augviz.tuning.search.leaderboard import finalists, leaderboard
from augviz.tuning.search.objective import Objective
from augviz.tuning.search.scoring import ObjectiveScorer, TrainerScorer
from augviz.tuning.search.storage import Storage
from augviz.tuning.search.stored import EARLIER_SPLIT, StoredSearch, study_name
from augviz.tuning.search.study import Candidate, Kind, Study, Training, key_of, note
from augviz.tuning.splits.splits import Load, Partition

SEEDS = 3
_MOST_FOR_FINALS = 0.55
"""The largest share of the time left after the baselines that is reserved for the finals."""
_FINAL_TRAININGS = 6 * SEEDS
_SPARE_SECONDS = 3
"""The least time reserved for the finals. A fast objective takes less than storing its results."""
_MOST_PROPOSALS = 300
"""The limit for one run. Optuna's sampler slows down with more trials."""
_CAVEATS = {
    "small": "These are short trainings of a small network on small images. Their ranking may not "
    "carry over to a large model, which usually gains from stronger augmentation.",
    "backbone": "Only a head is trained, on a few views of each image. That shows what hurts the "
    "labels and what helps at once. It cannot show what strong policies gain in long training of "
    "a whole network. For that, run augviz tune with --objective.",
    "objective": "A ranking holds for trainings as long as the objective's. Strong policies "
    "usually gain more in longer ones.",
}


@dataclass(frozen=True)
class Search:
    """The settings of a search. Calling it runs the search until its minutes are used up."""

    policy: Policy
    source: Size
    """The size of the images before the policy's first step."""
    size: Size
    classes: int
    epochs: int
    name: str
    address: str | None = field(repr=False)
    minutes: float
    backbone: str | None = None
    objective: Objective | None = None
    stored: StoredSearch | None = None
    """Set if the search was opened only to be read. Only `of` checks that a study fits the split.
    """

    @classmethod
    def of(
        cls,
        policy: Policy,
        partition: Partition,
        address: str | None,
        minutes: float,
        side: int | None = None,
        epochs: int | None = None,
        backbone: str | None = None,
    ) -> "Search":
        """Plan a search. Searches with the same data, judge, size and epochs share one study."""
        size = JudgeSetup.of(policy, partition, None, backbone, side).size
        epochs = epochs or (
            HEAD_EPOCHS if backbone else usual_epochs(len(partition.parts["train"]))
        )
        name = study_name(partition, size, epochs, backbone)
        source, classes = working_size(policy, partition.collection), len(partition.class_names)
        for_model(policy, source, size, classes)  # refuse an unsuitable policy before training
        return cls(policy, source, size, classes, epochs, name, address, minutes, backbone)

    @classmethod
    def opened(
        cls, stored: StoredSearch, policy: Policy, partition: Partition, address: str | None
    ) -> "Search":
        """Open a stored search to show its leaderboard or adopt a policy. It cannot be run."""
        source, classes = working_size(policy, partition.collection), len(partition.class_names)
        how = stored.size, classes, stored.epochs, stored.name
        return cls(policy, source, *how, address, 0, stored.backbone, stored=stored)

    @classmethod
    def by(
        cls, objective: Objective, policy: Policy, address: str | None, minutes: float
    ) -> "Search":
        """Plan a search that is scored by the user's objective.

        The objective sees the policy's size, fit and scaling, so those are part of the study's
        name.
        """
        # Stored studies are found by this name. `key_of` already covers `geometry_first`.
        settings = changed(policy, geometry_first=None).to_dict() | {"version": 2}
        del settings["steps"]
        digest = sha256(json.dumps(settings, sort_keys=True).encode()).hexdigest()[:6]
        size, name = policy.start_size or Size(224, 224), f"augviz {objective.identity} {digest}"
        return cls(
            policy, size, size, policy.num_classes or 0, 1, name, address, minutes, None, objective
        )

    @property
    def judge_name(self) -> str:
        return self.stored.judge if self.stored else str(self.objective or self.backbone or SMALL)

    def __call__(
        self, load: Load | None, on_progress: ProgressCallback, started: float | None = None
    ) -> None:
        """Run the search. The budget counts from `started`, a Unix time, or from now."""
        if self.stored:
            raise DataError("This search was opened to be read. Start one with its settings.")
        deadline = (started or time.time()) + 60 * self.minutes
        study = Study(Storage(self.address), self.name)
        study.used_its_time = False
        score: ObjectiveScorer | TrainerScorer
        if self.objective:
            score, plain = ObjectiveScorer(self.objective), changed(self.policy, steps=[])
        else:
            assert load
            folder = hub.fetch(self.backbone, on_progress) if self.backbone else None
            splits = load(self.size)
            trainer: Trainer | HeadTrainer
            if self.backbone and folder:
                on_progress(Progress(f"Fitting a head on {self.backbone}"))
                trainer = HeadTrainer(splits, Backbone(self.backbone, folder), self.epochs)
            else:
                trainer = Trainer(splits, self.epochs)
            score, plain = (
                TrainerScorer(trainer, study),
                Policy.preset("none", **splits.fill_settings),
            )
        _Worker(self, study, score, plain, on_progress, deadline).work()
        study.used_its_time = True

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
        trained = policy if self.objective else for_model(policy, source, self.size, self.classes)
        return Candidate(
            key=key_of(trained),
            kind=kind,
            name=name,
            words=words,
            policy=policy.to_dict(),
            trained=trained.to_dict(),
        )

    def leaderboard(self, storage: Storage) -> dict[str, Any] | None:
        study = Study.existing(storage, self.name)
        if not (study and (trainings := study.snapshot().finished)):
            return None
        caveat = _CAVEATS[
            "objective" if self.objective else "backbone" if self.backbone else "small"
        ]
        is_closed = bool(self.stored and self.stored.has_earlier_split)
        found = leaderboard(trainings, self.own.key, study.used_its_time, is_closed)
        found["notes"] = [EARLIER_SPLIT] * is_closed + found["notes"]
        how = {"judge": self.judge_name, "size": list(self.size), "epochs": self.epochs}
        return found | how | {"caveat": caveat}

    def adopting(self, entry: dict[str, Any]) -> Policy:
        """Return the user's policy with an entry's steps. Its sizes and output range are kept."""
        found = Policy.from_dict(entry["policy"])
        if entry["kind"] == "own":
            return found
        keys, document = ("steps", "fill", "interpolation", "geometry_first"), found.to_dict()
        policy = changed(self.policy, **{key: document.get(key) for key in keys})
        return changed(policy, num_classes=self.classes or None) if policy.partners else policy


class _Worker:
    """Runs the trainings of one process.

    A worker reads the study again before each training, so any number of workers can share it.
    """

    def __init__(
        self,
        search: Search,
        study: Study,
        score: TrainerScorer | ObjectiveScorer,
        plain: Policy,
        on_progress: ProgressCallback,
        deadline: float,
    ) -> None:
        self._search, self._study, self._score, self._plain = search, study, score, plain
        self._on_progress, self._deadline = on_progress, deadline
        self._name = secrets.token_hex(4)
        self._space = space.Space(search.policy, may_mix=search.classes > 0)

    def work(self) -> None:
        baselines = self._search.baselines(self._plain)
        self._study.begin_with(self._space.first_guesses)
        if self._score.needs_clean_training:
            self._train_fixed(baselines[0], 0)
        self._fill([(each, 0) for each in baselines], waits=False)
        most = _MOST_FOR_FINALS * max(self._left, 0)
        for _ in range(_MOST_PROPOSALS):
            if self._left - self._cost <= max(
                _SPARE_SECONDS, min(_FINAL_TRAININGS * self._cost, most)
            ):
                break
            self._study.run(self._study.searched, self._try_proposal)
        self._fill([(each, 0) for each in baselines], waits=True)

        chosen = finalists(self._study.snapshot().finished, baselines)
        # Two seeds for each of the top three finalists are enough for a verdict, so they go first.
        slots = [(n, seed) for n in range(len(chosen)) for seed in range(1, SEEDS + 1)]
        slots.sort(key=lambda slot: (slot[1] > 2, slot[0] > 2 and slot[0], slot[1]))
        self._fill([(chosen[n], seed) for n, seed in slots], waits=True)

    def _fill(self, slots: list[tuple[Candidate, int]], waits: bool) -> None:
        """Train each (candidate, seed) that is missing. Baselines train even past the deadline.

        With `waits`, also wait for the ones that other workers are training.
        """
        while True:
            finished, running, _ = self._study.snapshot()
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
        """The median number of seconds that one unpruned training takes."""
        whole = [each for each in self._study.snapshot().finished if not each.is_pruned]
        own = [each for each in whole if each.worker == self._name]
        return float(np.median([each.seconds for each in own or whole] or 0))

    def _say(self, doing: str) -> None:
        share = min(0.99, 1 - self._left / (60 * self._search.minutes))
        self._on_progress(Progress(doing, share, self._left if self._left > 0 else None))

    def _train_fixed(self, candidate: Candidate, seed: int) -> None:
        self._study.run(self._study.fixed, partial(self._train, candidate, seed))

    def _try_proposal(self, trial: optuna.Trial) -> Training:
        search, (steps, words) = self._search, self._space.suggest(trial)
        base, source = (
            (search.policy, search.source) if search.policy.steps else (self._plain, search.size)
        )
        name = f"Trial {trial.number + 1}"
        try:
            candidate = search.candidate(
                "searched", name, changed(base, steps=steps), source, words
            )
        except PolicyError:  # for example, an added crop before a step that needs the full size
            raise optuna.TrialPruned from None
        same = (each for each in self._study.snapshot().finished if each.slot == (candidate.key, 0))
        return next(same, None) or self._train(candidate, 0, trial)

    def _train(self, candidate: Candidate, seed: int, trial: optuna.Trial) -> Training:
        note(trial, training := Training(candidate=candidate, seed=seed, worker=self._name))
        doing = f"Finals: {candidate.name}, seed {seed}" if seed else candidate.name
        return self._score(training, trial, lambda more: self._say(doing + more))

"""Choose the judge, and get it ready."""

import time
from dataclasses import dataclass
from typing import NamedTuple

from augviz.data.collection import Collection
from augviz.errors import DataError
from augviz.pipeline.from_policy.defaults import working_size
from augviz.policy import Policy
from augviz.policy.policy import changed
from augviz.sizes import Size
from augviz.tuning.models.backbones import hub
from augviz.tuning.models.backbones.backbone import Backbone
from augviz.tuning.models.judges import SMALL, BackboneJudge, Judge, SmallJudge
from augviz.tuning.models.own_judge import OwnJudge
from augviz.tuning.models.own_model import Model
from augviz.tuning.models.trainers import Trainer, usual_epochs
from augviz.tuning.options import OwnModel
from augviz.tuning.probe.classifier_scores import Classifying
from augviz.tuning.probe.detector_scores import Locating
from augviz.tuning.progress import Progress, Tell
from augviz.tuning.splits.splits import MORE_TRAINING, NOTHING_LEARNT, Load, Partition, Splits

PREPARING_SHARE = 0.1
"""Of a probe's time, for the estimate."""
NO_BACKBONE = (
    "A small network is the judge. For a pretrained one at the policy's size, give --backbone "
    f"{hub.USUAL}, which downloads {hub.USUAL_MEGABYTES} MB."
)
_MOST_FITTED, _MOST_RECALLED = 1000, 300
_LARGEST_UNASKED = 512


class ReadyJudge(NamedTuple):
    measure: Classifying | Locating
    splits: Splits
    judge: Judge | None
    """None for a detector or a segmenter."""
    name: str
    description: str
    notes: list[str]


def backbone_for(named: str | None) -> str | None:
    """Only the one that is named. What has been downloaded before never decides the judge."""
    if not named or named.lower() == hub.NONE:
        return None
    hub.at_hand(named)  # a wrong name should show now
    return named


def judged_size(policy: Policy, collection: Collection) -> Size:
    size = policy.output_size(working_size(policy, collection))
    if policy.start_size or max(size) <= _LARGEST_UNASKED:
        return size
    return Size(224, 224)


@dataclass(frozen=True)
class JudgeSetup:
    size: Size
    class_names: list[str]
    model: OwnModel | None = None
    backbone: str | None = None
    epochs: int | None = None

    @classmethod
    def of(
        cls,
        policy: Policy,
        partition: Partition,
        model: OwnModel | None = None,
        backbone: str | None = None,
        side: int | None = None,
        epochs: int | None = None,
    ) -> "JudgeSetup":
        size = judged_size(policy, partition.collection)
        if not model and (side or not backbone):
            size = partition.training_size(side)
        return cls(size, partition.class_names, model, backbone, epochs)

    def __call__(self, load: Load, tell: Tell) -> ReadyJudge:
        if self.model:
            return self._own(self.model, load, tell)
        return self._pretrained(load, tell) if self.backbone else self._small(load, tell)

    def _loaded(self, tell: Tell) -> Backbone:
        assert self.backbone
        return Backbone(self.backbone, hub.fetch(self.backbone, tell))

    def _own(self, given: OwnModel, load: Load, tell: Tell) -> ReadyJudge:
        tell(Progress("Loading the model"))
        if not self.class_names:
            splits = load((model := Model(given, self.size)).size)
            assert splits.naming
            note = "These are weaknesses of the model. Harm to boxes and masks shows in an audit."
            measure = Locating(model, splits.validation, splits.naming)
            return ReadyJudge(measure, splits, None, given.name, model.description, [note])
        judge = OwnJudge(given, self.size, self.class_names)
        splits = load(judge.size)._replace(class_names=judge.class_names)
        backbone = self._loaded(tell) if self.backbone else None
        measuring = Classifying(judge, splits.validation, features_of=backbone)
        notes = judge.require_skill(splits.validation, measuring.seen)
        words = f" Harm is judged on the features of {self.backbone}."
        if not backbone:
            words = ""
            notes.append(
                "Harm is judged from the model's own scores, which overstates it. For a second "
                f"opinion, give --backbone {hub.USUAL}."
            )
        return ReadyJudge(measuring, splits, judge, given.name, judge.description + words, notes)

    def _pretrained(self, load: Load, tell: Tell) -> ReadyJudge:
        backbone, splits = self._loaded(tell), load(self.size)
        splits = splits._replace(validation=splits.validation.classes_in_turns)
        tell(Progress(f"Fitting a head on {backbone.name}", PREPARING_SHARE / 2))
        images, labels = splits.train.images[:_MOST_FITTED], splits.train.labels[:_MOST_FITTED]
        features = backbone(images)
        judge = BackboneJudge.fitted(backbone, self.size, splits.class_names, features, labels)
        known = features[:_MOST_RECALLED], labels[:_MOST_RECALLED]
        measure = Classifying(judge, splits.validation, known, is_slow=True)
        words = (
            f"{backbone.name} at {self.size}, with a head fitted on {len(labels):,} clean images."
        )
        return ReadyJudge(
            measure, splits, judge, backbone.name, words, _doubts(measure, "Check the labels.")
        )

    def _small(self, load: Load, tell: Tell) -> ReadyJudge:
        splits = load(self.size)
        # Clean images are learnt by heart in half the time that augmented ones need.
        trainer = Trainer(splits, self.epochs or usual_epochs(len(splits.train.ids)) // 2)
        started = time.monotonic()
        tell(Progress("Training on clean images"))
        plain = changed(Policy.preset("none"), num_classes=len(splits.class_names))
        for epoch in trainer.train(plain, seed=0):
            share = epoch.number / trainer.epochs
            left = (time.monotonic() - started) * (3 / share - 1) if epoch.number > 3 else None
            doing = f"Training, epoch {epoch.number} of {trainer.epochs}"
            tell(Progress(doing, PREPARING_SHARE * share, left))
        judge = SmallJudge(self.size, splits.class_names, trainer.model.get_weights())
        images, labels = splits.train.images[:_MOST_RECALLED], splits.train.labels[:_MOST_RECALLED]
        measure = Classifying(judge, splits.validation, (judge(images).features, labels))
        words = f"{trainer.description}, with no augmentation."
        return ReadyJudge(measure, splits, judge, SMALL, words, _doubts(measure, MORE_TRAINING))


def _doubts(measure: Classifying, advice: str) -> list[str]:
    if not measure.baseline.score:
        raise DataError(f"The judge classes no held-out image rightly. {advice}")
    return [] if measure.baseline.has_learnt else [f"{NOTHING_LEARNT} {advice}"]

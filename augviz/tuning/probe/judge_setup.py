"""Choose the judge for a probe or an audit, then load or train it."""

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
from augviz.tuning.probe.classifier_scores import ClassifierScorer
from augviz.tuning.probe.detector_scores import DetectorScorer
from augviz.tuning.progress import Progress, ProgressCallback
from augviz.tuning.splits.splits import MORE_TRAINING, NOTHING_LEARNT, Load, Partition, Splits

PREPARING_SHARE = 0.1
"""The share of a probe's progress bar that is given to preparing the judge."""
NO_BACKBONE = (
    "A small network is the judge. For a pretrained one at the policy's size, give --backbone "
    f"{hub.USUAL}, which downloads {hub.USUAL_MEGABYTES} MB."
)
_MOST_FITTED, _MOST_RECALLED = 1000, 300
_LARGEST_UNASKED = 512


class ReadyJudge(NamedTuple):
    """A judge that is loaded or trained, with its images and the scorer that measures policies."""

    measure: ClassifierScorer | DetectorScorer
    splits: Splits
    judge: Judge | None
    """The classifier, or None if the model is a detector or a segmenter."""
    name: str
    description: str
    notes: list[str]


def backbone_for(named: str | None) -> str | None:
    """Check and return the backbone that the user named, or None for the small network.

    A backbone is never chosen just because it has been downloaded before.
    """
    if not named or named.lower() == hub.NONE:
        return None
    hub.local_folder(named)  # raises now if the name is wrong
    return named


def judged_size(policy: Policy, collection: Collection) -> Size:
    """Return the policy's output size, or 224×224 if it sets no size and the photos are large."""
    size = policy.output_size(working_size(policy, collection))
    if policy.start_size or max(size) <= _LARGEST_UNASKED:
        return size
    return Size(224, 224)


@dataclass(frozen=True)
class JudgeSetup:
    """The settings that choose a judge. Calling the setup loads or trains that judge."""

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

    def __call__(self, load: Load, on_progress: ProgressCallback) -> ReadyJudge:
        if self.model:
            return self._own(self.model, load, on_progress)
        return (
            self._pretrained(load, on_progress) if self.backbone else self._small(load, on_progress)
        )

    def _loaded(self, on_progress: ProgressCallback) -> Backbone:
        assert self.backbone
        return Backbone(self.backbone, hub.fetch(self.backbone, on_progress))

    def _own(self, given: OwnModel, load: Load, on_progress: ProgressCallback) -> ReadyJudge:
        on_progress(Progress("Loading the model"))
        if not self.class_names:
            splits = load((model := Model(given, self.size)).size)
            assert splits.naming
            note = "These are weaknesses of the model. Harm to boxes and masks shows in an audit."
            measure = DetectorScorer(model, splits.validation, splits.naming)
            return ReadyJudge(measure, splits, None, given.name, model.description, [note])
        judge = OwnJudge(given, self.size, self.class_names)
        splits = load(judge.size)._replace(class_names=judge.class_names)
        backbone = self._loaded(on_progress) if self.backbone else None
        measuring = ClassifierScorer(judge, splits.validation, features_of=backbone)
        notes = judge.require_skill(splits.validation, measuring.seen)
        words = f" Harm is judged on the features of {self.backbone}."
        if not backbone:
            words = ""
            notes.append(
                "Harm is judged from the model's own scores, which overstates it. For a second "
                f"opinion, give --backbone {hub.USUAL}."
            )
        return ReadyJudge(measuring, splits, judge, given.name, judge.description + words, notes)

    def _pretrained(self, load: Load, on_progress: ProgressCallback) -> ReadyJudge:
        backbone, splits = self._loaded(on_progress), load(self.size)
        splits = splits._replace(validation=splits.validation.interleaved_by_class)
        on_progress(Progress(f"Fitting a head on {backbone.name}", PREPARING_SHARE / 2))
        images, labels = splits.train.images[:_MOST_FITTED], splits.train.labels[:_MOST_FITTED]
        features = backbone(images)
        judge = BackboneJudge.fitted(backbone, self.size, splits.class_names, features, labels)
        known = features[:_MOST_RECALLED], labels[:_MOST_RECALLED]
        measure = ClassifierScorer(judge, splits.validation, known, is_slow=True)
        words = (
            f"{backbone.name} at {self.size}, with a head fitted on {len(labels):,} clean images."
        )
        return ReadyJudge(
            measure, splits, judge, backbone.name, words, _warnings(measure, "Check the labels.")
        )

    def _small(self, load: Load, on_progress: ProgressCallback) -> ReadyJudge:
        splits = load(self.size)
        # The network fits clean images in half the epochs that augmented ones need.
        trainer = Trainer(splits, self.epochs or usual_epochs(len(splits.train.ids)) // 2)
        started = time.monotonic()
        on_progress(Progress("Training on clean images"))
        plain = changed(Policy.preset("none"), num_classes=len(splits.class_names))
        for epoch in trainer.train(plain, seed=0):
            share = epoch.number / trainer.epochs
            left = (time.monotonic() - started) * (3 / share - 1) if epoch.number > 3 else None
            doing = f"Training, epoch {epoch.number} of {trainer.epochs}"
            on_progress(Progress(doing, PREPARING_SHARE * share, left))
        judge = SmallJudge(self.size, splits.class_names, trainer.model.get_weights())
        images, labels = splits.train.images[:_MOST_RECALLED], splits.train.labels[:_MOST_RECALLED]
        measure = ClassifierScorer(judge, splits.validation, (judge(images).features, labels))
        words = f"{trainer.description}, with no augmentation."
        return ReadyJudge(measure, splits, judge, SMALL, words, _warnings(measure, MORE_TRAINING))


def _warnings(measure: ClassifierScorer, advice: str) -> list[str]:
    if not measure.baseline.score:
        raise DataError(f"The judge gets every held-out image wrong. {advice}")
    return [] if measure.baseline.has_learnt else [f"{NOTHING_LEARNT} {advice}"]

"""Use the user's own classifier as a judge, and check that it gets the input it expects."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy

from augviz.errors import DataError
from augviz.sizes import Size
from augviz.tuning.models.judges import JudgeOutputs, PicklesWithoutCache
from augviz.tuning.models.own_model import Model, sole_array
from augviz.tuning.options import USUAL_SCALINGS, OwnModel
from augviz.tuning.splits.splits import Split

_TRIED = 100


@dataclass(eq=False)
class OwnJudge(PicklesWithoutCache):
    """The user's classifier, with its outputs reordered to match the dataset's classes."""

    given: OwnModel
    usual_size: Size
    in_dataset: list[str]

    @cached_property
    def model(self) -> Model:
        return Model(self.given, self.usual_size)

    @property
    def size(self) -> Size:
        return self.model.size

    @property
    def order(self) -> list[str]:
        return list(self.given.classes or self.in_dataset)

    @property
    def class_names(self) -> list[str]:
        """The dataset's classes, followed by any classes that only the model has."""
        return list(dict.fromkeys(self.in_dataset + self.order))

    @property
    def description(self) -> str:
        order = ", ".join(self.order[:12]) + (", …" if len(self.order) > 12 else "")
        return f"{self.model.description} Its outputs are taken as: {order}."

    def __call__(self, images: np.ndarray) -> JudgeOutputs:
        scores = np.concatenate([self._checked(each)[:count] for each, count in self.model(images)])
        if len(scores) != len(images):
            raise self.model.refusal("must give a row of scores for each image of a batch")
        are_chances = scores.min() >= 0 and scores.max() <= 1
        if scores.shape[1] == 1:  # a single output is the score of the second class
            scores = np.hstack([1 - scores if are_chances else 0 * scores, scores])
        if are_chances and np.allclose(scores.sum(axis=1), 1, atol=0.02):
            scores = np.log(scores + 1e-12)
        places = {name: number for number, name in enumerate(self.class_names)}
        logits = np.full((len(scores), len(places)), -1e9, np.float32)
        np.maximum.at(logits.T, [places[name] for name in self.order], scores.T)
        return JudgeOutputs(logits, scores)

    def require_skill(self, part: Split, seen: JudgeOutputs) -> list[str]:
        """Raise DataError if the model is no better than guessing on the clean images.

        Otherwise return notes for the user: one if another input scaling does better, else none.
        """
        accuracy = float(np.mean(seen.logits.argmax(axis=1) == part.labels))
        scaling = self._better_scaling(part, seen) if accuracy < 0.9 else ""
        if accuracy > part.by_guessing or accuracy == 1:
            return [f"The model may expect other input. {scaling}"] if scaling else []
        advice = scaling or self._better_order(part, seen)
        raise self.model.refusal(
            f"is right on {accuracy:.0%} of the clean images, which is no better than guessing. "
            + (advice.rstrip(".") or "Check --model-range, --model-normalize and --model-classes")
        )

    def _better_scaling(self, part: Split, seen: JudgeOutputs) -> str:
        images, labels, found = part.images[:_TRIED], part.labels[:_TRIED], {}
        for flags, scaling in USUAL_SCALINGS.items():
            with suppress(DataError), self.model.scaled(scaling):
                if scaling != self.given.scaling:
                    found[flags] = np.mean(self(images).logits.argmax(axis=1) == labels)
        best = max(found, key=found.__getitem__, default="")
        least = max(np.mean(seen.logits[:_TRIED].argmax(axis=1) == labels) + 0.1, part.by_guessing)
        return (
            f"With {best} it is right on {found[best]:.0%}." if best and found[best] > least else ""
        )

    def _better_order(self, part: Split, seen: JudgeOutputs) -> str:
        counts = np.zeros((len(self.order), len(self.class_names)))
        np.add.at(counts, (seen.features.argmax(axis=1), part.labels), 1)
        outputs, classes = scipy.optimize.linear_sum_assignment(counts, maximize=True)
        if (share := counts[outputs, classes].sum() / len(part.labels)) < part.by_guessing + 0.15:
            return ""
        names = ", ".join(self.class_names[n] for n in classes[:12]) + ", …" * (len(classes) > 12)
        return (
            f"With its classes in the order {names} (--model-classes), "
            f"it would be right on {share:.0%}."
        )

    def _checked(self, outputs: object) -> np.ndarray:
        scores, count = sole_array(outputs), len(self.order)
        scores = scores[:, None] if scores is not None and scores.ndim == 1 else scores
        if scores is None or scores.shape[1:] not in [(count,), (1,) * (count == 2)]:
            gives = "several outputs" if scores is None else list(scores.shape[1:])
            raise self.model.refusal(
                f"gives {gives} for an image, and must give a score for each of {count} classes. "
                "If it knows other or fewer classes, list them with --model-classes"
            )
        if not np.isfinite(scores).all():
            raise self.model.refusal("gives scores that are not finite")
        return scores

"""Measure what a policy does to a classifier, and whether the classes can be learnt again."""

from collections import Counter, defaultdict
from collections.abc import Callable
from functools import cached_property

import numpy as np

from augviz.policy import Policy
from augviz.tuning.models.head import Head
from augviz.tuning.models.judges import Judge
from augviz.tuning.probe import class_swaps
from augviz.tuning.probe.affinity import augmented, is_among, kept
from augviz.tuning.probe.verdicts import Baseline, Kept, KeptShares, ProbeScores
from augviz.tuning.splits.splits import Split

_FOLDS, _FAIR_REFERENCE = 4, 0.75
_FIRST_LOOK, _LOOKS_A_CLASS = 64, 8
_HINT_OF_A_SWAP, _DRAWS_REPEATED, _REPEATS_A_CLASS = 0.15, 3, 24


class ClassifierScorer:
    """Measures how a policy changes a classifier's accuracy on held-out images."""

    def __init__(
        self,
        judge: Judge,
        part: Split,
        known: tuple[np.ndarray, np.ndarray] | None = None,
        features_of: Callable[[np.ndarray], np.ndarray] | None = None,
        is_slow: bool = False,
    ) -> None:
        """Measure the judge on clean images. `known` holds features and labels of training images.

        New heads are fitted on `features_of` the images if that is given, and otherwise on the
        judge's own features. A judge that `is_slow` sees only as many images as a verdict needs.
        """
        self._judge, self._part, self._known, self._features_of = judge, part, known, features_of
        self.seen = judge(part.images)
        self._clean = self.seen.logits.argmax(axis=1) == part.labels
        self._classes, self._one_hot = np.unique(part.labels), np.eye(len(judge.class_names))
        first = max(_FIRST_LOOK, _LOOKS_A_CLASS * len(self._classes))
        looks = [first, 2 * first, 4 * first] if is_slow else [len(part.ids)]
        self._looks = sorted({min(look, len(part.ids)) for look in looks})

    @property
    def baseline(self) -> Baseline:
        names, labels = self._judge.class_names, self._part.labels
        rows_of = {names[n]: np.flatnonzero(labels == n).tolist() for n in self._classes}
        classes = [
            {"name": name, "images": len(rows), "accuracy": float(self._clean[rows].mean())}
            for name, rows in rows_of.items()
        ]
        score = float(self._clean.mean())
        return Baseline("accuracy", score, classes, rows_of, score > self._part.by_guessing)

    def __call__(self, policy: Policy) -> ProbeScores:
        examples = augmented(policy, self._part)
        images, shares = np.asarray(examples["images"]), np.asarray(examples["labels"])
        predicted, features = np.zeros(0, int), self.seen.features[:0]
        others = list[np.ndarray]()
        for count in self._looks:
            seen = self._judge(images[len(predicted) : count])
            predicted = np.append(predicted, seen.logits.argmax(axis=1))
            features = np.concatenate([features, seen.features])
            is_right = is_among(predicted, shares[:count])
            own, relearnt = self._shares(self._clean[:count], is_right), None
            if not own.is_intact:
                if self._features_of:
                    others.append(self._features_of(images[sum(map(len, others)) : count]))
                relearnt = self._relearnt(np.concatenate(others or [features]), shares[:count])
            rows = np.flatnonzero(self._clean[:count] & ~is_right).tolist()
            failures = {row: self._judge.class_names[predicted[row]] for row in rows}
            # In a mix, an image is meant to become partly another class.
            answers = {} if policy.partners else self._answers(np.arange(count), predicted)
            scores = ProbeScores(count, own, relearnt, failures, class_swaps.moves_in(answers))
            may_move = class_swaps.moves_in(answers, must_be_sure=False)
            if scores.moves or (scores.is_settled and not may_move):
                break
        if scores.moves or own.is_intact:
            return scores
        return scores._replace(moves=self._swaps_of_some_draws(policy, answers, failures))

    def _answers(self, rows: np.ndarray, predicted: np.ndarray) -> class_swaps.Answers:
        names, answers = self._judge.class_names, defaultdict[str, Counter[str]](Counter)
        for row, answer in zip(rows, predicted, strict=True):
            if self._clean[row]:
                answers[names[self._part.labels[row]]][names[answer]] += 1
        return answers

    def _swaps_of_some_draws(
        self, policy: Policy, answers: class_swaps.Answers, failures: dict[int, str]
    ) -> tuple[class_swaps.Move, ...]:
        """Find a swap of classes that happens under only some of the random draws.

        An op that swaps two classes half of the time looks like a judge that guesses. So we take a
        draw under which one image changed class, and repeat it on other images. If the swap is
        real, nearly all of them change class too.
        """
        hints = {move[:2]: move for move in class_swaps.trades_in(answers, _HINT_OF_A_SWAP, False)}
        if not hints:
            return ()
        (images, labels, ids, _), names = self._part, self._judge.class_names
        suspects = [row for row, to in failures.items() if (names[labels[row]], to) in hints]
        of_classes = (np.flatnonzero(self._clean & (labels == names.index(a))) for a, _ in hints)
        rows = np.concatenate([each[:_REPEATS_A_CLASS] for each in of_classes])
        for suspect in suspects[:_DRAWS_REPEATED]:
            alike = Split(images[rows], labels[rows], np.full(len(rows), ids[suspect]))
            seen = self._judge(np.asarray(augmented(policy, alike)["images"]))
            repeated = self._answers(rows, seen.logits.argmax(axis=1))
            if found := class_swaps.trades_in(repeated, class_swaps.STEADY, True):
                return tuple(hints.get(move[:2], move) for move in found)
        return ()

    @cached_property
    def _clean_features(self) -> np.ndarray:
        return self._features_of(self._part.images) if self._features_of else self.seen.features

    def _relearnt(self, features: np.ndarray, shares: np.ndarray) -> KeptShares:
        """Fit a new head on augmented images, and return the share of the accuracy that it keeps.

        Clean images carry half of the weight, or the head could simply learn that left means right.
        Cross-validation ensures that each image is scored by a head that never saw it. The
        reference is a head fitted on equally few clean images, so that a lack of examples is not
        mistaken for harm.
        """
        count, labels = len(features), self._part.labels[: len(features)]
        clean, one_hot = self._clean_features[:count], self._one_hot[labels]
        known, known_labels = self._known or (clean[:0], labels[:0])
        reference, is_right = np.zeros((2, count), bool)
        places = np.argsort(np.argsort(labels, kind="stable"))
        for fold in range(min(_FOLDS, count)):
            out = places % _FOLDS == fold
            reference[out] = (
                Head.fitted(clean[~out], one_hot[~out])(clean[out]).argmax(1) == labels[out]
            )
            plain = len(known) + (own := int((~out).sum()))
            head = Head.fitted(
                np.concatenate([known, clean[~out], features[~out]]),
                np.concatenate([self._one_hot[known_labels], one_hot[~out], shares[~out]]),
                np.repeat([own, plain], [plain, own]),
            )
            is_right[out] = is_among(head(features[out]).argmax(axis=1), shares[out])
        shares_kept = self._shares(reference, is_right)
        if reference.sum() >= _FAIR_REFERENCE * self._clean[:count].sum():
            return shares_kept
        # The reference had too few examples to learn from, so it gives only an upper bound.
        share, low, high = self._shares(self._clean[:count], is_right).overall
        return shares_kept._replace(overall=Kept(share, low, max(high, shares_kept.overall.high)))

    def _shares(self, before: np.ndarray, after: np.ndarray) -> KeptShares:
        rows = (self._part.labels[: len(before)] == label for label in self._classes)
        overall = kept(before, after) or Kept(1, 0, 2)  # no image was right, so nothing is known
        return KeptShares(overall, [kept(before[own], after[own]) for own in rows])

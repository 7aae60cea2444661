"""Ask a pretrained network what no op explains, and whether the proposal helps on the target."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy

from augviz.data.collection import Collection
from augviz.data.decoding.images import fit_values
from augviz.engine.apply import apply
from augviz.errors import DataError
from augviz.policy import Policy
from augviz.policy.policy import changed, without_scaling
from augviz.sizes import Size
from augviz.text import folded, listed
from augviz.tuning.match.fit import changed_by
from augviz.tuning.match.match import Match
from augviz.tuning.match.photos import FEWEST_PHOTOS, training_photos
from augviz.tuning.match.proposal import Verdicts
from augviz.tuning.models.backbones import hub
from augviz.tuning.models.backbones.backbone import Backbone
from augviz.tuning.models.head import Head
from augviz.tuning.progress import Progress, ProgressCallback
from augviz.tuning.splits.splits import Load, Partition, Split, for_training

_MOST_TRAINING, _MOST_HELD_OUT, _MOST_COMPARED = 600, 200, 200
_VIEWS, _SHUFFLES, _UNLIKE_SHOWN = 2, 999, 6
_SIDES = 96, 320
"""A pretrained network sees little in a smaller image, and takes long over a larger one."""

Features = Callable[[np.ndarray], np.ndarray]


def partition_for(dataset: Collection, target: Collection, match: Match) -> Partition:
    """It has no classes, unless the target has enough photos of the dataset's."""
    try:
        partition = for_training(dataset)
    except DataError:
        return Partition(dataset, {}, [], [])
    is_labelled = _labels(match, partition.class_names) >= 0
    if min(is_labelled[rows].sum() for rows in match.target.halves) < FEWEST_PHOTOS:
        return Partition(dataset, {}, [], [])
    parts = {
        name: training_photos(partition.parts[name], target)[:most]
        for name, most in (("train", _MOST_TRAINING), ("val", _MOST_HELD_OUT), ("test", 0))
    }
    return partition._replace(parts=parts)


@dataclass(frozen=True)
class ModelCheck:
    match: Match
    policy: Policy
    verdicts: Verdicts
    backbone: str
    class_names: list[str]
    """Empty if accuracy cannot be measured."""

    def __call__(self, load: Load, tell: ProgressCallback) -> dict[str, Any]:
        network = Backbone(self.backbone, hub.fetch(self.backbone, tell))
        size = self._network_size

        def features(images: np.ndarray) -> np.ndarray:
            return network(np.stack([fit_values(each, size, "crop", 0) for each in images]))

        tell(Progress(f"Comparing the photos with {self.backbone}", 0.05))
        target = features(self.match.target.images)
        found = {"backbone": self.backbone, "remainder": self._remainder(features, target)}
        if not self.class_names:
            return found | {"accuracy": None}
        splits = load(self.match.sizes.measured)
        return found | {"accuracy": self._accuracy(features, target, *splits[:2], tell)}

    @property
    def _network_size(self) -> Size:
        filled = self.match.sizes.filled
        scale = np.clip(min(filled), *_SIDES) / min(filled)
        return Size(*(round(side * scale) for side in filled))

    def _remainder(self, features: Features, target: np.ndarray) -> dict[str, Any]:
        match = self.match
        images, target = match.training.images[:_MOST_COMPARED], target[:_MOST_COMPARED]
        plain = features(images)
        imitated = (
            features(changed_by(steps, images)) if (steps := match.fit.imitation()) else plain
        )
        (before, _), (after, chance) = (
            _energy_distance(each, target) for each in (plain, imitated)
        )
        explained = float(np.clip(1 - after / before, 0, 1)) if before > 0 else 1
        rows = _least_alike(imitated, target) if (remains := chance < 0.01) else []
        names = [match.target.names[row] for row in rows]
        if not remains:
            words = f"{self.backbone} sees no {'other ' * bool(steps)}difference in the target."
        elif explained > 0.8:
            words = (
                f"These shifts explain {explained:.0%} of the difference that {self.backbone} sees."
            )
        else:
            share = f"only {explained:.0%}" if explained >= 0.05 else "none"
            words = (
                f"Light, colour and detail explain {share} of the difference that {self.backbone} "
                "sees. The rest is something that no op imitates, such as other subjects or "
                "viewpoints. For that, train on some labelled photos of the target."
            )
        words += f" Least like any training photo: {listed(names)}." if names else ""
        return {"differs": bool(remains), "explained": round(explained, 3), "message": words} | {
            "least_alike": names
        }

    def _accuracy(
        self,
        features: Features,
        target: np.ndarray,
        train: Split,
        held_out: Split,
        tell: ProgressCallback,
    ) -> dict[str, Any]:
        """Each half of the target tests a proposal that was fitted on the other half alone."""
        match, labels = self.match, _labels(self.match, self.class_names)
        clean, heads = features(held_out.images), dict[Policy, Head]()
        halves, answers = match.target.halves, np.zeros((2, len(labels)), int)
        on_clean, outputs = np.zeros(2), match.outputs(self.policy)
        for fitted, tested in (halves, halves[::-1]):
            proposal = match.on_part(fitted).proposal(outputs, self.verdicts)
            for side, policy in enumerate((self.policy, proposal.adopted_into(self.policy))):
                if policy not in heads:
                    tell(Progress("Training with and without the proposal", 0.2 + len(heads) / 4))
                    heads[policy] = self._trained(features, policy, train)
                answers[side, tested] = heads[policy](target[tested]).argmax(axis=1)
                on_clean[side] += (
                    np.mean(heads[policy](clean).argmax(axis=1) == held_out.labels) / 2
                )
        is_right = (answers == labels)[:, labels >= 0]
        (before, after), count = is_right.mean(axis=1), is_right.shape[1]
        gained, lost = (int(np.sum(is_right[n] & ~is_right[1 - n])) for n in (1, 0))
        is_clear = gained != lost and scipy.stats.binomtest(gained, gained + lost).pvalue < 0.05
        words = (
            f"On {count:,} labelled target photos, a classifier on {self.backbone} is right on "
            f"{before:.0%} with your policy, and on {after:.0%} with the proposal"
            f"{'.' if is_clear else ', which is no clear difference.'} On held-out photos of your "
            f"dataset, it goes from {on_clean[0]:.0%} to {on_clean[1]:.0%}. No photo tested a "
            "proposal that it had helped to fit."
        )
        figures = {
            "before": before,
            "after": after,
            "clean_before": on_clean[0],
            "clean_after": on_clean[1],
        }
        figures = {key: round(float(value), 4) for key, value in figures.items()}
        return figures | {"photos": count, "is_clear": bool(is_clear), "message": words}

    def _trained(self, features: Features, policy: Policy, train: Split) -> Head:
        settings = {"num_classes": len(self.class_names), "views": None, "fit": "crop"}
        policy = changed(without_scaling(policy), **settings)
        views, shares = list[np.ndarray](), list[np.ndarray]()
        for epoch in range(_VIEWS):
            for start in range(0, len(train.ids), 100):
                images, labels, ids = (each[start : start + 100] for each in train[:3])
                batch = {"images": images, "labels": labels, "ids": ids}
                batch = apply(policy, batch, seed=0, epoch=epoch)
                views.append(features(batch["images"]))
                shares.append(batch["labels"])
        return Head.fitted(np.concatenate(views), np.concatenate(shares), views=_VIEWS)


def _labels(match: Match, class_names: list[str]) -> np.ndarray:
    """Of the target's photos, with -1 for a class that the dataset lacks."""
    numbers = {folded(name): number for number, name in enumerate(class_names)}
    return np.array([numbers.get(folded(name), -1) for name in match.target.classes])


def _distances(*features: np.ndarray) -> np.ndarray:
    """Between all rows, by their directions."""
    rows = np.concatenate(features).astype(np.float64)
    rows /= np.linalg.norm(rows, axis=1, keepdims=True) + 1e-9
    return scipy.spatial.distance.squareform(scipy.spatial.distance.pdist(rows))


def _energy_distance(one: np.ndarray, other: np.ndarray) -> tuple[float, float]:
    """Székely and Rizzo's, and the chance of one as large if the two sets were shuffled."""
    distances, (m, n) = _distances(one, other), (len(one), len(other))
    is_one = np.tile(np.arange(m + n) < m, (1 + _SHUFFLES, 1)).astype(np.float64)
    is_one[1:] = np.random.default_rng(0).permuted(is_one[1:], axis=1)
    to_one, to_other = is_one @ distances, (1 - is_one) @ distances
    within = (to_one * is_one).sum(axis=1) / (m * (m - 1))
    within += (to_other * (1 - is_one)).sum(axis=1) / (n * (n - 1))
    energies = 2 * (to_one * (1 - is_one)).sum(axis=1) / (m * n) - within
    return float(energies[0]), float(np.mean(energies >= energies[0]))


def _least_alike(training: np.ndarray, target: np.ndarray) -> list[int]:
    """The target's rows that are further from any training photo than those usually are."""
    distances = _distances(training, target)[:, : len(training)]
    np.fill_diagonal(distances, np.inf)
    usual, nearest = np.split(distances.min(axis=1), [len(training)])
    furthest = np.argsort(-nearest)[:_UNLIKE_SHOWN]
    return furthest[nearest[furthest] > np.quantile(usual, 0.98)].tolist()

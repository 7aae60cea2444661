"""Rank a search's policies by validation accuracy, and judge the finalists on the test split."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
import scipy

from augviz.maths.confidence import UPPER_TAIL, Z
from augviz.tuning.search.space import FLIP_CROP, NONE, acting
from augviz.tuning.search.study import Candidate, Training
from augviz.tuning.splits.splits import MORE_TRAINING, NOTHING_LEARNT

_FINALISTS = 2
_WORTHWHILE = 30
"""A useful search needs this many trainings: the baselines, a dozen proposals and the finals."""


class Entry(NamedTuple):
    """One policy on the leaderboard, with its first training and its trainings in the finals."""

    first: Training
    finals: list[Training]

    @property
    def candidate(self) -> Candidate:
        return self.first.candidate

    @property
    def is_tested(self) -> bool:
        return len(self.finals) > 1

    @property
    def validation(self) -> float:
        """The mean validation score of the trainings that count.

        A finalist was picked because its first training was good, so that training is left out.
        """
        return float(np.mean([each.validation for each in self.counted]))

    @property
    def counted(self) -> list[Training]:
        return self.finals if self.is_tested else [self.first]

    @property
    def curve(self) -> list[tuple[int, float, float]]:
        """The mean curve of the trainings behind `validation`, so a chart ends on that score."""
        points = zip(*(each.curve for each in self.counted), strict=False)
        means = (np.mean(each, axis=0).tolist() for each in points)
        return [(round(epoch), round(loss, 4), accuracy) for epoch, loss, accuracy in means]

    @property
    def has_images(self) -> bool:
        """Whether the scores are accuracies on images, and not from the user's objective."""
        return self.first.scores is None

    @property
    def complexity(self) -> int:
        steps = self.candidate.policy.get("steps", ())
        return sum(3 if "augment" in step["op"] else 1 for step in acting(steps))

    def marks(self, split: Literal["validation", "test"]) -> np.ndarray:
        """Return which images each final training got right, as [seeds, images].

        Where only an overall score is known, the result holds that score, as [seeds, 1].
        """
        if not self.has_images:
            scores = [each.scores for each in self.finals if each.scores]
            return np.array([[v if split == "validation" or t is None else t] for v, t in scores])
        texts = [each.tested if split == "test" else each.validated for each in self.finals]
        if not all(texts):
            return np.array([[each.validation] for each in self.finals])
        return np.array(list(map(list, texts))) == "1"


class Interval(NamedTuple):
    mean: float
    low: float
    high: float


def entries(trainings: Sequence[Training]) -> list[Entry]:
    """Rank the policies: finalists, then fully trained ones, then pruned ones, each by score."""
    finals: dict[str, list[Training]] = defaultdict(list)
    for each in trainings:
        if each.seed:
            finals[each.candidate.key].append(each)
    found = [Entry(each, finals[each.candidate.key]) for each in trainings if not each.seed]
    return sorted(found, key=lambda e: (not e.is_tested, e.first.is_pruned, -e.validation))


def finalists(trainings: Sequence[Training], baselines: Sequence[Candidate]) -> list[Candidate]:
    """Return the policies for the finals, the most important first, in case the time runs out."""
    whole = [each for each in trainings if not (each.seed or each.is_pruned)]
    searched = [each for each in whole if each.candidate.kind == "searched"]
    best, *_ = ranked = [t.candidate for t in sorted(whole, key=lambda t: -t.validation)]
    top = [each for each in ranked if any(t.candidate is each for t in searched)][:_FINALISTS]
    essential = [each for each in baselines if each.name in (NONE, FLIP_CROP)]
    return list({each.key: each for each in (best, *essential, *top, *baselines)}.values())


class Noise(NamedTuple):
    """The variation between seeds. It is pooled over the finalists, since each has few seeds."""

    deviation: float
    degrees: int
    split: Literal["validation", "test"]

    @classmethod
    def of(cls, tested: Sequence[Entry], split: Literal["validation", "test"]) -> "Noise":
        scores = [entry.marks(split).mean(axis=1) for entry in tested]
        degrees = sum(len(each) - 1 for each in scores)
        return cls(float(np.sqrt(sum(len(s) * s.var() for s in scores) / degrees)), degrees, split)

    def interval(self, entry: Entry, less: Entry | None = None) -> Interval:
        """Return the 95% interval of an entry's score, or of its lead over the entry `less`.

        The interval covers both other seeds and other images. A lead is paired by image.
        """
        by_image = entry.marks(self.split).mean(axis=0)
        by_image = by_image - (less.marks(self.split).mean(axis=0) if less else 0)
        seeds = self.deviation * np.sqrt(sum(1 / len(e.finals) for e in (entry, less) if e))
        images = by_image.std(ddof=1) / np.sqrt(len(by_image)) if by_image[1:].size else 0
        reach = float(np.hypot(scipy.special.stdtrit(self.degrees, UPPER_TAIL) * seeds, Z * images))
        mean = float(by_image.mean())
        if not entry.has_images:
            return Interval(mean, mean - reach, mean + reach)
        return Interval(mean, max(mean - reach, -1 if less else 0), min(mean + reach, 1))


def leaderboard(
    trainings: Sequence[Training],
    own_key: str,
    used_its_time: bool = False,
    is_closed: bool = False,
) -> dict[str, Any]:
    """Return the ranking, the verdict and the recommendation as JSON data.

    `own_key` identifies the user's policy. A search that `is_closed` cannot be continued.
    """
    ranked = entries(trainings)
    tested = [entry for entry in ranked if entry.is_tested]
    noise = Noise.of(tested, "test") if tested else None

    def name_of(entry: Entry) -> str:
        is_earlier = entry.candidate.kind == "own" and entry.candidate.key != own_key
        return "An earlier policy" if is_earlier else entry.candidate.name

    def described(entry: Entry) -> dict[str, Any]:
        test = noise.interval(entry)._asdict() if noise and entry.is_tested else None
        return entry.candidate.model_dump(exclude={"trained"}) | {
            "name": name_of(entry),
            "is_own": entry.candidate.key == own_key,
            "validation": entry.validation,
            "test": test and test | {"seeds": entry.marks("test").mean(axis=1).tolist()},
            "is_pruned": entry.first.is_pruned,
            "affinity": entry.first.affinity,
            "diversity": None if entry.first.is_pruned else entry.first.curve[-1][1],
            "curve": entry.curve,
            "curve_seeds": len(entry.counted),
        }

    untested = [name_of(e) for e in ranked if e.candidate.kind != "searched" and not e.is_tested]
    untested = [name for name in untested if name != "An earlier policy"]
    is_clear, words, missing = False, "", "the finals"
    if noise and tested[1:]:
        is_clear, words = _verdict([(name_of(entry), entry) for entry in tested], noise)
        missing = f"the finals of “{untested[0]}”" if is_clear and untested else ""
    ending = "the time ran out" if used_its_time else "the search stopped"
    if missing:
        is_clear, words = False, f"No clear winner yet: {ending} before {missing}."
        words += " Run the search again, and it continues from here." * (not is_closed)
    recommended = ranked[0] if is_clear else _simplest(ranked)
    name = name_of(recommended)
    if is_clear:
        conclusion = f"“{name}” trains best, and is clearly ahead on the test images."
    elif missing:
        conclusion = f"“{name}” is the best choice so far, but {ending} before {missing}."
    else:
        conclusion = f"No policy is clearly ahead, and “{name}” is the simplest that does as well."
    if not is_clear:
        words += f" Recommended: “{name}”, the simplest that did as well on validation."
    seconds = sum(each.seconds for each in trainings)
    return {
        "entries": [described(entry) for entry in ranked],
        "is_clear": is_clear,
        "is_finished": not missing,
        "conclusion": conclusion,
        "verdict": words,
        "notes": _notes(ranked),
        "recommended": recommended.candidate.key,
        "is_accuracy": ranked[0].has_images,
        "trainings": len(trainings),
        "seed_deviation": noise and noise.deviation,
        "augmenting_share": sum(each.augmenting_seconds for each in trainings) / (seconds or 1),
    }


def recommended_in(found: dict[str, Any]) -> dict[str, Any]:
    return next(entry for entry in found["entries"] if entry["key"] == found["recommended"])


def _simplest(ranked: Sequence[Entry]) -> Entry:
    """Return the simplest baseline that is not clearly behind the best baseline on validation."""
    usual = [entry for entry in ranked if entry.candidate.kind != "searched"] or list(ranked)
    if len(tested := [entry for entry in usual if entry.is_tested]) > 1:
        noise = Noise.of(tested, "validation")
        close = [entry for entry in tested if noise.interval(tested[0], entry).low <= 0]
    else:
        close = [entry for entry in usual if entry.validation >= max(e.validation for e in usual)]
    return min(close, key=lambda entry: entry.complexity)


def _notes(ranked: Sequence[Entry]) -> list[str]:
    notes = []
    if all(entry.validation <= entry.first.by_guessing for entry in ranked):
        notes.append(f"{NOTHING_LEARNT} {MORE_TRAINING}")
    finals = [each for entry in ranked for each in entry.finals]
    if any(each.scores and each.scores[1] is None for each in finals):
        notes.append(
            "The objective gives one score, so the finals use new seeds but the same images that "
            "chose the finalists. Return a dict with 'validation' and 'test' to keep the two apart."
        )
    if all(entry.candidate.kind != "searched" for entry in ranked):
        minutes = _WORTHWHILE * min(entry.first.seconds for entry in ranked) / 60
        notes.append(
            f"Only baselines so far. A whole search needs {np.ceil(minutes):.0f} min or more."
        )
    return notes


def _verdict(tested: list[tuple[str, Entry]], noise: Noise) -> tuple[bool, str]:
    (name, chosen), *others = tested
    # A tie between two proposals does not matter, so a proposal has only to beat the baselines.
    to_beat = [
        (n, e) for n, e in others if {e.candidate.kind, chosen.candidate.kind} != {"searched"}
    ]
    leads = {other: noise.interval(chosen, entry) for other, entry in to_beat or others}
    close = " or ".join(f"“{other}”" for other, lead in leads.items() if lead.low <= 0)
    opening = (
        f"No clear winner. “{name}” was best on validation, but on the test split it is not "
        f"clearly ahead of {close}."
        if close
        else f"“{name}” wins: it was best on validation, and is clearly ahead on the test split."
    )
    unit = "In points of accuracy" if chosen.has_images else "In the objective's score"

    def signed(number: float) -> str:
        return (f"{100 * number:+.1f}" if chosen.has_images else f"{number:+.3g}").replace("-", "−")

    figures = [
        f"{signed(lead.mean)} over “{other}” ({signed(lead.low)} to {signed(lead.high)})"
        for other, lead in leads.items()
        if other in (NONE, FLIP_CROP)
    ]
    points = f" {unit}: {'; '.join(figures)}." * bool(figures)
    return not close, opening + points


def to_text(found: dict[str, Any], most: int = 12) -> str:
    lines = [
        found["conclusion"],
        "",
        f"Judge: {found['judge']}",
        f"{'Policy':<19}{'Validation':>10}  {'Test, 95% interval':<26}Steps",
    ]
    shown = [e for n, e in enumerate(found["entries"]) if n < most or e["kind"] != "searched"]
    written = ("{:.1%}" if found["is_accuracy"] else "{:.4g}").format
    for entry in shown:
        test = "pruned" * entry["is_pruned"]
        if own := entry["test"]:
            test = f"{written(own['mean'])} ({written(own['low'])} to {written(own['high'])})"
        lines.append(
            f"{entry['name']:<19}{written(entry['validation']):>10}  {test:<26}{entry['words']}"
        )
    return "\n".join(
        [*map(str.rstrip, lines), "", *found["notes"], found["verdict"], found["caveat"]]
    )

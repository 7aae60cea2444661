"""Rank a search's policies by validation accuracy, and judge the finalists on the test split."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from augviz.confidence import UPPER_TAIL, Z
from augviz.tuning.space import FLIP_CROP, NONE
from augviz.tuning.splits import MORE_TRAINING, NOTHING_LEARNT
from augviz.tuning.study import Candidate, Training

CAVEAT = (
    "These are short trainings of a small network on small images. Their ranking may not carry "
    "over to a large model, which usually gains from stronger augmentation."
)
_FINALISTS = 2
_WORTHWHILE = 30
"""Trainings: the baselines, a dozen proposals and the finals."""


class Standing(NamedTuple):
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
        """A finalist's first training was picked for being good, so only its later ones count."""
        trainings = self.finals if self.is_tested else [self.first]
        return float(np.mean([each.validation for each in trainings]))

    @property
    def marks(self) -> np.ndarray:
        """[seeds, test images]."""
        return np.array([list(each.tested) for each in self.finals]) == "1"


class Interval(NamedTuple):
    mean: float
    low: float
    high: float


def entries(trainings: Sequence[Training]) -> list[Standing]:
    """The best first: those tested, then those trained to the end, then those pruned."""
    finals: dict[str, list[Training]] = defaultdict(list)
    for each in trainings:
        if each.seed:
            finals[each.candidate.key].append(each)
    found = [Standing(each, finals[each.candidate.key]) for each in trainings if not each.seed]
    return sorted(found, key=lambda e: (not e.is_tested, e.first.is_pruned, -e.validation))


def finalists(trainings: Sequence[Training], baselines: Sequence[Candidate]) -> list[Candidate]:
    """In the order in which a short budget is best spent on them."""
    whole = [each for each in trainings if not (each.seed or each.is_pruned)]
    searched = [each for each in whole if each.candidate.kind == "searched"]
    best, *_ = ranked = [t.candidate for t in sorted(whole, key=lambda t: -t.validation)]
    top = [each for each in ranked if any(t.candidate is each for t in searched)][:_FINALISTS]
    essential = [each for each in baselines if each.name in (NONE, FLIP_CROP)]
    return list({each.key: each for each in (best, *essential, *top, *baselines)}.values())


class Noise(NamedTuple):
    """Between seeds, pooled over the finalists, since each has too few to tell by itself."""

    deviation: float
    degrees: int

    @classmethod
    def of(cls, tested: Sequence[Standing]) -> "Noise":
        scores = [entry.marks.mean(axis=1) for entry in tested]
        degrees = sum(len(each) - 1 for each in scores)
        return cls(float(np.sqrt(sum(len(s) * s.var() for s in scores) / degrees)), degrees)

    def interval(self, entry: Standing, less: Standing | None = None) -> Interval:
        """95%, for other seeds and other test images. A difference is paired by image."""
        by_image = entry.marks.mean(axis=0) - (less.marks.mean(axis=0) if less else 0)
        seeds = self.deviation * np.sqrt(sum(1 / len(e.finals) for e in (entry, less) if e))
        images = by_image.std(ddof=1) / np.sqrt(len(by_image))
        reach = float(np.hypot(special.stdtrit(self.degrees, UPPER_TAIL) * seeds, Z * images))
        mean = float(by_image.mean())
        return Interval(mean, max(mean - reach, -1 if less else 0), min(mean + reach, 1))


def standings(trainings: Sequence[Training], own_key: str) -> dict[str, Any]:
    ranked = entries(trainings)
    tested = [entry for entry in ranked if entry.is_tested]
    noise = Noise.of(tested) if tested else None

    def name_of(entry: Standing) -> str:
        is_earlier = entry.candidate.kind == "own" and entry.candidate.key != own_key
        return "An earlier policy" if is_earlier else entry.candidate.name

    def described(entry: Standing) -> dict[str, Any]:
        test = noise.interval(entry)._asdict() if noise and entry.is_tested else None
        return entry.candidate.model_dump(exclude={"trained"}) | {
            "name": name_of(entry),
            "is_own": entry.candidate.key == own_key,
            "validation": entry.validation,
            "test": test and test | {"seeds": entry.marks.mean(axis=1).tolist()},
            "is_pruned": entry.first.is_pruned,
            "affinity": entry.first.affinity,
            "diversity": None if entry.first.is_pruned else entry.first.curve[-1][1],
            "curve": entry.first.curve,
        }

    is_clear, words = _verdict([(name_of(entry), entry) for entry in tested], noise)
    seconds = sum(each.seconds for each in trainings)
    return {
        "entries": [described(entry) for entry in ranked],
        "is_clear": is_clear,
        "verdict": words,
        "notes": _notes(ranked),
        "caveat": CAVEAT,
        "trainings": len(trainings),
        "seed_deviation": noise and noise.deviation,
        "augmenting_share": sum(each.augmenting_seconds for each in trainings) / (seconds or 1),
    }


def _notes(ranked: Sequence[Standing]) -> list[str]:
    notes = []
    if all(entry.validation <= entry.first.by_guessing for entry in ranked):
        notes.append(f"{NOTHING_LEARNT} {MORE_TRAINING}")
    if all(entry.candidate.kind != "searched" for entry in ranked):
        minutes = _WORTHWHILE * min(entry.first.seconds for entry in ranked) / 60
        notes.append(
            f"Only baselines so far. A whole search needs {np.ceil(minutes):.0f} min or more."
        )
    return notes


def _verdict(tested: list[tuple[str, Standing]], noise: Noise | None) -> tuple[bool, str]:
    if not (noise and tested[1:]):
        return False, (
            "No clear winner yet: the time ran out before the finals. "
            "Run the search again, and it continues from here."
        )
    (name, chosen), *others = tested
    # Two proposals that tie are both good news, so a proposal has only the baselines to beat.
    rivals = [
        (n, e) for n, e in others if {e.candidate.kind, chosen.candidate.kind} != {"searched"}
    ]
    leads = {other: noise.interval(chosen, entry) for other, entry in rivals or others}
    close = " or ".join(f"“{other}”" for other, lead in leads.items() if lead.low <= 0)
    opening = (
        f"No clear winner. “{name}” was best on validation, but on the test split it is not "
        f"clearly ahead of {close}."
        if close
        else f"“{name}” wins: it was best on validation, and is clearly ahead on the test split."
    )
    figures = [
        f"{100 * lead.mean:+.1f} over “{other}” ({100 * lead.low:+.1f} to {100 * lead.high:+.1f})"
        for other, lead in leads.items()
        if other in (NONE, FLIP_CROP)
    ]
    points = f" In points of accuracy: {'; '.join(figures)}.".replace("-", "−") * bool(figures)
    return not close, opening + points


def to_text(found: dict[str, Any], most: int = 12) -> str:
    lines = [f"{'Policy':<19}{'Validation':>10}  {'Test, 95% interval':<26}Steps"]
    shown = [e for n, e in enumerate(found["entries"]) if n < most or e["kind"] == "baseline"]
    for entry in shown:
        test = "{mean:.1%} ({low:.1%} to {high:.1%})".format(**t) if (t := entry["test"]) else ""
        test = "pruned" if entry["is_pruned"] else test
        lines.append(f"{entry['name']:<19}{entry['validation']:>10.1%}  {test:<26}{entry['words']}")
    return "\n".join(
        [*map(str.rstrip, lines), "", *found["notes"], found["verdict"], found["caveat"]]
    )

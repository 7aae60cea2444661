"""Find the fewest causes that make the training photos measure like the target's.

One change moves several measurements: a blur also lowers the noise, for example. So each guess is
tried on real training photos, and the result is compared with the target. This is known as the
method of simulated moments.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import scipy

from augviz.engine.apply import apply
from augviz.ops.registry import Values
from augviz.policy import Policy
from augviz.tuning.match.causes import CAUSES, Amounts, are_rivals, steps_for
from augviz.tuning.match.measurements import NAMES, measure, windows
from augviz.tuning.match.photos import Photos

_COST_OF_A_CAUSE = 12
"""How far a cause must lower the chi-square. Chance alone does that about once in 1,000 tries."""
_SIMULATED_PIXELS = 48 * 192**2
_NUDGE, _FURTHER = 0.04, np.array([-1.4, -0.8, -0.35, 0, 0.35, 0.8, 1.4])
_IMPERFECTION, _IMPERFECTION_OF_A_SHIFT = 0.1, 0.08
"""No op imitates a camera exactly. These shares of the spread and of the shift are let pass."""
_UNSEEN = 0.015
"""Nobody would see so small a difference in a measurement, however alike the photos are."""
_SIGNIFICANCE = 0.001
_VISIBLE_QUALITY = 88


class Compression(NamedTuple):
    quality: float
    """Of the target photos that are more compressed, as JPEG counts it."""
    typical: float
    """What that is worth at the measured size."""
    lowest: float
    """The same for the most compressed photos."""


class Fit(NamedTuple):
    amounts: Amounts
    """For a typical target photo."""
    extremes: dict[str, tuple[float, float]]
    """The lowest and the highest amount, for a cause that varies among the target's photos."""
    compression: Compression | None
    weights: dict[str, np.ndarray]
    """Texture passes for noise, and noise for sharpness. If one of the two is shifted, these
    weights of all the measurements give a truer reading of it than its own measurement does."""

    def imitation(self) -> list[Values]:
        """The steps that make a training photo look like a typical one of the target."""
        steps = steps_for(self.amounts)
        if self.compression:
            steps.append({"op": "jpeg_compression", "quality": round(self.compression.typical)})
        return steps


def fit(training: Photos, target: Photos) -> Fit:
    found = Fit({}, {}, _compression(training, target), {})
    problem = _Problem(training, target, found)
    amounts: Amounts = {}
    for _ in range(2 * len(CAUSES)):
        best = min(problem.neighbours(amounts), key=problem.cost, default=amounts)
        if problem.cost(best) >= problem.cost(amounts) - 0.5:
            break
        amounts = best
    extremes = {name: problem.extremes(amounts, name) for name in problem.varying(amounts)}
    every = dict.fromkeys(extremes, 0.0) | dict(amounts)
    return Fit(every, extremes, found.compression, problem.weights(amounts))


def changed_by(steps: list[Values], images: np.ndarray) -> np.ndarray:
    policy = Policy.preset("none", steps=steps)
    return apply(policy, images, seed=0, backend="numba") if steps else images


def _compression(training: Photos, target: Photos) -> Compression | None:
    """Less compression is never claimed, since any edit of a photo hides what it has had."""
    usual, seen = training.qualities[:, 1], target.qualities[:, 1]
    limit = min(_VISIBLE_QUALITY, np.quantile(usual, 0.25) - 8)
    if (is_worse := seen <= limit).mean() < 0.2:
        return None
    counts = [[np.sum(each <= limit), np.sum(each > limit)] for each in (seen, usual)]
    if scipy.stats.fisher_exact(counts, "greater").pvalue > 10 * _SIGNIFICANCE:
        return None
    quality, typical = np.median(target.qualities[is_worse], axis=0)
    return Compression(float(quality), float(typical), float(np.quantile(seen[is_worse], 0.1)))


class _Simulation:
    """What one side's photos would measure after some steps."""

    def __init__(self, photos: Photos) -> None:
        count = min(_SIMULATED_PIXELS // windows(photos.images[:1])[..., 0].size, 256)
        rows = _representative(photos.measurements, len(photos.images), count)
        self._windows, self._known = windows(photos.images[rows]), {"[]": photos.measurements[rows]}
        self._correction = _typical(photos.measurements) - _typical(photos.measurements[rows])

    def measurements(self, steps: list[Values]) -> np.ndarray:
        if (key := repr(steps)) not in self._known:
            self._known[key] = measure(changed_by(steps, self._windows))
        return self._known[key] + self._correction


class _Problem:
    def __init__(self, training: Photos, target: Photos, start: Fit) -> None:
        self._training, self._target = _Simulation(training), _Simulation(target)
        self._start, self._seen = start, target.measurements
        self._whitening = _whitening(training, target)

    def cost(self, amounts: Amounts) -> float:
        if any(abs(amount) < CAUSES[name].least for name, amount in amounts.items()):
            return np.inf
        return float(np.sum(self._misfit(amounts) ** 2)) + sum(map(_cost_of, amounts))

    def neighbours(self, amounts: Amounts) -> list[Amounts]:
        """Each with one cause more, one fewer or one exchanged, and with all fitted again.

        A fit takes many simulations, so only the two that a linear estimate favours get one.
        """
        slopes = dict(zip(amounts, self._slopes(amounts).T, strict=True))
        estimates = []
        for name, cause in CAUSES.items():
            kept = {other: each for other, each in amounts.items() if not are_rivals(name, other)}
            if name in amounts:
                estimates.append(self._estimate(kept, slopes))
                continue
            replaced = [
                amounts[n] for n in amounts if n not in kept and amounts[n] > cause.bounds[0]
            ]
            for guess in replaced or cause.guesses:
                slope = (self._misfit(kept | {name: guess}) - self._misfit(kept)) / guess
                cost, found = self._estimate(kept, slopes | {name: slope}, name)
                estimates += [(cost, found)] * (found[name] > 0 or cause.bounds[0] < 0)
        estimates.sort(key=lambda each: each[0])
        hopeful = [found for cost, found in estimates if cost < self.cost(amounts) + 5]
        return [self._fitted(found) for found in hopeful[:2]]

    def _estimate(
        self, start: Amounts, slopes: dict[str, np.ndarray], *added: str
    ) -> tuple[float, Amounts]:
        """The lowest cost and its amounts, if the misfit followed these slopes."""
        names, misfit = [*start, *added], self._misfit(start)
        matrix = np.reshape([slopes[name] for name in names], (len(names), len(misfit))).T
        moves = np.linalg.lstsq(matrix, -misfit)[0]
        amounts = {n: start.get(n, 0) + move for n, move in zip(names, moves.tolist(), strict=True)}
        return np.sum((misfit + matrix @ moves) ** 2) + sum(map(_cost_of, names)), amounts

    def varying(self, amounts: Amounts) -> Iterator[str]:
        """The causes whose amount differs from one target photo to the next."""
        usual = "gain", "contrast", "saturation", "warmth", "tint"
        for name in [*amounts, *(n for n in usual if not any(are_rivals(n, o) for o in amounts))]:
            seen, expected = (
                self._column(name, self._seen),
                self._column(name, self._simulated(amounts)),
            )
            # To widen a known shift takes less evidence than to claim a new one.
            ratio, significance = (1.2, 0.01) if name in amounts else (1.5, _SIGNIFICANCE / 10)
            is_wider = _deviation(seen) > ratio * _deviation(expected) + 0.02
            if is_wider and not CAUSES[name].acts_on_target:
                yield from [name] * bool(scipy.stats.levene(seen, expected).pvalue < significance)

    def extremes(self, amounts: Amounts, name: str) -> tuple[float, float]:
        """The amounts at which the training photos reach the two ends of the target's spread."""
        amount, seen = amounts.get(name, 0), self._column(name, self._seen)
        tried = np.unique(np.clip(amount + _FURTHER, *CAUSES[name].bounds))
        simulated = [self._column(name, self._simulated({**amounts, name: a})) for a in tried]
        ends = []
        # Only some of the target's photos have such an amount, so its share is the smaller one.
        for of_target, of_simulated in ((0.05, 0.12), (0.95, 0.88)):
            reached = np.quantile(simulated, of_simulated, axis=1)
            order = np.argsort(reached)
            ends.append(np.interp(np.quantile(seen, of_target), reached[order], tried[order]))
        return float(min(ends)), float(max(ends))

    def weights(self, amounts: Amounts) -> dict[str, np.ndarray]:
        """By generalised least squares, on the change that each cause adds to the earlier ones."""
        names = [n for n in CAUSES if n in amounts and not CAUSES[n].acts_on_target]
        stages = [
            self._simulated({n: amounts[n] for n in names[:count]})
            for count in range(len(names) + 1)
        ]
        changes = np.diff([_typical(stage) for stage in stages], axis=0).T
        rows = np.linalg.pinv(self._whitening @ changes) @ self._whitening
        return {
            CAUSES[name].measurement: -row if name == "blur" else row
            for name, row in zip(names, rows, strict=True)
            if CAUSES[name].measurement in ("sharpness", "noise")
        }

    @staticmethod
    def _column(name: str, measurements: np.ndarray) -> np.ndarray:
        return measurements[:, NAMES.index(CAUSES[name].measurement)]

    def _fitted(self, guess: Amounts) -> Amounts:
        """Causes that end up too weak to report are left out."""
        if not guess:
            return guess

        def named(values: np.ndarray) -> Amounts:
            return dict(zip(guess, values.round(3).tolist(), strict=True))

        low, high = np.transpose([CAUSES[name].bounds for name in guess])
        # A blur or noise that is nearly 0 has no slope to start from.
        start = np.clip(list(guess.values()), np.where(low == 0, 0.1, low), high - 0.1)
        solved = scipy.optimize.least_squares(
            lambda values: self._misfit(named(values)),
            start,
            lambda values: self._slopes(named(values)),
            (low, high),
            "dogbox",
            ftol=0.05,
            xtol=0.02,
            max_nfev=6,
        )
        amounts = named(solved.x)
        kept = {name: each for name, each in amounts.items() if abs(each) >= CAUSES[name].least}
        return amounts if kept == amounts else self._fitted(kept)

    def _simulated(self, amounts: Amounts) -> np.ndarray:
        return self._training.measurements(self._start._replace(amounts=amounts).imitation())

    def _misfit(self, amounts: Amounts) -> np.ndarray:
        """How far the two sides are apart, in independent standard errors."""
        target = self._target.measurements(steps_for(amounts, on_target=True))
        return self._whitening @ (_typical(self._simulated(amounts)) - _typical(target))

    def _slopes(self, amounts: Amounts) -> np.ndarray:
        """[measurements, causes]."""
        misfit = self._misfit(amounts)
        nudges = {
            n: _NUDGE if a < CAUSES[n].bounds[1] - _NUDGE else -_NUDGE for n, a in amounts.items()
        }
        slopes = [
            (self._misfit({**amounts, name: amounts[name] + by}) - misfit) / by
            for name, by in nudges.items()
        ]
        return np.reshape(slopes, (len(amounts), len(misfit))).T


def _cost_of(name: str) -> float:
    return _COST_OF_A_CAUSE + CAUSES[name].rarity


def _typical(measurements: np.ndarray) -> np.ndarray:
    """A trimmed mean, so that one black frame or screenshot is no shift."""
    return scipy.stats.trim_mean(measurements, max(0.1, 1.01 / len(measurements)), axis=0)


def _winsorized(measurements: np.ndarray) -> np.ndarray:
    return np.clip(measurements, *np.quantile(measurements, (0.1, 0.9), axis=0))


def _deviation(measurements: np.ndarray) -> np.ndarray:
    """The one from which the standard error of `_typical` follows."""
    return _winsorized(measurements).std(axis=0, ddof=1) / 0.8


def _whitening(*sides: Photos) -> np.ndarray:
    """The matrix that turns differences of the typical measurements into standard errors."""
    (training, target), (known, count) = (
        [s.measurements for s in sides],
        [s.distinct for s in sides],
    )
    usual = _deviation(training) + 0.01
    # A few photos say little about their own spread, so the training photos' counts as ten more.
    seen = np.sqrt((count * _deviation(target) ** 2 + 10 * usual**2) / (count + 10))
    centred = [_winsorized(each) - _winsorized(each).mean(axis=0) for each in (training, target)]
    scaled = np.concatenate([centred[0] / usual, centred[1] / seen]) / 0.8
    doubt = 0.1 + 0.9 * len(NAMES) / (known + count + len(NAMES))
    correlation = (1 - doubt) * scaled.T @ scaled / len(scaled)
    np.fill_diagonal(correlation, 1)
    sampling = correlation * (np.outer(usual, usual) / known + np.outer(seen, seen) / count)
    shift = _typical(target) - _typical(training)
    slack = (_IMPERFECTION * usual) ** 2 + (_IMPERFECTION_OF_A_SHIFT * shift) ** 2 + _UNSEEN**2
    # With few photos in all, the standard errors are themselves unsure, as in Student's t.
    unsure = 1 + 12 / (known + count) + 2 / min(known, count)
    return np.linalg.inv(np.linalg.cholesky(unsure * sampling + np.diag(slack)))


def _representative(measurements: np.ndarray, among: int, count: int) -> np.ndarray:
    """`count` of the first rows, whose means and spreads stay near those of all the rows."""
    if count >= among:
        return np.arange(among)
    scaled = (measurements - measurements.mean(axis=0)) / (measurements.std(axis=0) + 0.01)
    moments = np.hstack([scaled, np.abs(scaled) - np.abs(scaled).mean(axis=0)])[:among]
    rows, total = list[int](), np.zeros(moments.shape[1])
    for _ in range(count):
        distances = np.sum((total + moments) ** 2, axis=1)
        distances[rows] = np.inf
        rows.append(int(distances.argmin()))
        total += moments[rows[-1]]
    return np.array(rows)

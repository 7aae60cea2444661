"""Distinguish an op that turns one class into another from an op that only confuses the judge.

A new head can learn to undo such a swap if the op leaves any other trace, such as a scene that lies
on its side. The label is still wrong, so this module uses only the predictions of the judge that
was trained on clean images.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from augviz.maths.confidence import Z
from augviz.text import listed

STEADY = 0.7
"""The share of a class's images that must be predicted as one other class to count as a swap."""
_STAYS = 0.85

Answers = Mapping[str, Counter[str]]
"""For each class, the counts of the judge's predictions after augmentation.

Only images that the judge classified correctly when they were clean are counted.
"""


class Move(NamedTuple):
    """One class that the judge takes for another after augmentation."""

    source: str
    target: str
    share: float
    """The share of the source class's images that are predicted as the target class."""


def moves_in(answers: Answers, must_be_sure: bool = True) -> tuple[Move, ...]:
    """Return the classes that the op turns into other classes.

    Either classes trade places, or each goes to a different class while the rest stay correct. A
    judge that has merely collapsed sends several classes to one answer, or leaves no class
    unaffected. With two classes, only a swap in both directions can be told from a collapse.
    """
    moves = _commonest(answers, STEADY, must_be_sure)
    involved = {*moves, *(move.target for move in moves.values())}
    rest = {name: own for name, own in answers.items() if name not in involved and own}
    is_one_to_one = len({move.target for move in moves.values()}) == len(moves)
    staying = {name: own for name, own in answers.items() if name not in moves and own}
    kept = sum(own[name] for name, own in staying.items())
    if (
        rest
        and is_one_to_one
        and kept >= _STAYS * sum(own.total() for own in staying.values())
        and all(2 * own[name] > own.total() for name, own in staying.items())
    ):
        return tuple(moves.values())
    return _in_cycles(moves)


def trades_in(answers: Answers, least: float, must_be_sure: bool) -> tuple[Move, ...]:
    """Return the moves that form a cycle and carry at least the share `least` of their class."""
    return _in_cycles(_commonest(answers, least, must_be_sure))


def in_words(moves: Sequence[Move], most: int = 3) -> str:
    """Describe the moves, as in "turns “a” into “b” and “b” into “a”"."""
    named = [f"“{move.source}” into “{move.target}”" for move in moves[:most]]
    more = [f"{len(moves) - most} more"] if moves[most:] else []
    return f"turns {listed(named + more)}" if moves else ""


def _commonest(answers: Answers, least: float, must_be_sure: bool) -> dict[str, Move]:
    moves = {}
    for name, own in answers.items():
        for target, count in Counter({k: n for k, n in own.items() if k != name}).most_common(1):
            # Significantly more than half.
            is_sure = 2 * count - own.total() > Z * own.total() ** 0.5
            if count >= least * own.total() and (is_sure or not must_be_sure):
                moves[name] = Move(name, target, count / own.total())
    return moves


def _in_cycles(moves: dict[str, Move]) -> tuple[Move, ...]:
    def returns(start: str) -> bool:
        name = start
        for _ in moves:
            if name not in moves or (name := moves[name].target) == start:
                return name == start
        return False

    return tuple(move for name, move in moves.items() if returns(name))

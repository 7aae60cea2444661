"""Tell an op that turns one class into another from one that only confuses the judge.

A new head can undo such a swap if the op leaves any other trace, as a scene that lies on its side
does. The label is wrong all the same, so this goes by the clean judge's answers alone.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from augviz.maths.confidence import Z
from augviz.text import listed

STEADY = 0.7
"""The share of a class that must go to one other class."""
_STAYS = 0.85

Answers = Mapping[str, Counter[str]]
"""For each class, what the judge now makes of the images that it classed rightly when clean."""


class Move(NamedTuple):
    source: str
    target: str
    share: float
    """Of the source's images."""


def moves_in(answers: Answers, must_be_sure: bool = True) -> tuple[Move, ...]:
    """Classes that trade places, or that each go to a class of their own while the rest stay.

    A judge that collapses sends several classes to one answer, or leaves no class that is not
    involved. With two classes, only a swap can therefore be told from a collapse.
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
    """The classes that send at least that share of their images round in a circle."""
    return _in_cycles(_commonest(answers, least, must_be_sure))


def in_words(moves: Sequence[Move], most: int = 3) -> str:
    """Such as "turns “a” into “b” and “b” into “a”"."""
    named = [f"“{move.source}” into “{move.target}”" for move in moves[:most]]
    more = [f"{len(moves) - most} more"] if moves[most:] else []
    return f"turns {listed(named + more)}" if moves else ""


def _commonest(answers: Answers, least: float, must_be_sure: bool) -> dict[str, Move]:
    moves = {}
    for name, own in answers.items():
        for target, count in Counter({k: n for k, n in own.items() if k != name}).most_common(1):
            is_sure = 2 * count - own.total() > Z * own.total() ** 0.5  # that it is more than half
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

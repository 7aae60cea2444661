"""Say in plain words what happened to each image, by reading its draws."""

from collections.abc import Iterator, Sequence

from augviz.engine.plan import PlannedStep
from augviz.engine.records import Draw
from augviz.ops import OPS, Op
from augviz.ops.registry import Values, call


def caption(
    draws: Sequence[tuple[PlannedStep, Draw]],
    row: int,
    own: str,
    partner: str,
    for_audience: bool = False,
) -> str:
    """`own` and `partner` are what a mix calls the two images. Empty if no step acted."""
    names = {"own": own, "partner": partner}
    acted = (each for step, draw in draws for each in _acted(step, draw, row))
    say = _plain_phrase if for_audience else phrase
    return ", ".join(filter(None, (say(op, drawn | names) for op, drawn in acted)))


def _plain_phrase(op: Op, values: Values) -> str:
    words = phrase(op, values)
    return words and (op.told.caption.format(**values) or words)


def _acted(step: PlannedStep, draw: Draw, row: int) -> Iterator[tuple[Op, Values]]:
    if not draw.applied[row]:
        return
    values = _at(draw, row)
    if step.branches:
        choice = int(values["choice"])
        yield from _acted(step.branches[choice], draw.branches[choice], row)
    elif step.entries:
        menu = step.menu
        for slot, choice in enumerate(map(int, values["choice"])):
            if choice >= 0 and (name := menu[choice][1].op):
                yield OPS[name], _at(draw.branches[choice], (row, slot))
    yield step.op, step.settings | values


def _at(draw: Draw, index: int | tuple[int, int]) -> Values:
    return plain({key: array[index] for key, array in draw.values.items()})


def plain(values: Values) -> Values:
    """One image's values as captions take them, with single ones as Python's numbers."""
    return {key: value if value.ndim else value.item() for key, value in values.items()}


def phrase(op: Op, values: Values) -> str:
    return op.caption.format(**values) if isinstance(op.caption, str) else call(op.caption, values)

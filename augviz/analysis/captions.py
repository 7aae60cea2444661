"""Say in plain words what happened to each image, by reading its draws."""

from collections.abc import Iterator, Sequence

from augviz.engine.draws import Draw
from augviz.engine.plan import Node
from augviz.ops import OPS, Op
from augviz.ops.registry import Values, call


def caption(
    draws: Sequence[tuple[Node, Draw]], row: int, own: str, partner: str, for_audience: bool = False
) -> str:
    """`own` and `partner` are what a mix calls the two images."""
    names = {"own": own, "partner": partner}
    said = [each for node, draw in draws for each in _phrases(node, draw, row, names)]
    phrases = [(for_audience and op.told.caption) or words for op, words in said if words]
    return ", ".join(phrases) or "unchanged"


def _phrases(node: Node, draw: Draw, row: int, names: Values) -> Iterator[tuple[Op, str]]:
    if not draw.applied[row]:
        return
    values = _at(draw, row)
    if node.branches:
        choice = int(values["choice"])
        yield from _phrases(node.branches[choice], draw.branches[choice], row, names)
    elif node.menu:
        for slot, choice in enumerate(map(int, values["choice"])):
            if choice >= 0 and (name := node.menu[choice][1].op):
                yield OPS[name], phrase(OPS[name], _at(draw.branches[choice], (row, slot)))
    yield node.op, phrase(node.op, node.settings | values | names)


def _at(draw: Draw, index: int | tuple[int, int]) -> Values:
    return plain({key: array[index] for key, array in draw.values.items()})


def plain(values: Values) -> Values:
    """One image's values as captions take them, with single ones as Python's numbers."""
    return {key: value if value.ndim else value.item() for key, value in values.items()}


def phrase(op: Op, values: Values) -> str:
    return op.caption.format(**values) if isinstance(op.caption, str) else call(op.caption, values)

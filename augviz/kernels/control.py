"""Per-image control flow, which is all that differs between the two schedules.

A single row branches, and so pays only for what it drew. Several rows compute every branch and
select, which keeps a GPU busy and never waits for the host.
"""

from collections.abc import Callable, Sequence
from functools import partial

import tensorflow as tf

from augviz.kernels.pixels import Pixels

Branch = Callable[[], Pixels]


def select(like: Pixels, index: tf.Tensor, branches: Sequence[Branch]) -> Pixels:
    """Give each row the result of the branch that its index names."""
    index = tf.reshape(tf.cast(index, tf.int32), [like.rows, 1, 1])
    if like.rows == 1:
        cases = [partial(_words_of, branch) for branch in branches]
        return like.holding(tf.nest.flatten(tf.switch_case(tf.reshape(index, []), cases)))
    result = branches[0]()
    for number, branch in enumerate(branches[1:], start=1):
        result = branch().where(tf.equal(index, number), result)
    return result.settled()


def when(condition: tf.Tensor, change: Branch, pixels: Pixels) -> Pixels:
    """Change the rows where `condition` holds and leave the others."""
    return select(pixels, condition, [lambda: pixels, change])


def repeat(
    times: tf.Tensor,
    change: Callable[[tf.Tensor, Pixels], Pixels],
    pixels: Pixels,
    most: int | None = None,
) -> Pixels:
    """Run `change(turn, pixels)` as often as any row asks, compiling it once.

    With `most` it runs that often. A GPU then need not tell the host when to stop.
    """
    count = most or tf.cast(tf.reduce_max(times), tf.int32)
    _, words = tf.while_loop(
        lambda turn, _: turn < count,
        lambda turn, words: (turn + 1, change(turn, pixels.holding(words)).words),
        (0, pixels.words),
    )
    return pixels.holding(words)


def _words_of(branch: Branch) -> tuple[tf.Tensor, ...]:
    return branch().words

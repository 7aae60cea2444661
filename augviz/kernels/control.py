"""Per-image control flow, which is all that differs between the two schedules.

A single row branches, and so pays only for what it drew. Several rows compute every branch and
select, which keeps a GPU busy and never waits for the host.
"""

from collections.abc import Callable, Sequence
from functools import partial

from augviz.kernels.arrays import Tensor
from augviz.kernels.pixels import Pixels, coordinates
from augviz.kernels.xla import barrier, with_slice
from augviz.lazy import tf
from augviz.sizes import Size

Branch = Callable[[], Pixels]
_BAND_PIXELS = 2**16


def select(like: Pixels, index: Tensor, branches: Sequence[Branch]) -> Pixels:
    """Give each row the result of the branch that its index names."""
    index = tf.reshape(tf.cast(index, tf.int32), [like.rows, 1, 1])
    if like.rows == 1:
        cases = [partial(_words_of, branch) for branch in branches]
        return like.holding(tf.nest.flatten(tf.switch_case(tf.reshape(index, []), cases)))
    result = branches[0]()
    for number, branch in enumerate(branches[1:], start=1):
        result = branch().where(tf.equal(index, number), result)
    return result.settled()


def when(condition: Tensor, change: Branch, pixels: Pixels) -> Pixels:
    """Change the rows where `condition` holds and leave the others."""
    return select(pixels, condition, [lambda: pixels, change])


def repeat(
    times: Tensor,
    change: Callable[[Tensor, Pixels], Pixels],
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


def in_bands(like: Pixels, size: Size, paint: Callable[[Tensor, Tensor], Pixels]) -> Pixels:
    """`paint(x, y)` over a canvas. One large row goes a band at a time, to stay in the cache."""
    if like.rows > 1 or size.area <= 4 * _BAND_PIXELS:
        return paint(*coordinates(size))
    lines = _BAND_PIXELS // size.width
    x, y = coordinates(Size(lines, size.width))

    def add_band(top: Tensor, words: list[Tensor]) -> object:
        top = tf.minimum(top, size.height - lines)
        pairs = zip(words, paint(x, barrier(y + tf.cast(top, tf.float32))).words, strict=True)
        return top + lines, [with_slice(word, top, band, axis=1) for word, band in pairs]

    blank = [tf.zeros([1, *size], word.dtype) for word in like.words]
    return like.holding(tf.while_loop(lambda top, _: top < size.height, add_band, (0, blank))[1])


def _words_of(branch: Branch) -> tuple[Tensor, ...]:
    return branch().words

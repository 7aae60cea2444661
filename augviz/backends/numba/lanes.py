"""SIMD vectors for Numba's kernels, with the operators of NumPy arrays.

A *lane* is one element of a SIMD vector, and `Lanes` is the whole vector. A function on `Lanes`
runs only once, while its kernel is being compiled, and each operator in it emits one LLVM vector
instruction. The formulas that NumPy and TensorFlow run thus also become SIMD code that stays in
float32. Numba's own loops would widen them to float64.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numba.np.numpy_support import as_dtype

_INDEX = ir.IntType(32)
_BOOL = np.dtype(bool)


def _type(dtype: np.dtype, count: int) -> Any:
    """Return the LLVM type of a vector of `count` elements, or of a scalar if `count` is 0."""
    floats = {4: ir.FloatType(), 8: ir.DoubleType()}
    bits = 1 if dtype == _BOOL else 8 * dtype.itemsize
    one = floats[dtype.itemsize] if dtype.kind == "f" else ir.IntType(bits)
    return ir.VectorType(one, count) if count else one


def _arithmetic(for_floats: str, for_whole: str, swapped: bool = False) -> Callable[..., "Lanes"]:
    def operator(self: "Lanes", other: Any) -> "Lanes":
        one, two = alike(other, self) if swapped else alike(self, other)
        # "contract" lets LLVM fuse a multiplication and an addition.
        name, flags = (for_floats, ["contract"]) if one.dtype.kind == "f" else (for_whole, [])
        return one.holding(getattr(self.builder, name)(one.value, two.value, flags=flags))

    return operator


def _comparison(sign: str) -> Callable[..., "Lanes"]:
    def operator(self: "Lanes", other: Any) -> "Lanes":
        one, two = alike(self, other)
        kinds = {"f": "fcmp_ordered", "i": "icmp_signed", "u": "icmp_unsigned"}
        compare = getattr(self.builder, kinds[one.dtype.kind])
        return one.holding(compare(sign, one.value, two.value), _BOOL)

    return operator


class Lanes:
    """A vector of `count` numbers in the compiled code, or a scalar if `count` is 0."""

    __array_ufunc__ = None  # so that a NumPy number on the left leaves the work to this class
    functions: Any
    """The module in which `xp` finds its functions for this class."""
    exact_bytes: "Lanes | None" = None
    """The uint8 vector that this one was converted from, if no formula has changed it since."""

    def __init__(self, builder: Any, value: Any, dtype: Any) -> None:
        self.builder, self.value, self.dtype = builder, value, np.dtype(dtype)
        self.count: int = getattr(value.type, "count", 0)

    __add__ = __radd__ = _arithmetic("fadd", "add")
    __mul__ = __rmul__ = _arithmetic("fmul", "mul")
    __sub__, __rsub__ = _arithmetic("fsub", "sub"), _arithmetic("fsub", "sub", swapped=True)
    __truediv__, __rtruediv__ = _arithmetic("fdiv", ""), _arithmetic("fdiv", "", swapped=True)
    __and__, __or__, __xor__ = (_arithmetic("", name) for name in ("and_", "or_", "xor"))
    __lshift__ = _arithmetic("", "shl")
    __lt__, __le__, __gt__, __ge__ = map(_comparison, ("<", "<=", ">", ">="))
    __eq__, __ne__ = map(_comparison, ("==", "!="))  # type: ignore[assignment]

    def __rshift__(self, places: Any) -> "Lanes":
        return _arithmetic("", "ashr" if self.dtype.kind == "i" else "lshr")(self, places)

    def __invert__(self) -> "Lanes":
        return self ^ self.constant(True if self.dtype == _BOOL else -1)

    def __neg__(self) -> "Lanes":
        return 0 - self

    def __abs__(self) -> "Lanes":
        return self.call("fabs")

    def __bool__(self) -> bool:
        raise TypeError("a formula cannot branch on a level: use xp.where")

    def holding(self, value: Any, dtype: Any = None) -> "Lanes":
        """Wrap another LLVM value of the same function."""
        return Lanes(self.builder, value, dtype or self.dtype)

    def constant(self, numbers: Any, dtype: Any = None) -> "Lanes":
        """Make a scalar from a number, or a vector from a list with a number for each lane."""
        dtype = np.dtype(dtype or self.dtype)
        plain = np.asarray(numbers).astype(dtype)
        return self.holding(
            ir.Constant(_type(dtype, plain.size * plain.ndim), plain.tolist()), dtype
        )

    def call(self, name: str) -> "Lanes":
        """Call one of LLVM's float intrinsics, such as "sqrt"."""
        kind, suffix = self.value.type, f"v{self.count}" * bool(self.count)
        name = f"llvm.{name}.{suffix}f{8 * self.dtype.itemsize}"
        signature = ir.FunctionType(kind, [kind])
        function = cgutils.get_or_insert_function(self.builder.module, signature, name)
        return self.holding(self.builder.call(function, [self.value]))

    def astype(self, dtype: Any) -> "Lanes":
        dtype, own = np.dtype(dtype), self.dtype
        if own.kind == dtype.kind == "f":
            name = "fpext" if dtype.itemsize > own.itemsize else "fptrunc"
        elif own.kind == "f":
            name = "fptosi" if dtype.kind == "i" else "fptoui"
        elif dtype.kind == "f":
            name = "sitofp" if own.kind == "i" else "uitofp"
        elif dtype.itemsize < own.itemsize:
            name = "trunc"
        else:
            name = "sext" if own.kind == "i" else "zext"
        convert = getattr(self.builder, name)
        return self.holding(convert(self.value, _type(dtype, self.count)), dtype)

    def view(self, dtype: Any) -> "Lanes":
        """Reinterpret the same bits as another type."""
        dtype = np.dtype(dtype)
        count = max(self.count, 1) * self.dtype.itemsize // dtype.itemsize
        kind = _type(dtype, count if count > 1 or self.count == 1 else 0)
        return self.holding(self.builder.bitcast(self.value, kind), dtype)

    def spread(self, count: int) -> "Lanes":
        """Broadcast a scalar to `count` lanes. A vector is returned as it is."""
        if self.count or not count:
            return self
        blank = ir.Constant(_type(self.dtype, 1), None)
        one = self.holding(self.builder.insert_element(blank, self.value, _INDEX(0)))
        return one.take([0] * count)

    def take(self, places: Any, other: "Lanes | None" = None) -> "Lanes":
        """Shuffle lanes by index. Indices past the end read from `other`, or give zero."""
        places = np.ravel(places).tolist()
        second = ir.Constant(self.value.type, None) if other is None else other.value
        order = ir.Constant(ir.VectorType(_INDEX, len(places)), places)
        return self.holding(self.builder.shuffle_vector(self.value, second, order))

    def lane(self, place: int) -> "Lanes":
        return self.holding(self.builder.extract_element(self.value, _INDEX(place)))


def alike(*values: Any) -> list[Lanes]:
    """Convert values to one type and one lane count. Python numbers take the vectors' type."""
    given = [value for value in values if isinstance(value, Lanes)]
    assert len({each.dtype for each in given}) == 1, "lanes of two types need a conversion"
    count = max(each.count for each in given)
    return [(v if isinstance(v, Lanes) else given[0].constant(v)).spread(count) for v in values]


def joined(parts: Sequence[Lanes]) -> Lanes:
    """Concatenate scalars, or vectors of equal length, into one vector."""
    if len(parts) == 1:
        return parts[0]
    if not parts[0].count:
        whole = parts[0].constant([0] * len(parts))
        for place, part in enumerate(parts):
            value = whole.builder.insert_element(whole.value, part.value, _INDEX(place))
            whole = whole.holding(value)
        return whole
    half = (len(parts) + 1) // 2
    first, second = joined(parts[:half]), joined(parts[half:])
    total = first.count + second.count
    return first.take(range(total), second.take(np.arange(first.count).clip(max=second.count)))


def pair_sums(one: Lanes, other: Lanes) -> Lanes:
    """Multiply int16 lanes and add neighbouring products as int32. This is one x86 instruction."""
    products = one.astype(np.int32) * other.astype(np.int32)
    return products.take(range(0, one.count, 2)) + products.take(range(1, one.count, 2))


def compiled_range(stop: Lanes, step: int = 1) -> Iterator[Lanes]:
    """Emit a loop in the compiled code. The Python `for` runs once, to emit the loop's body."""
    start, stop, by = alike(0, stop.astype(np.int64), step)
    with cgutils.for_range_slice(stop.builder, start.value, stop.value, by.value) as (at, _):
        yield stop.holding(at)


def compiled_if(condition: Lanes) -> Any:
    """Return a context manager whose block runs in the compiled code only if `condition` holds."""
    return condition.builder.if_then(condition.value)


class Variable:
    """A mutable vector, for a value that changes from one pass of a compiled loop to the next."""

    def __init__(self, start: Lanes) -> None:
        self._like, self._place = start, cgutils.alloca_once(start.builder, start.value.type)
        self.set(start)

    def get(self) -> Lanes:
        return self._like.holding(self._like.builder.load(self._place))

    def set(self, lanes: Lanes) -> None:
        self._like.builder.store(lanes.value, self._place)

    def add(self, lanes: Lanes) -> None:
        self.set(self.get() + lanes)


class Buffer:
    """A contiguous array in the compiled code, which is read and written by flat index."""

    def __init__(
        self, like: Lanes, data: Any, dtype: Any, check: Callable[..., None] | None
    ) -> None:
        self._like, self._data, self.dtype, self._check = like, data, np.dtype(dtype), check

    @classmethod
    def at(cls, address: Lanes, dtype: Any) -> "Buffer":
        kind = _type(np.dtype(dtype), 0).as_pointer()
        return cls(address, address.builder.inttoptr(address.value, kind), dtype, None)

    def load(self, at: Any, count: int = 0) -> Lanes:
        value = self._like.builder.load(self._pointer(at, count), align=1)
        return self._like.holding(value, self.dtype)

    def store(self, at: Any, lanes: Lanes) -> None:
        assert lanes.dtype == self.dtype
        self._like.builder.store(lanes.value, self._pointer(at, lanes.count), align=1)

    def _pointer(self, at: Any, count: int) -> Any:
        at = at.astype(np.int64) if isinstance(at, Lanes) else self._like.constant(at, np.int64)
        if self._check:
            self._check(at.value)
            self._check((at + max(count - 1, 0)).value)
        pointer = self._like.builder.gep(self._data, [at.value], inbounds=True)
        return self._like.builder.bitcast(pointer, _type(self.dtype, count).as_pointer())


def on_lanes(function: Callable[..., Lanes | None], returns: Any = types.void) -> Any:
    """Let kernels call a function. It gets arrays as `Buffer`s and numbers as `Lanes`."""

    def typed(_: Any, *given: Any) -> Any:
        def write(context: Any, builder: Any, _: Any, packed: Any) -> Any:
            like = Lanes(builder, ir.IntType(64)(0), np.int64)

            def wrapped(kind: Any, value: Any) -> Lanes | Buffer:
                if not isinstance(kind, types.Array):
                    return like.holding(value, as_dtype(types.unliteral(kind)))
                assert kind.layout == "C"
                array = context.make_array(kind)(context, builder, value)

                def check(at: Any) -> None:
                    cgutils.do_boundscheck(context, builder, at, array.nitems)

                dtype = as_dtype(kind.dtype)
                return Buffer(
                    like, array.data, dtype, check if context.enable_boundscheck else None
                )

            result = function(*map(wrapped, given, cgutils.unpack_tuple(builder, packed[0])))
            return context.get_dummy_value() if result is None else result.value

        return returns(types.StarArgTuple.from_types(given)), write

    return intrinsic(typed)

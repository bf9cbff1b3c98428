"""An array library that writes an ONNX node for each operation, for code that takes `xp`.

Each array also holds what NumPy gives for two example tables, of different lengths. That tells its
type, and which of its sizes depend on the rows. It has only the operations that Instil uses.
"""

import operator
from collections.abc import Callable, Iterator, Sequence
from functools import partialmethod, reduce
from typing import Any

import numpy as np
from onnx import helper, numpy_helper

_LAST = np.iinfo(np.int64).max


class Traced:
    __array_ufunc__ = None
    """Makes NumPy's scalars defer to this class's operators."""

    def __init__(self, xp: "Tracer", examples: Sequence[Any], name: str | None = None) -> None:
        """A constant has no name until a node needs it."""
        self.xp, self.examples, self.name = xp, [*map(np.asarray, examples)], name

    @property
    def dtype(self) -> np.dtype:
        return self.examples[0].dtype

    @property
    def shape(self) -> tuple[Any, ...]:
        pairs = enumerate(zip(*(each.shape for each in self.examples), strict=True))
        return tuple(one if one == other else self._size(axis) for axis, (one, other) in pairs)

    def _size(self, axis: int) -> "Traced":
        return self.xp.node("Shape", lambda x: [x.shape[axis]], self, start=axis, end=axis + 1)

    @property
    def T(self) -> "Traced":
        return self.xp.node("Transpose", np.transpose, self)

    def reshape(self, *shape: Any) -> "Traced":
        return self.xp.node("Reshape", np.reshape, self, self.xp.sizes(shape))

    def clip(self, least: Any, most: Any) -> "Traced":
        return self.xp.clip(self, least, most)

    def __len__(self) -> int:
        return operator.index(self.shape[0])

    def __iter__(self) -> Iterator["Traced"]:
        return (self[at] for at in range(len(self)))

    def __getitem__(self, index: Any) -> "Traced":
        xp, found, axis = self.xp, self, 0
        for part in index if isinstance(index, tuple) else (index,):
            if part is None:
                found = xp.expanded(found, axis)
            elif not isinstance(part, slice):
                places = xp.asarray(part, dtype=np.int64)
                found = xp.node(
                    "Gather", lambda x, at, a=axis: x.take(at, a), found, places, axis=axis
                )
                axis += places.examples[0].ndim - 1
            elif part != slice(None):
                ends = [part.start or 0], [_LAST if part.stop is None else part.stop], [axis]
                cut = (*[slice(None)] * axis, part)
                found = xp.node("Slice", lambda x, *_, cut=cut: x[cut], found, *ends)
            axis += 1
        return found

    def __setitem__(self, places: "Traced", cells: Any) -> None:
        def scattered(array: np.ndarray, at: np.ndarray, new: np.ndarray) -> np.ndarray:
            array = array.copy()
            array[at[:, 0]] = new
            return array

        xp, shape = self.xp, (places.shape[0], *self.shape[1:])
        cells = xp.asarray(cells, dtype=self.dtype)
        if cells.examples[0].shape != (shape[0], *self.examples[0].shape[1:]):
            cells = xp.node("Expand", np.broadcast_to, cells, xp.sizes(shape))
        found = xp.node("ScatterND", scattered, self, places[:, None], cells)
        self.examples, self.name = found.examples, found.name

    def _binary(self, op: str, function: Callable, other: Any, swapped: bool = False) -> "Traced":
        operands = self.xp.alike(self, other, are_real=op == "Div")
        return self.xp.node(op, function, *operands[:: -1 if swapped else 1])

    def __neg__(self) -> "Traced":
        return self.xp.node("Neg", operator.neg, self)

    def __invert__(self) -> "Traced":
        return self.xp.node("Not", operator.invert, self)

    __add__ = __radd__ = partialmethod(_binary, "Add", operator.add)
    __mul__ = __rmul__ = partialmethod(_binary, "Mul", operator.mul)
    __sub__ = partialmethod(_binary, "Sub", operator.sub)
    __rsub__ = partialmethod(_binary, "Sub", operator.sub, swapped=True)
    __truediv__ = partialmethod(_binary, "Div", operator.truediv)
    __rtruediv__ = partialmethod(_binary, "Div", operator.truediv, swapped=True)
    __pow__ = partialmethod(_binary, "Pow", operator.pow)
    __matmul__ = partialmethod(_binary, "MatMul", operator.matmul)
    __and__ = partialmethod(_binary, "And", operator.and_)
    __or__ = partialmethod(_binary, "Or", operator.or_)
    __lt__ = partialmethod(_binary, "Less", operator.lt)
    __le__ = partialmethod(_binary, "LessOrEqual", operator.le)
    __gt__ = partialmethod(_binary, "Greater", operator.gt)
    __ge__ = partialmethod(_binary, "GreaterOrEqual", operator.ge)
    __eq__ = partialmethod(_binary, "Equal", operator.eq)


class Tracer:
    nan, inf, finfo = np.nan, np.inf, np.finfo
    float32, float64, int64 = np.float32, np.float64, np.int64
    int8 = np.int32
    """ONNX runtimes lack most operations on int8."""

    def __init__(self, columns: int) -> None:
        self.nodes: list[Any] = []
        self.constants: dict[tuple, Any] = {}
        self.values = Traced(self, [np.zeros((rows, columns)) for rows in (2, 3)], "values")
        """The graph's input."""

    def name_of(self, array: Traced) -> str:
        if array.name is not None:
            return array.name
        value = array.examples[0]
        if (key := (value.dtype, value.shape, value.tobytes())) not in self.constants:
            self.constants[key] = numpy_helper.from_array(value, f"constant{len(self.constants)}")
        return str(self.constants[key].name)

    def node(self, op: str, function: Callable, *operands: Any, **attributes: Any) -> Traced:
        arrays = [*map(self.asarray, operands)]
        with np.errstate(all="ignore"):
            found = Traced(self, [function(*(x.examples[at] for x in arrays)) for at in (0, 1)])
        if all(each.name is None for each in arrays):
            return found
        if op not in ("Expand", "Shape") and not all(
            each.examples[0].size for each in (found, *arrays)
        ):
            # Runtimes disagree on empty arrays. What is made of one is empty, or a sum of nothing.
            sizes = zip(*(each.shape for each in found.examples), strict=True)
            rows = self.values.shape[0]
            shape = [one if one == other else rows * (other - one) for one, other in sizes]
            return self.full(shape, 0, found.dtype)
        found.name = f"{op}{len(self.nodes)}"
        self.nodes.append(
            helper.make_node(op, [*map(self.name_of, arrays)], [found.name], **attributes)
        )
        return found

    def asarray(self, value: Any, dtype: Any = None) -> Traced:
        array = value if isinstance(value, Traced) else Traced(self, [value, value])
        if dtype is None or dtype == array.dtype:
            return array
        to = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        return self.node("Cast", lambda x: x.astype(dtype), array, to=to)

    def alike(self, one: Any, other: Any, are_real: bool = False) -> list[Traced]:
        """Cast both operands to the type that NumPy would compute in."""
        kinds = [each.dtype if isinstance(each, Traced) else each for each in (one, other)]
        dtype = np.result_type(*kinds, *[1.0] * are_real)
        return [self.asarray(each, dtype) for each in (one, other)]

    def sizes(self, shape: Sequence[Any]) -> Traced:
        return self.concatenate([each if isinstance(each, Traced) else [each] for each in shape])

    def expanded(self, array: Any, axis: int) -> Traced:
        return self.node("Unsqueeze", lambda x, _: np.expand_dims(x, axis), array, [axis])

    def full(self, shape: Sequence[Any], value: float, dtype: Any) -> Traced:
        return self.node("Expand", np.broadcast_to, np.array(value, dtype), self.sizes(shape))

    def zeros(self, shape: Sequence[Any], dtype: Any) -> Traced:
        return self.full(shape, 0, dtype)

    def ones(self, shape: Sequence[Any], dtype: Any) -> Traced:
        return self.full(shape, 1, dtype)

    def arange(self, count: Traced) -> Traced:
        return self.node("Range", np.arange, 0, count[0], 1)

    def concatenate(self, arrays: Sequence[Any], axis: int = 0) -> Traced:
        parts = [*map(self.asarray, arrays)]
        dtype = np.result_type(*(each.dtype for each in parts))
        if not all(each.examples[0].size for each in parts) and any(
            each.examples[0].size for each in parts
        ):
            parts = [each for each in parts if each.examples[0].size]
        parts = [self.asarray(each, dtype) for each in parts]
        return self.node("Concat", lambda *x: np.concatenate(x, axis), *parts, axis=axis)

    def stack(self, arrays: Sequence[Any], axis: int = 0) -> Traced:
        return self.concatenate([self.expanded(each, axis) for each in arrays], axis)

    def where(self, condition: Any, one: Any, other: Any) -> Traced:
        return self.node("Where", np.where, condition, *self.alike(one, other))

    def clip(self, array: Traced, least: Any, most: Any) -> Traced:
        """Clip by comparisons, since runtimes differ on whether Clip and Max keep NaN."""
        array = array if least is None else self.where(array < least, least, array)
        return array if most is None else self.where(array > most, most, array)

    def maximum(self, one: Traced, other: Traced) -> Traced:
        return self.where((one < other) | self.isnan(other), other, one)

    def minimum(self, one: Traced, other: Traced) -> Traced:
        return self.where((one > other) | self.isnan(other), other, one)

    def isnan(self, array: Traced) -> Traced:
        return self.node("IsNaN", np.isnan, self.asarray(array, np.float64))

    def _reduced(self, op: str, function: Callable, array: Traced, axis: int = 0) -> Traced:
        array = self.asarray(array, np.int32 if array.dtype == bool else None)
        return self.node(
            op, lambda x, _: function(x, axis).astype(x.dtype), array, [axis], keepdims=0
        )

    sum = partialmethod(_reduced, "ReduceSum", np.sum)

    def any(self, array: Traced, axis: int) -> Traced:
        return self.sum(array, axis) > 0

    def mean(self, array: Traced, axis: int) -> Traced:
        return self.sum(array, axis) / array.shape[axis]

    def prod(self, array: Traced, axis: int) -> Traced:
        assert axis == 0
        return reduce(operator.mul, array)

    def _extreme(self, op: str, function: Callable, array: Traced, axis: int) -> Traced:
        found = self._reduced(op, function, array, axis)
        if array.dtype.kind != "f":
            return found
        return self.where(self.any(self.isnan(array), axis), np.nan, found)

    amax = partialmethod(_extreme, "ReduceMax", np.max)
    amin = partialmethod(_extreme, "ReduceMin", np.min)
    abs = partialmethod(node, "Abs", np.abs)
    exp = partialmethod(node, "Exp", np.exp)
    log = partialmethod(node, "Log", np.log)
    sin = partialmethod(node, "Sin", np.sin)
    sqrt = partialmethod(node, "Sqrt", np.sqrt)
    floor = partialmethod(node, "Floor", np.floor)

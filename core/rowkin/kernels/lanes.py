"""Short vectors for kernels: arithmetic on `Lanes` works on 8 or 64 numbers at once, in the processor's registers.

LLVM maps them to whatever SIMD the machine has. Loads and stores are unchecked, so pad arrays with `padded`.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

NARROW = 8
WIDE = 64


def padded(count: int, width: int) -> int:
    return -(-count // width) * width


class Lanes(types.Type):
    def __init__(self, dtype: Any, width: int) -> None:
        self.dtype, self.width = dtype, width
        super().__init__(name=f"Lanes({dtype}, {width})")


@register_model(Lanes)
class _Vector(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(manager, lanes, ir.VectorType(manager.lookup(lanes.dtype).get_value_type(), lanes.width))


def _address(context: Any, builder: Any, signature: Any, arguments: Any, lanes: Lanes) -> Any:
    """The place `array[index]`, from a call's first two arguments."""
    array_type, index_type = signature.args[:2]
    parts = zip(cgutils.unpack_tuple(builder, arguments[1]), index_type, strict=True)
    index = [context.cast(builder, value, kind, types.intp) for value, kind in parts]
    array = context.make_array(array_type)(context, builder, arguments[0])
    pointer = cgutils.get_item_pointer(context, builder, array_type, array, index)
    return builder.bitcast(pointer, context.get_value_type(lanes).as_pointer())


def _as(context: Any, builder: Any, value: Any, kind: Any, lanes: Lanes) -> Any:
    """Widen float32 lanes, or copy a scalar into every lane."""
    vector = context.get_value_type(lanes)
    if isinstance(kind, Lanes):
        return value if kind == lanes else builder.fpext(value, vector)
    empty = ir.Constant(vector, ir.Undefined)
    first = builder.insert_element(empty, context.cast(builder, value, kind, lanes.dtype), ir.IntType(32)(0))
    return builder.shuffle_vector(first, empty, ir.Constant(ir.VectorType(ir.IntType(32), lanes.width), None))


def _call(builder: Any, name: str, result: Any, vector: Any, flags: tuple[str, ...] = ()) -> Any:
    element = {"float": "f32", "double": "f64", "i64": "i64"}[str(vector.type.element)]
    function_type = ir.FunctionType(result, [vector.type])
    function = cgutils.get_or_insert_function(builder.module, function_type, f"{name}.v{vector.type.count}{element}")
    return builder.call(function, [vector], fastmath=flags)


def _loader(width: int) -> Any:
    @intrinsic
    def load(_: Any, array: Any, index: Any) -> Any:
        lanes = Lanes(array.dtype, width)

        def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return builder.load(_address(context, builder, signature, arguments, lanes), align=4)

        return lanes(array, index), build

    return load


narrow, wide = _loader(NARROW), _loader(WIDE)


@intrinsic
def _store(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    stored = Lanes(array.dtype, lanes.width)

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        value = _as(context, builder, arguments[2], lanes, stored)
        builder.store(value, _address(context, builder, signature, arguments, stored), align=4)

    return types.void(array, index, lanes), build


@intrinsic
def _filled(_: Any, like: Any, scalar: Any) -> Any:
    return like(like, scalar), lambda context, builder, _, given: _as(context, builder, given[1], scalar, like)


def _binary(emit: Callable[[Any, Any, Any], Any], compares: bool = False) -> Any:
    @intrinsic
    def apply(_: Any, left: Any, right: Any) -> Any:
        lanes = left if isinstance(left, Lanes) else right
        if not isinstance(lanes, Lanes):  # So that one formula serves lanes and plain floats.
            return types.float64(types.float64, types.float64), lambda _, builder, __, given: emit(builder, *given)

        def build(context: Any, builder: Any, _: Any, given: Any) -> Any:
            operands = _as(context, builder, given[0], left, lanes), _as(context, builder, given[1], right, lanes)
            return emit(builder, *operands)

        return (Lanes(types.boolean, lanes.width) if compares else lanes)(left, right), build

    return apply


def _operator(functions: list[Any], apply: Any) -> None:
    def choose(left: Any, right: Any) -> Any:
        return (lambda left, right: apply(left, right)) if Lanes in (type(left), type(right)) else None

    for function in functions:
        overload(function, jit_options={"forceinline": True}, strict=False)(choose)


_FUSED = ("contract",)


def _add(builder: Any, a: Any, b: Any) -> Any:
    is_whole = isinstance(getattr(a.type, "element", a.type), ir.IntType)
    return builder.add(a, b) if is_whole else builder.fadd(a, b, flags=_FUSED)


_operator([operator.add, operator.iadd], _binary(_add))
_operator([operator.and_], _binary(lambda builder, a, b: builder.and_(a, b)))
_operator([operator.sub, operator.isub], _binary(lambda builder, a, b: builder.fsub(a, b, flags=_FUSED)))
_operator([operator.mul, operator.imul], _binary(lambda builder, a, b: builder.fmul(a, b, flags=_FUSED)))
_operator([operator.truediv], _binary(lambda builder, a, b: builder.fdiv(a, b)))
_operator([operator.lt], _binary(lambda builder, a, b: builder.fcmp_ordered("<", a, b), compares=True))
_operator([operator.gt], _binary(lambda builder, a, b: builder.fcmp_ordered(">", a, b), compares=True))
_operator([operator.le], _binary(lambda builder, a, b: builder.fcmp_ordered("<=", a, b), compares=True))
_operator([operator.eq], _binary(lambda builder, a, b: builder.fcmp_ordered("==", a, b), compares=True))


@intrinsic
def _where(_: Any, mask: Any, chosen: Any, otherwise: Any) -> Any:
    lanes = chosen if isinstance(chosen, Lanes) else otherwise

    def build(context: Any, builder: Any, _: Any, given: Any) -> Any:
        options = _as(context, builder, given[1], chosen, lanes), _as(context, builder, given[2], otherwise, lanes)
        return builder.select(given[0], *options)

    return lanes(mask, chosen, otherwise), build


def _unary(name: str) -> Any:
    @intrinsic
    def apply(_: Any, lanes: Any) -> Any:
        return lanes(lanes), lambda _, builder, __, given: _call(builder, name, given[0].type, given[0])

    return apply


@intrinsic
def _smallest(_: Any, lanes: Any) -> Any:
    def build(_: Any, builder: Any, __: Any, given: Any) -> Any:
        return _call(builder, "llvm.vector.reduce.fmin", given[0].type.element, given[0], ("nnan", "nsz"))

    return lanes.dtype(lanes), build


@intrinsic
def _total(_: Any, lanes: Any) -> Any:
    def build(_: Any, builder: Any, __: Any, given: Any) -> Any:
        if isinstance(lanes.dtype, types.Integer):
            return _call(builder, "llvm.vector.reduce.add", given[0].type.element, given[0])
        parts = [builder.extract_element(given[0], ir.IntType(32)(lane)) for lane in range(lanes.width)]
        while len(parts) > 1:
            half = len(parts) // 2
            parts = [_add(builder, a, b) for a, b in zip(parts[:half], parts[half:], strict=True)]
        return parts[0]

    return lanes.dtype(lanes), build


@intrinsic
def _bits(_: Any, mask: Any) -> Any:
    def build(_: Any, builder: Any, __: Any, given: Any) -> Any:
        return builder.zext(builder.bitcast(given[0], ir.IntType(mask.width)), ir.IntType(64))

    return types.int64(mask), build


@intrinsic
def _lowest_bit(_: Any, word: Any) -> Any:
    return types.int64(word), lambda _, builder, __, given: builder.cttz(given[0], ir.IntType(1)(0))


# What kernels call. `narrow(array, (i, j))` and `wide(array, (i, j))` load from `array[i, j:]`.
store: Any = _store  # store(array, (i, j), lanes)
filled: Any = _filled  # filled(like, scalar)
where: Any = _where
sqrt, absolute, popcount = _unary("llvm.sqrt"), _unary("llvm.fabs"), _unary("llvm.ctpop")
minimum = _binary(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
maximum = _binary(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
smallest: Any = _smallest
total: Any = _total
bits: Any = _bits  # A comparison as an integer, with bit i for lane i.
lowest_bit: Any = _lowest_bit

"""Short vectors for kernels: arithmetic on `Lanes` works on 8 or 64 numbers at once, in the processor's registers.

LLVM maps them to whatever SIMD the machine has. Apart from `padded`, all of this can be called only in compiled code.

    narrow(array, (i, j))         The 8 lanes `array[i, j : j + 8]`, of a C-ordered array.
    wide(array, (i, j))           The 64 lanes `array[i, j : j + 64]`.
    store(array, (i, j), lanes)   Writes them back. float32 lanes may be stored in a float64 array.
    filled(like, scalar)          Lanes of the same type and width as `like`, all equal to the scalar.
    + - * /                       Of floats. A product and a sum may be fused, and then they are rounded only once.
    < <= > ==                     Of floats. They give a mask, which is false wherever either side is NaN.
    minimum(a, b), maximum(a, b)  They give `b` wherever either is NaN, and also take two plain floats.
    sqrt(a), absolute(a)          Of floats.
    + & popcount(a)               Of int64.
    where(mask, a, b)             `a` in the lanes where the mask holds, and `b` in the others.
    total(a), smallest(a)         One scalar from all lanes. `smallest` takes floats that are not NaN.
    bits(mask)                    An int64 with bit i for lane i.
    lowest_bit(word)              The position of the lowest bit that is set in an int64, or 64 if none is.

Of two operands, either may be a scalar, which is converted to the lanes' type. If both are lanes, the result has the
type of the first, and the second may be float32 beside float64.

Loads and stores may start at any column, so size arrays with `padded`. Like any index, theirs are checked only under
NUMBA_BOUNDSCHECK=1.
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

_ALIGNMENT = 4
"""In bytes: that of the smallest element, so that LLVM assumes no more of an address."""
_MAY_FUSE = ("contract",)
_INT32 = ir.IntType(32)

Emit = Callable[[ir.IRBuilder, ir.Value, ir.Value], ir.Value]
"""Writes the instructions for an operation on two values of one type."""


def padded(count: int, width: int) -> int:
    """`count`, rounded up to a multiple of `width`."""
    return (count + width - 1) // width * width


class Lanes(types.Type):
    """numba's type for `width` numbers of one `dtype`."""

    def __init__(self, dtype: types.Type, width: int) -> None:
        self.dtype = dtype
        self.width = width
        super().__init__(name=f"Lanes({dtype}, {width})")


@register_model(Lanes)
class _VectorModel(models.PrimitiveModel):
    """Tells numba to hold lanes as an LLVM vector."""

    def __init__(self, manager: Any, lanes: Lanes) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, lanes.width))


# numba calls an `@intrinsic` with the types of its arguments. It returns its signature, written `result(*arguments)`,
# and a function `build`, which is given the arguments' LLVM values and writes the instructions.


def _address(
    context: Any, builder: ir.IRBuilder, signature: Any, array: ir.Value, index: ir.Value, lanes: Lanes
) -> ir.Value:
    """A pointer to the lanes at `array[index]`. The two are the first arguments in `signature`."""
    array_type, index_type = signature.args[:2]
    parts = zip(cgutils.unpack_tuple(builder, index), index_type, strict=True)
    positions = [context.cast(builder, part, part_type, types.intp) for part, part_type in parts]
    view = context.make_array(array_type)(context, builder, array)
    if context.enable_boundscheck:
        _check_bounds(context, builder, positions, cgutils.unpack_tuple(builder, view.shape), lanes.width)
    pointer = cgutils.get_item_pointer(context, builder, array_type, view, positions)
    return builder.bitcast(pointer, context.get_value_type(lanes).as_pointer())


def _check_bounds(
    context: Any, builder: ir.IRBuilder, positions: list[ir.Value], shape: list[ir.Value], width: int
) -> None:
    """Raise `IndexError` unless the first and the last lane are both in the array. No index counts from the end."""
    for position, length in zip(positions, shape, strict=True):
        cgutils.do_boundscheck(context, builder, position, length)
    last_lane = builder.add(positions[-1], positions[-1].type(width - 1))
    cgutils.do_boundscheck(context, builder, last_lane, shape[-1])


def _converted(context: Any, builder: ir.IRBuilder, value: ir.Value, value_type: types.Type, lanes: Lanes) -> ir.Value:
    """`value` as `lanes`: float32 lanes are widened, and a scalar is copied into every lane."""
    if value_type == lanes:
        return value
    vector_type = context.get_value_type(lanes)
    if isinstance(value_type, Lanes):
        return builder.fpext(value, vector_type)
    scalar = context.cast(builder, value, value_type, lanes.dtype)
    empty = ir.Constant(vector_type, ir.Undefined)
    in_first_lane = builder.insert_element(empty, scalar, _INT32(0))
    all_from_first_lane = ir.Constant(ir.VectorType(_INT32, lanes.width), None)
    return builder.shuffle_vector(in_first_lane, empty, all_from_first_lane)


def _call_llvm(
    builder: ir.IRBuilder, name: str, vector: ir.Value, result_type: ir.Type, flags: tuple[str, ...] = ()
) -> ir.Value:
    """Call one of LLVM's own functions, whose full name ends in the type of its argument, as in `llvm.sqrt.v8f64`."""
    element = {"float": "f32", "double": "f64", "i64": "i64"}[str(vector.type.element)]
    full_name = f"{name}.v{vector.type.count}{element}"
    function = cgutils.get_or_insert_function(builder.module, ir.FunctionType(result_type, [vector.type]), full_name)
    return builder.call(function, [vector], fastmath=flags)


def _loader(width: int) -> Any:
    @intrinsic
    def load(_: Any, array_type: Any, index_type: Any) -> Any:
        lanes = Lanes(array_type.dtype, width)

        def build(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> ir.Value:
            array, index = arguments
            return builder.load(_address(context, builder, signature, array, index, lanes), align=_ALIGNMENT)

        return lanes(array_type, index_type), build

    return load


narrow = _loader(NARROW)
wide = _loader(WIDE)


@intrinsic
def store(_: Any, array_type: Any, index_type: Any, lanes: Lanes) -> Any:
    stored = Lanes(array_type.dtype, lanes.width)

    def build(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> None:
        array, index, value = arguments
        vector = _converted(context, builder, value, lanes, stored)
        builder.store(vector, _address(context, builder, signature, array, index, stored), align=_ALIGNMENT)

    return types.void(array_type, index_type, lanes), build


@intrinsic
def filled(_: Any, lanes: Lanes, scalar_type: Any) -> Any:
    def build(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> ir.Value:
        _, scalar = arguments
        return _converted(context, builder, scalar, scalar_type, lanes)

    return lanes(lanes, scalar_type), build


def _binary(emit: Emit, gives_mask: bool = False) -> Any:
    @intrinsic
    def apply(_: Any, left_type: Any, right_type: Any) -> Any:
        lanes = left_type if isinstance(left_type, Lanes) else right_type

        def build_for_floats(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> ir.Value:
            return emit(builder, *arguments)

        def build(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> ir.Value:
            left, right = arguments
            left_vector = _converted(context, builder, left, left_type, lanes)
            right_vector = _converted(context, builder, right, right_type, lanes)
            return emit(builder, left_vector, right_vector)

        if not isinstance(lanes, Lanes):  # So that one formula serves lanes and plain floats.
            return types.float64(types.float64, types.float64), build_for_floats
        result = Lanes(types.boolean, lanes.width) if gives_mask else lanes
        return result(left_type, right_type), build

    return apply


def _define_operators(operators: list[Any], apply: Any) -> None:
    """Make Python's `operators` call the intrinsic `apply` when either operand is lanes."""

    def implementation(left: Any, right: Any) -> Any:
        if isinstance(left, Lanes) or isinstance(right, Lanes):
            return lambda left, right: apply(left, right)
        return None

    for function in operators:
        overload(function, jit_options={"forceinline": True}, strict=False)(implementation)


def _add(builder: ir.IRBuilder, a: ir.Value, b: ir.Value) -> ir.Value:
    element = a.type.element if isinstance(a.type, ir.VectorType) else a.type
    if isinstance(element, ir.IntType):
        return builder.add(a, b)
    return builder.fadd(a, b, flags=_MAY_FUSE)


def _comparison(sign: str) -> Any:
    return _binary(lambda builder, a, b: builder.fcmp_ordered(sign, a, b), gives_mask=True)


_define_operators([operator.add, operator.iadd], _binary(_add))
_define_operators([operator.sub, operator.isub], _binary(lambda builder, a, b: builder.fsub(a, b, flags=_MAY_FUSE)))
_define_operators([operator.mul, operator.imul], _binary(lambda builder, a, b: builder.fmul(a, b, flags=_MAY_FUSE)))
_define_operators([operator.truediv], _binary(lambda builder, a, b: builder.fdiv(a, b)))
_define_operators([operator.and_], _binary(lambda builder, a, b: builder.and_(a, b)))
_define_operators([operator.lt], _comparison("<"))
_define_operators([operator.le], _comparison("<="))
_define_operators([operator.gt], _comparison(">"))
_define_operators([operator.eq], _comparison("=="))

minimum = _binary(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
maximum = _binary(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))


@intrinsic
def where(_: Any, mask_type: Lanes, chosen_type: Any, otherwise_type: Any) -> Any:
    lanes = chosen_type if isinstance(chosen_type, Lanes) else otherwise_type

    def build(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> ir.Value:
        mask, chosen, otherwise = arguments
        chosen_vector = _converted(context, builder, chosen, chosen_type, lanes)
        otherwise_vector = _converted(context, builder, otherwise, otherwise_type, lanes)
        return builder.select(mask, chosen_vector, otherwise_vector)

    return lanes(mask_type, chosen_type, otherwise_type), build


def _unary(llvm_name: str) -> Any:
    @intrinsic
    def apply(_: Any, lanes: Lanes) -> Any:
        def build(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> ir.Value:
            (vector,) = arguments
            return _call_llvm(builder, llvm_name, vector, vector.type)

        return lanes(lanes), build

    return apply


sqrt = _unary("llvm.sqrt")
absolute = _unary("llvm.fabs")
popcount = _unary("llvm.ctpop")


@intrinsic
def smallest(_: Any, lanes: Lanes) -> Any:
    def build(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> ir.Value:
        (vector,) = arguments
        ignoring_nan_and_signed_zero = ("nnan", "nsz")
        return _call_llvm(builder, "llvm.vector.reduce.fmin", vector, vector.type.element, ignoring_nan_and_signed_zero)

    return lanes.dtype(lanes), build


@intrinsic
def total(_: Any, lanes: Lanes) -> Any:
    def build(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> ir.Value:
        (vector,) = arguments
        if isinstance(lanes.dtype, types.Integer):
            return _call_llvm(builder, "llvm.vector.reduce.add", vector, vector.type.element)
        # LLVM would add floats one after another, or in an order of its choice. Halving is both quick and fixed.
        parts = [builder.extract_element(vector, _INT32(lane)) for lane in range(lanes.width)]
        while len(parts) > 1:
            half = len(parts) // 2
            parts = [_add(builder, a, b) for a, b in zip(parts[:half], parts[half:], strict=True)]
        return parts[0]

    return lanes.dtype(lanes), build


@intrinsic
def bits(_: Any, mask_type: Lanes) -> Any:
    def build(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> ir.Value:
        (mask,) = arguments
        packed = builder.bitcast(mask, ir.IntType(mask_type.width))
        return builder.zext(packed, ir.IntType(64))

    return types.int64(mask_type), build


@intrinsic
def lowest_bit(_: Any, word_type: Any) -> Any:
    def build(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> ir.Value:
        (word,) = arguments
        zero_is_undefined = cgutils.false_bit
        return builder.cttz(word, zero_is_undefined)

    return types.int64(word_type), build

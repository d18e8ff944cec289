"""The operations of `columns` as LLVM vector instructions, for whatever processor is at hand.

numba vectorizes long loops by itself, but most moves in a list are short, and there its set-up
costs more than the work. Importing this module teaches numba a 32-lane block instead.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer_global, signature
from numba.extending import lower_builtin, models, overload, register_model

from lutui.engine.compiled import chunks, columns
from lutui.engine.compiled.columns import (
    LANES,
    Column,
    blocks,
    get,
    load,
    positions,
    put,
    store,
    where,
)

# Kernels never allocate, so numba's reference counting can go; with it, calls cost more than moves.
JIT_OPTIONS = {"_nrt": False, "forceinline": True, "error_model": "numpy", "no_cfunc_wrapper": True}

INT32, INT64 = ir.IntType(32), ir.IntType(64)


class BlockType(types.Type):  # type: ignore[misc]
    """LANES unsigned numbers of `bits` bits each."""

    def __init__(self, bits: int) -> None:
        self.bits = bits
        self.vector = ir.VectorType(ir.IntType(bits), LANES)
        super().__init__(f"{type(self).__name__}{bits}")


class MaskType(BlockType):
    """What comparing blocks gives: in each lane, all bits are set or none is."""


@register_model(BlockType)
@register_model(MaskType)
class BlockModel(models.PrimitiveModel):  # type: ignore[misc]
    """Tells numba to hold a block as an LLVM vector."""

    def __init__(self, manager: Any, block: BlockType) -> None:
        super().__init__(manager, block, block.vector)


def instruction(function: Any, result: Callable[..., Any], *accepts: Any) -> Callable[..., None]:
    """Compile calls of `function` on these argument types with the decorated code generator."""

    class Typing(AbstractTemplate):  # type: ignore[misc]
        key = function

        def generic(self, args: Any, keywords: Any) -> Any:
            args = [types.unliteral(arg) for arg in args]
            if len(args) == len(accepts) and all(map(isinstance, args, accepts)):
                return signature(result(*args), *args)
            return None

    def register(generate: Callable[..., Any]) -> None:
        infer_global(function, types.Function(Typing))
        lower_builtin(function, *accepts)(generate)

    return register


def _address(context: Any, builder: Any, call: Any, args: Any, at: int = 0) -> Any:
    """&array[index] for the arguments from `at`, without numba's test for a negative index."""
    array = context.make_array(call.args[at])(context, builder, args[at])
    index = context.cast(builder, args[at + 1], call.args[at + 1], types.int64)
    return builder.gep(array.data, [index])


def _shuffle(builder: Any, first: Any, second: Any, lanes: list[int]) -> Any:
    """A block of the given lanes of two blocks laid end to end."""
    return builder.shuffle_vector(first, second, ir.VectorType(INT32, LANES)(lanes))


def _spread(builder: Any, value: Any, vector: Any) -> Any:
    """A number or a block as a block of the given vector type."""
    if isinstance(value.type, ir.VectorType):
        return builder.zext(value, vector)
    narrow = builder.trunc if value.type.width > vector.element.width else builder.zext
    lane = builder.insert_element(vector(None), narrow(value, vector.element), INT32(0))
    return _shuffle(builder, lane, lane, [0] * LANES)


def _mask(context: Any, builder: Any, flags: Any, vector: Any) -> Any:
    """Widen one-bit flags to whole lanes.

    LLVM would narrow them again. With AVX2 and no mask registers it then packs and unpacks them at
    every use, and picks a masked store that is very slow, so there a fence hides them from it.
    """
    lanes, features = builder.sext(flags, vector), context.codegen().magic_tuple()[-1]
    if "+avx2" not in features or "+avx512bw" in features:
        return lanes
    floats = ir.VectorType(ir.FloatType(), LANES * vector.element.width // 32)
    name = f"llvm.arithmetic.fence.v{floats.count}f32"
    fence = cgutils.get_or_insert_function(builder.module, ir.FunctionType(floats, [floats]), name)
    return builder.bitcast(builder.call(fence, [builder.bitcast(lanes, floats)]), vector)


def _flags(builder: Any, mask: Any) -> Any:
    """A mask as one bit for each lane."""
    return builder.icmp_signed("<", mask, mask.type(None))


def _fitted(builder: Any, mask: Any, vector: Any) -> Any:
    """A mask with lanes as wide as those of the given vector type."""
    return mask if mask.type == vector else builder.sext(_flags(builder, mask), vector)


def _bits(builder: Any, mask: Any) -> Any:
    """A mask as a 64-bit number, whose bit i is lane i."""
    return builder.zext(builder.bitcast(_flags(builder, mask), ir.IntType(LANES)), INT64)


def _block_of(array: Any, *_: Any) -> BlockType:
    """The type of a block of this array's entries."""
    return BlockType(array.dtype.bitwidth)


def _widened(array: Any, *_: Any) -> Any:
    """The full-width type of this array's entries."""
    return array.dtype if isinstance(array.dtype, types.Float) else types.int64


@instruction(columns.get, _widened, types.Array, types.Integer)
def _get(context: Any, builder: Any, call: Any, args: Any) -> Any:
    """Generate the machine code for `columns.get`."""
    value = builder.load(_address(context, builder, call, args))
    return context.cast(builder, value, call.args[0].dtype, call.return_type)


@instruction(columns.put, lambda *_: types.none, types.Array, types.Integer, types.Number)
def _put(context: Any, builder: Any, call: Any, args: Any) -> Any:
    """Generate the machine code for `columns.put`."""
    value = context.cast(builder, args[2], call.args[2], call.args[0].dtype)
    builder.store(value, _address(context, builder, call, args))
    return context.get_dummy_value()


@instruction(
    columns.copy_entries, lambda *_: types.none, *[types.Array, types.Integer] * 2, types.Integer
)
def _copy_entries(context: Any, builder: Any, call: Any, args: Any) -> Any:
    """Generate the machine code for `columns.copy_entries`."""
    source, target = (_address(context, builder, call, args, at) for at in (0, 2))
    cgutils.raw_memmove(builder, target, source, args[4], call.args[0].dtype.bitwidth // 8)
    return context.get_dummy_value()


@instruction(load, _block_of, types.Array, types.Integer)
def _load(context: Any, builder: Any, call: Any, args: Any) -> Any:
    """Generate the machine code for `columns.load`."""
    pointer = call.return_type.vector.as_pointer()
    return builder.load(builder.bitcast(_address(context, builder, call, args), pointer), align=1)


@instruction(store, lambda *_: types.none, types.Array, types.Integer, BlockType)
def _store(context: Any, builder: Any, call: Any, args: Any) -> Any:
    """Generate the machine code for `columns.store`."""
    address = builder.bitcast(_address(context, builder, call, args), args[2].type.as_pointer())
    builder.store(args[2], address, align=1)
    return context.get_dummy_value()


@instruction(positions, _block_of, types.Array, types.Integer)
def _positions(context: Any, builder: Any, call: Any, args: Any) -> Any:
    """Generate the machine code for `columns.positions`."""
    vector = call.return_type.vector
    return builder.add(_spread(builder, args[1], vector), vector(list(range(LANES))))


def _where(context: Any, builder: Any, call: Any, args: Any) -> Any:
    """Generate `columns.where`, by bit operations."""
    mask, yes, no = args
    change = builder.xor(_spread(builder, yes, no.type), no)
    return builder.xor(no, builder.and_(change, _fitted(builder, mask, no.type)))


@instruction(columns.count, lambda *_: types.int64, BlockType)
def _count(context: Any, builder: Any, call: Any, args: Any) -> Any:
    """Generate the machine code for `columns.count`."""
    return builder.ctpop(_bits(builder, args[0]))


def _comparison(symbol: str) -> Callable[..., Any]:
    """The code generator for a comparison of a block with a block or a number."""

    def generate(context: Any, builder: Any, call: Any, args: Any) -> Any:
        left, right = args[0], _spread(builder, args[1], args[0].type)
        return _mask(context, builder, builder.icmp_unsigned(symbol, left, right), left.type)

    return generate


def _arithmetic(name: str) -> Callable[..., Any]:
    """The code generator for `add`, `sub` or `and_` on a block. A mask counts as 0s and 1s."""

    def generate(context: Any, builder: Any, call: Any, args: Any) -> Any:
        left, right = args
        if not isinstance(call.args[1], MaskType):
            return getattr(builder, name)(left, _spread(builder, right, left.type))
        right = _fitted(builder, right, left.type)  # which holds −1 where it counts as 1
        return getattr(builder, name)(left, right if name == "and_" else builder.neg(right))

    return generate


_COMPARISONS = {"<": "lt", "<=": "le", ">": "gt", ">=": "ge", "==": "eq"}
for _other in (BlockType, types.Integer):
    instruction(where, lambda _, __, no: no, MaskType, _other, BlockType)(_where)
    for _symbol, _name in _COMPARISONS.items():
        instruction(getattr(operator, _name), lambda a, _: MaskType(a.bits), BlockType, _other)(
            _comparison(_symbol)
        )
    for _name in ("add", "sub", "and_"):
        instruction(getattr(operator, _name), lambda a, _: a, BlockType, _other)(_arithmetic(_name))


# The remaining operations are loops over blocks, which need a few more instructions.
first_lane: Any = lambda mask: None  # noqa: E731
last_lane: Any = lambda mask: None  # noqa: E731
slide: Any = lambda previous, block: None  # noqa: E731
prefetch: Any = lambda array, index: None  # noqa: E731


@instruction(first_lane, lambda *_: types.int64, BlockType)
def _first_lane(context: Any, builder: Any, call: Any, args: Any) -> Any:
    """Generate the number of the first lane that is set in a mask."""
    return builder.cttz(_bits(builder, args[0]), ir.IntType(1)(0))


@instruction(last_lane, lambda *_: types.int64, BlockType)
def _last_lane(context: Any, builder: Any, call: Any, args: Any) -> Any:
    """Generate the number of the last lane that is set in a mask."""
    return builder.sub(INT64(63), builder.ctlz(_bits(builder, args[0]), ir.IntType(1)(0)))


@instruction(slide, lambda _, block: block, BlockType, BlockType)
def _slide(context: Any, builder: Any, call: Any, args: Any) -> Any:
    """Generate a block moved up by one lane, which takes in the previous block's last."""
    return _shuffle(builder, args[0], args[1], list(range(LANES - 1, 2 * LANES - 1)))


@instruction(prefetch, lambda *_: types.none, types.Array, types.Integer)
def _prefetch(context: Any, builder: Any, call: Any, args: Any) -> Any:
    """Generate a hint to the processor to fetch `array[index]` into its cache."""
    address = builder.bitcast(_address(context, builder, call, args), cgutils.voidptr_t)
    kind = ir.FunctionType(ir.VoidType(), [address.type, INT32, INT32, INT32])
    function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    builder.call(function, [address, INT32(0), INT32(3), INT32(1)])  # to read, keep, as data
    return context.get_dummy_value()


def compiled_form(
    function: Any, first: Any = (types.Array, types.Integer)
) -> Callable[[Any], None]:
    """Compile calls of `function` as the decorated one, for this type of first argument."""

    def choose(form: Any, *args: Any) -> Any:
        return form if isinstance(args[0], first) else None

    def register(form: Any) -> None:
        overload(function, jit_options=JIT_OPTIONS, strict=False)(lambda *args: choose(form, *args))

    return register


@compiled_form(blocks)
def _blocks(first: int, last: int) -> range:
    """The compiled form of `columns.blocks`."""
    return range(first & -LANES, last + 1, LANES)


@compiled_form(columns.within, BlockType)
def _within(block: Any, first: int, stop: int) -> Any:
    """The compiled form of `columns.within`."""
    return block - first < stop - first  # what is below `first` wraps around


@compiled_form(columns.find)
def _find(column: Column, value: int) -> Any:
    """The compiled form of `columns.find`."""
    for start in range(0, len(column), LANES):
        matches = load(column, start) == value
        if columns.count(matches):
            return start + first_lane(matches)
    return 0


@compiled_form(columns.last_below)
def _last_below(column: Column, value: int, stop: int) -> Any:
    """The compiled form of `columns.last_below`."""
    start = (stop - 1) & -LANES
    below = (load(column, start) < value) & (positions(column, start) < stop)
    while not columns.count(below):
        start -= LANES
        below = load(column, start) < value
    return start + last_lane(below)


@compiled_form(columns.add)
def _add(column: Column, start: int, stop: int, amount: int) -> None:
    """The compiled form of `columns.add`."""
    for index in range(start, stop):
        put(column, index, get(column, index) + amount)


@compiled_form(columns.scatter)
def _scatter(array: Column, indices: Column, value: int) -> None:
    """The compiled form of `columns.scatter`."""
    for index in range(len(indices)):
        put(array, get(indices, index), value)


@compiled_form(columns.reinsert)
def _reinsert(column: Column, source: int, target: int, value: int) -> None:
    """The compiled form of `columns.reinsert`."""
    if source - target > 4 * LANES:
        columns.copy_entries(column, target, column, target + 1, source - target)
        put(column, target, value)
        return
    previous = load(column, target & -LANES)
    for start in blocks(target, source):
        block, at = load(column, start), positions(column, start)
        rotated = where(at == target, value, slide(previous, block))
        store(column, start, where(at - target <= source - target, rotated, block))
        previous = block


compiled_form(columns.first_lighter)(columns.bisect)
compiled_form(columns.rotate, object)(columns.rotate)
compiled_form(columns.expect)(columns.expect)
compiled_form(columns.expect, types.BaseTuple)(lambda order, item: prefetch(order.chunk_of, item))

# On chunks an operation is the method that the plain form calls, with all that this calls in turn.
compiled_form(get, types.BaseTuple)(chunks.Chunks.item)
for _name in ("find", "first_lighter", "reinsert"):
    compiled_form(getattr(columns, _name), types.BaseTuple)(getattr(chunks.Chunks, _name))
for _helper in vars(chunks).values():
    if hasattr(_helper, "jitable") and _helper.__module__ == chunks.__name__:
        compiled_form(_helper, types.BaseTuple)(_helper)

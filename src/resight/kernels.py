"""How kernels are compiled, and the few machine operations that Numba does not offer by name.

Numba renews a cached kernel only when the kernel's own file changes. So a kernel uses the helpers and constants of
its own file, and the intrinsics below, and nothing else. To change what an intrinsic computes, give it a new name.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from llvmlite import ir
from numba.core import cgutils, event, types
from numba.extending import intrinsic

Function = TypeVar("Function", bound=Callable[..., Any])

# Serial and free of the GIL: callers spread the work over threads.
_OPTIONS: dict[str, Any] = {"nogil": True, "fastmath": True, "error_model": "numpy"}
_INT32, _INT64 = ir.IntType(32), ir.IntType(64)
_VECTOR_LENGTH = 128


def kernel(function: Function) -> Function:
    """Compile a function that Python calls."""
    try:
        return cast(Function, numba.njit(cache=True, **_OPTIONS)(function))
    except RuntimeError:  # no folder is writable, so nothing can be cached
        return cast(Function, numba.njit(**_OPTIONS)(function))


def leaf(function: Function) -> Function:
    """Compile a helper of kernels. It allocates nothing and returns no array, which spares it reference counting."""
    options: dict[str, Any] = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False, **_OPTIONS}
    return cast(Function, numba.njit(**options)(function))


class _FirstCompilation(event.Listener):
    def __init__(self, callback: Callable[[], None]) -> None:
        self._pending = [callback]

    def on_start(self, event: event.Event) -> None:
        while self._pending:
            self._pending.pop()()

    def on_end(self, event: event.Event) -> None:
        pass


def on_compile(callback: Callable[[], None]) -> None:
    """Call back once, when a kernel is not in the cache and has to be compiled."""
    event.register("numba:compile", _FirstCompilation(callback))


def _intrinsic(definition: Callable[..., Any]) -> Callable[..., Any]:
    return cast(Callable[..., Any], intrinsic(definition))


def _vector_at(context: Any, builder: Any, array_type: Any, array: Any, start: Any, length: int) -> Any:
    """A pointer to `length` elements of a contiguous array, from the flat position `start` on."""
    data = context.make_array(array_type)(context, builder, array).data
    vector = ir.VectorType(context.get_data_type(array_type.dtype), length)
    return builder.bitcast(builder.gep(data, [start]), vector.as_pointer())


def _int8_operands(context: Any, builder: Any, signature: Any, arguments: Any) -> list[Any]:
    """Load the two rows that the arguments (array, row, array, row) name."""
    starts = {slot: builder.mul(arguments[slot + 1], _INT64(_VECTOR_LENGTH)) for slot in (0, 2)}
    return [
        builder.load(_vector_at(context, builder, signature.args[slot], arguments[slot], at, _VECTOR_LENGTH), align=1)
        for slot, at in starts.items()
    ]


@_intrinsic
def popcount(_: Any, bits: Any) -> Any:
    """The number of set bits of a uint64."""
    return types.int64(types.uint64), lambda context, builder, signature, arguments: builder.ctpop(arguments[0])


@_intrinsic
def dot_rows(_: Any, left: Any, left_row: Any, right: Any, right_row: Any) -> Any:
    """left[left_row] · right[right_row] for contiguous int8 arrays of shape (n, 128)."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        wide = ir.VectorType(_INT32, _VECTOR_LENGTH)
        product = builder.mul(
            *(builder.sext(row, wide) for row in _int8_operands(context, builder, signature, arguments))
        )
        total = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(_INT32, [wide]), f"llvm.vector.reduce.add.v{_VECTOR_LENGTH}i32"
        )
        return builder.call(total, [product])

    return types.int32(left, types.int64, right, types.int64), generate


@_intrinsic
def compare_rows(_: Any, left: Any, left_row: Any, right: Any, right_row: Any) -> Any:
    """The bits of left[left_row] > right[right_row], for the same arrays, as two uint64 from the lowest bit up."""
    pair = types.UniTuple(types.uint64, 2)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        greater = builder.icmp_signed(">", *_int8_operands(context, builder, signature, arguments))
        halves = builder.bitcast(greater, ir.VectorType(_INT64, 2))
        return context.make_tuple(builder, pair, [builder.extract_element(halves, _INT32(half)) for half in (0, 1)])

    return pair(left, types.int64, right, types.int64), generate


@_intrinsic
def prefetch(_: Any, array: Any, position: Any) -> Any:
    """Start loading the memory at a flat position of a contiguous array. Any position is harmless."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = builder.bitcast(
            _vector_at(context, builder, signature.args[0], arguments[0], arguments[1], 1), cgutils.voidptr_t
        )
        prototype = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _INT32, _INT32, _INT32])
        hint = cgutils.get_or_insert_function(builder.module, prototype, "llvm.prefetch.p0")
        builder.call(hint, [address, _INT32(0), _INT32(3), _INT32(1)])  # for reading, into all caches, data
        return context.get_dummy_value()

    return types.void(array, types.int64), generate


@_intrinsic
def add_scaled_four(_: Any, target: Any, target_start: Any, source: Any, source_start: Any, factor: Any) -> Any:
    """target[t : t + 4] += factor * source[s : s + 4], at flat positions of contiguous float32 arrays."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        into, out_of = (
            _vector_at(context, builder, signature.args[i], arguments[i], arguments[i + 1], 4) for i in (0, 2)
        )
        factors = ir.VectorType(ir.FloatType(), 4)(ir.Undefined)
        for lane in range(4):
            factors = builder.insert_element(factors, arguments[4], _INT32(lane))
        scaled = builder.fmul(builder.load(out_of, align=4), factors, flags=["fast"])
        builder.store(builder.fadd(builder.load(into, align=4), scaled, flags=["fast"]), into, align=4)
        return context.get_dummy_value()

    return types.void(target, types.int64, source, types.int64, types.float32), generate

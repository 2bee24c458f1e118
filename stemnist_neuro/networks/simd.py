"""Two vector operations for numba, on float32 or int32, which LLVM fits to any processor.

numba vectorises only long loops. A spike reaches runs of a few dozen neurons, where a plain loop
is several times slower than these. Neither checks bounds.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

SCAN_LANES = 32


def _vector_pointer(
    context: Any, builder: Any, array_type: Any, array: Any, start: Any, lanes: int
) -> tuple[Any, Any]:
    data = context.make_array(array_type)(context, builder, array).data
    vector = ir.VectorType(context.get_data_type(array_type.dtype), lanes)
    return builder.bitcast(builder.gep(data, [start]), vector.as_pointer()), vector


def _multiply_add(lanes: int) -> Any:
    @intrinsic
    def multiply_add(_: Any, target: Any, at: Any, source: Any, start: Any, factor: Any) -> Any:
        """``target[at:at + lanes] += factor * source[start:start + lanes]``, on the flat arrays."""
        if target.dtype != source.dtype or not target.layout == source.layout == "C":
            return None

        def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
            sums, vector = _vector_pointer(context, builder, target, args[0], args[1], lanes)
            terms, _ = _vector_pointer(context, builder, source, args[2], args[3], lanes)
            first_lane = builder.insert_element(vector(ir.Undefined), args[4], ir.IntType(32)(0))
            factors = builder.shuffle_vector(
                first_lane, first_lane, ir.VectorType(ir.IntType(32), lanes)(None)
            )
            is_float = isinstance(target.dtype, types.Float)
            multiply, add = (builder.fmul, builder.fadd) if is_float else (builder.mul, builder.add)
            product = multiply(factors, builder.load(terms, align=1))
            builder.store(add(builder.load(sums, align=1), product), sums, align=1)

        return types.void(target, types.intp, source, types.intp, target.dtype), generate

    return multiply_add


multiply_add_16, multiply_add_8, multiply_add_1 = map(_multiply_add, (16, 8, 1))


@intrinsic
def nonzero_bits(_: Any, values: Any, start: Any) -> Any:
    """Bit ``i`` is set where ``values[start + i]`` is not zero, for :data:`SCAN_LANES` values."""
    if values.layout != "C":
        return None

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pointer, vector = _vector_pointer(context, builder, values, args[0], args[1], SCAN_LANES)
        compare = (
            builder.fcmp_unordered if isinstance(values.dtype, types.Float) else builder.icmp_signed
        )
        found = compare("!=", builder.load(pointer, align=1), vector(None))
        return builder.zext(builder.bitcast(found, ir.IntType(SCAN_LANES)), ir.IntType(64))

    return types.int64(values, types.intp), generate

"""Event-driven synapses and pooling, shared by the fused trainer and the integer engine."""

from typing import Any

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from stemnist_neuro.compiling import F, compiled
from stemnist_neuro.events import Array
from stemnist_neuro.networks.simd import (
    SCAN_LANES,
    multiply_add_1,
    multiply_add_8,
    multiply_add_16,
    nonzero_bits,
)

NO_POOL, MAX_POOL, SUM_POOL = 0, 1, 2
POOL_CODES = {None: NO_POOL, "max": MAX_POOL, "sum": SUM_POOL}


def kernel(function: F) -> F:
    """Compile a function that cannot allocate arrays.

    In return numba leaves out its reference counting, which costs more than a step's arithmetic.
    """
    return compiled(function, nogil=True, forceinline=True, _nrt=False)


def parallel_kernel(function: F) -> F:
    """Compile with each ``prange`` loop spread over threads."""
    return compiled(function, parallel=True)


@kernel
def copy(source: Array, target: Array) -> None:
    """``target[:] = source``, which numba's own slice assignment does not vectorise."""
    for i in range(len(target)):
        target[i] = source[i]


@kernel
def clear(values: Array) -> None:
    for i in range(len(values)):
        values[i] = 0


@kernel
def find_active(values: Array, active: Array) -> int:
    """Write the indices of the non-zero values to ``active``, in order, and return how many."""
    count = 0
    whole_blocks = len(values) - len(values) % SCAN_LANES
    for start in range(0, whole_blocks, SCAN_LANES):
        bits = nonzero_bits(values, start)
        while bits:
            active[np.uintp(count)] = start + trailing_zeros(bits)
            count += 1
            bits &= bits - 1
    for index in range(whole_blocks, len(values)):
        active[np.uintp(count)] = index
        count += values[np.uintp(index)] != 0
    return count


@kernel
def add_scaled(target: Array, at: int, source: Array, start: int, length: int, factor: Any) -> None:
    """``target[at:at + length] += factor * source[start:start + length]``."""
    done = 0
    while done + 16 <= length:
        multiply_add_16(target, at + done, source, start + done, factor)
        done += 16
    if done + 8 <= length:
        multiply_add_8(target, at + done, source, start + done, factor)
        done += 8
    while done < length:
        multiply_add_1(target, at + done, source, start + done, factor)
        done += 1


@kernel
def deliver(
    inputs: Array, first_run: Array, runs: Array, weights: Array, currents: Array, active: Array
) -> None:
    """Add each non-zero input, times its packed weights, to the currents that it reaches."""
    for event in range(find_active(inputs, active)):
        source = active[event]
        for run in range(first_run[source], first_run[np.uintp(source + 1)]):
            add_scaled(currents, runs[run, 0], weights, runs[run, 1], runs[run, 2], inputs[source])


@kernel
def pool(spikes: Array, pooled_into: Array, mode: int, outputs: Array, active: Array) -> int:
    """Pool a step's spikes into ``outputs``. Return how many, with the neurons in ``active``."""
    count = find_active(spikes, active)
    clear(outputs)
    for event in range(count):
        target = pooled_into[active[event]]
        if target >= 0:
            outputs[np.uintp(target)] = outputs[np.uintp(target)] + 1 if mode == SUM_POOL else 1
    return count

"""What is asked of a simulator, as plain data that needs no Brian2."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from importlib import import_module
from typing import Any

import numpy as np

from stemnist_neuro.errors import InputError
from stemnist_neuro.events import Array

#: The cue that begins every sample, in every circuit.
CLEAR = 0

MAX_SAMPLES_PER_JOB = 8192
MAX_SYNAPSES = 2**24
#: Neuron updates and synaptic events that take about two seconds.
WORK_PER_JOB = 1e9


@dataclass(frozen=True)
class Blueprint:
    """Everything that shapes the generated code: a module with ``build``, and its arguments."""

    module: str
    arguments: dict[str, Any]

    def build(self) -> Any:
        return import_module(f"{__package__}.{self.module}").build(**self.arguments)


@dataclass(frozen=True, eq=False)
class Job:
    """One run, from time zero and the circuit's first state.

    Attributes
    ----------
    spikes
        Each generator's (indices, steps), sorted by step.
    values
        What to set first, by ``group.variable`` or ``table.values``, in SI units. A table's
        values may stop short of its end.
    outputs
        The variables to return.
    """

    steps: int
    spikes: Mapping[str, tuple[Array, Array]]
    values: Mapping[str, Array | float]
    outputs: tuple[str, ...]


def cue_spikes(steps_by_cue: Mapping[int, Array]) -> tuple[Array, Array]:
    steps = np.concatenate(list(steps_by_cue.values()))
    cues = np.repeat(list(steps_by_cue), [len(steps) for steps in steps_by_cue.values()])
    order = np.argsort(steps, kind="stable")
    return cues[order], steps[order]


def in_runs(loads: Array) -> Iterator[range]:
    """Cut samples into runs. ``loads`` is [limits, samples], in shares of what one run can take."""
    totals = np.cumsum(np.pad(loads, ((0, 0), (1, 0))), axis=1)
    first = 0
    while first < loads.shape[1]:
        fits = min(np.searchsorted(row, row[first] + 1, "right") - 1 for row in totals)
        end = min(max(int(fits), first + 1), first + MAX_SAMPLES_PER_JOB)
        yield range(first, end)
        first = end


def refused_by_brian(error: BaseException) -> InputError:
    """Brian2 wraps the useful message, such as a mismatch of units, in a general one."""
    while error.__cause__:
        error = error.__cause__
    message = " ".join(str(error).split())
    return InputError(f"Brian2 refused the equations: {type(error).__name__}: {message}")

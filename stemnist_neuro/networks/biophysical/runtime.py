"""Jobs in Brian2's runtime mode, in this process, with numpy. It needs no compiler."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager

import brian2 as b2
import numpy as np
from brian2.devices.device import reset_device

from stemnist_neuro.events import Array
from stemnist_neuro.networks.biophysical.circuit import Circuit
from stemnist_neuro.networks.biophysical.jobs import Blueprint, Job, refused_by_brian

_PREFERENCES = {
    "codegen.target": "numpy",
    # Otherwise Ctrl-C makes run() return as if it had finished.
    "core.stop_on_keyboard_interrupt": False,
}


@contextmanager
def _our_preferences() -> Iterator[None]:
    """Brian2's device and preferences are global, and the caller may have a network of its own."""
    theirs = {key: b2.prefs[key] for key in _PREFERENCES}
    b2.prefs.update(_PREFERENCES)
    b2.set_device("runtime")
    try:
        # Where numpy cannot vectorise a statement Brian2 loops over it, rightly, and warns.
        with b2.utils.logger.catch_logs():
            yield
    finally:
        reset_device()
        b2.prefs.update(theirs)


class Runtime:
    mode, workers, max_steps = "runtime", 1, 20_000

    def __init__(self, blueprint: Blueprint) -> None:
        with _our_preferences():
            try:
                self._circuit = blueprint.build()
                self._network = self._circuit.network()
                self._network.run(0 * b2.second, namespace={})
            except Exception as error:
                raise refused_by_brian(error) from error
            self._network.store()

    def run(self, jobs: Iterable[Job]) -> Iterator[dict[str, Array]]:
        return map(self._run, jobs)

    def _run(self, job: Job) -> dict[str, Array]:
        objects, dt = self._circuit.objects, self._circuit.clock.dt
        with _our_preferences():
            self._network.restore()
            for name, (indices, steps) in job.spikes.items():
                objects[name].set_spikes(indices, steps * dt, sorted=True)
            set_values(self._circuit, job.values)
            self._network.run(job.steps * dt, namespace={})
            return {name: np.array(_array(self._circuit, name)) for name in job.outputs}


def set_values(circuit: Circuit, values: Mapping[str, Array | float]) -> None:
    for name, value in values.items():
        array = _array(circuit, name)
        array[: len(value) if isinstance(value, np.ndarray) else None] = value


def _array(circuit: Circuit, name: str) -> Array:
    owner, variable = name.split(".")
    if owner in circuit.tables:
        return circuit.tables[owner].values
    return circuit.objects[owner].variables[variable].get_value()

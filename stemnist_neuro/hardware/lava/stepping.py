"""Advance a Lava graph in lockstep, as a chip does, or with each process running free."""

from __future__ import annotations

from typing import Any

from stemnist_neuro.hardware.lava.compat import import_lava

import_lava()

from lava.magma.core.model.py.model import PyLoihiModelToPyAsyncModel
from lava.magma.core.run_conditions import RunSteps
from lava.magma.core.run_configs import Loihi2SimCfg


class Stepper:
    """A compiled graph and its clock. ``process`` is any member of the graph."""

    def __init__(self, process: Any, run_config: Any, *, counts_from_start: bool = False) -> None:
        self.process, self.counts_from_start, self.now = process, counts_from_start, 0
        process.create_runtime(run_config)

    @classmethod
    def simulate(cls, models: dict[Any, Any], *, lockstep: bool, root: Any = None) -> Stepper:
        """Simulate each process with its model. Give a hierarchical process as the ``root``.

        Out of lockstep, Lava's own converter removes the barrier after every step. Ports still
        block, so each process sees the same messages in the same order, in a third of the time.
        """
        if not lockstep:
            converted = {model: PyLoihiModelToPyAsyncModel(model) for model in set(models.values())}
            models = {process: converted[model] for process, model in models.items()}
        run_config = Loihi2SimCfg(select_tag="fixed_pt", exception_proc_model_map=models)
        # A converted model takes the number of steps as the step to stop at.
        return cls(root or next(iter(models)), run_config, counts_from_start=not lockstep)

    def advance(self, steps: int) -> None:
        self.now += steps
        self.process.run(RunSteps(self.now if self.counts_from_start else steps))

    def stop(self) -> None:
        self.process.stop()

"""The Brian2 objects of one simulation: one clock, cues, and parameters that need no rebuild."""

from collections.abc import Mapping
from typing import Any, TypeVar

import brian2 as b2
import numpy as np

T = TypeVar("T")


class Circuit:
    """Collects named objects. Unnamed ones would change the generated code from run to run.

    Whatever happens once per sample is cued by a spike on the one clock. A second clock would be
    compared with the first to within 1e-14 s, and fall out of order in a long run.
    """

    def __init__(self, step_rate_hz: float, units: Mapping[str, str], cues: int) -> None:
        self.clock = b2.Clock(b2.second / step_rate_hz, name="steps")
        self.objects: dict[str, Any] = {}
        self.tables: dict[str, Any] = {}
        declared = (f"{name} : {unit} (shared, constant)" for name, unit in units.items())
        model = "\n".join(["run_length : second (shared, constant)", *declared])
        self.settings = self.add(b2.NeuronGroup(1, model, clock=self.clock, name="settings"))
        self._parameters = tuple(units)
        self.cues = self.generator("cues", cues, when="start")

    def add(self, item: T) -> T:
        self.objects[item.name] = item  # type: ignore[attr-defined]
        return item

    def share_parameters(self, group: Any, prefix: str = "") -> None:
        """Let the equations of ``group`` read the parameters whose names begin with ``prefix``."""
        for name in self._parameters:
            if name.startswith(prefix):
                share(group, name.removeprefix(prefix), self.settings, name)

    def generator(self, name: str, size: int, when: str = "thresholds") -> Any:
        """A spike source that each job fills."""
        none = np.zeros(0, int)
        return self.add(
            b2.SpikeGeneratorGroup(
                size, none, none * b2.second, clock=self.clock, when=when, name=name
            )
        )

    def table(self, name: str, shape: tuple[int, ...], step_s: float = 1.0) -> None:
        """A ``TimedArray`` that each job fills."""
        self.tables[name] = b2.TimedArray(np.zeros(shape), step_s * b2.second, name=name)

    def group(self, name: str, size: int, model: str, prefix: str = "", **options: Any) -> Any:
        options = {"method": "exponential_euler", "namespace": self.tables} | options
        group = b2.NeuronGroup(size, model, clock=self.clock, name=name, **options)
        self.share_parameters(group, prefix)
        return self.add(group)

    def synapses(self, name: str, source: Any, target: Any, **options: Any) -> Any:
        synapses = b2.Synapses(
            source, target, clock=self.clock, namespace=self.tables, name=name, **options
        )
        return self.add(synapses)

    def on_cue(
        self,
        cue: int,
        group: Any,
        code: str,
        when: str = "start",
        order: int = 1,
        pooled: tuple[Any, Any] | None = None,
    ) -> None:
        """Run ``code`` on every neuron of ``group`` whenever ``cue`` fires.

        ``pooled`` is another group whose variables the code may use, and each neuron's index in it.
        """
        name = f"cue{cue}_{group.name}_{order}"
        model = "member : integer (constant)" if pooled else ""
        link = self.synapses(name, self.cues, group, model=model, on_pre=code, delay=0 * b2.second)
        link.connect(i=cue, j=np.arange(len(group)))
        if pooled:
            pools, link.member = pooled
            for variable in pools.equations.names:
                share(link, variable, pools, variable, "member")
        link.pre.when, link.pre.order = when, order

    def monitor(self, group: Any) -> None:
        self.add(b2.SpikeMonitor(group, name=f"{group.name}_spikes"))

    def network(self) -> Any:
        return b2.Network(*self.objects.values(), name="circuit")


def share(group: Any, name: str, owner: Any, name_there: str, index: str | None = None) -> None:
    """Make another group's variable visible in ``group``."""
    variable = owner.variables[name_there]
    if name not in group.variables:
        group.variables.add_reference(name, owner, name_there, index=index)
    elif group.variables[name] is not variable:
        raise ValueError(f"the name {name!r} is taken in {group.name}; choose another")


def at_rest(group: Any, statements: str = "") -> str:
    """Code that ends any refractory period, zeroes what ``group`` integrates, and runs the rest."""
    lines = []
    if "lastspike" in group.variables:
        lines += ["lastspike = -1e4*second", "not_refractory = True"]
    for name in sorted(group.equations.diff_eq_names):
        lines.append(f"{name} = 0*{b2.get_unit(group.variables[name].dim)!r}")
    return "\n".join([*lines, statements])

"""An STDP rule as Brian2 synapses, between any source and any target."""

from collections.abc import Mapping
from typing import Any

import brian2 as b2

from stemnist_neuro.networks.biophysical.circuit import share
from stemnist_neuro.networks.biophysical.parameters import (
    changed,
    check_parameters,
    in_si,
    units_of,
)
from stemnist_neuro.networks.biophysical.rules import Rule, as_rule

#: ``plastic`` scales the change that a spike makes at once: 0 freezes, or leaves all to reward.
SYNAPSE_PARAMETERS = {"plastic": 1.0, "w_min": 0.0, "w_max": 1.0, "tau_eligibility_ms": 1000.0}

_DECAYED = "eligibility*exp((marked - t)/tau_eligibility)"


class Plasticity:
    """Plastic synapses and their traces. Connect ``synapses``, and add ``objects`` to a network.

    Parameters
    ----------
    transmit
        What a source spike does to the target, such as ``"v_post += w*mV"``.
    reward_event
        An event of the target. With it, each change also adds to the synapse's decaying
        ``eligibility``, and the event turns that into weight, scaled by the target's ``reward``.
    on_event
        More pathways for events of the target, as ``{name: (event, statements)}``.
    shared_weights
        Leave ``w`` to be linked to another group's variable, by the index ``slot``.
    settings
        A group that holds the parameters as variables. Without one, they are constants.
    **parameters
        Changes to those of the rule and to :data:`SYNAPSE_PARAMETERS`.
    """

    def __init__(
        self,
        source: Any,
        target: Any,
        rule: str | Rule = "pair",
        transmit: str = "",
        *,
        reward_event: str | None = None,
        on_event: Mapping[str, tuple[str, str]] | None = None,
        shared_weights: bool = False,
        settings: Any = None,
        name: str = "plastic",
        **parameters: float,
    ) -> None:
        rule = as_rule(rule)
        values = changed(SYNAPSE_PARAMETERS | dict(rule.parameters), parameters)
        check_parameters(values)
        units = units_of(values)
        constants = {
            key: value * b2.Equations(f"x : {units[key]}")["x"].unit
            for key, value in in_si(values).items()
        }
        self._options = {"clock": target.clock, "namespace": constants if settings is None else {}}

        def change(expression: str) -> str:
            if not expression:
                return ""
            code = f"change = {expression}\nw = clip(w + plastic*change, w_min, w_max)"
            return (
                f"{code}\neligibility = {_DECAYED} + change\nmarked = t" if reward_event else code
            )

        model = "w : 1 (linked)\nslot : integer (constant)" if shared_weights else "w : 1"
        events = {"post": ("spike", change(rule.on_post))}
        if reward_event:
            model += "\neligibility : 1\nmarked : second"
            rewarded = f"w = clip(w + reward_post*{_DECAYED}, w_min, w_max)\neligibility = 0"
            events["rewarded"] = reward_event, rewarded
        events = {key: pair for key, pair in {**events, **(on_event or {})}.items() if pair[1]}
        on_pre = f"{transmit}\n{change(rule.on_pre)}".strip()
        self.synapses = b2.Synapses(
            source,
            target,
            model,
            on_pre=on_pre or None,
            on_post={key: code for key, (_, code) in events.items()},
            on_event={"pre": "spike"} | {key: event for key, (event, _) in events.items()},
            # One delay for all spares an array, and a search of it at every spike.
            delay=dict.fromkeys([*events, *["pre"] * bool(on_pre)], 0 * b2.second),
            name=name,
            **self._options,
        )
        for order, key in enumerate(events):
            if key != "post":
                pathway = getattr(self.synapses, key)
                pathway.when, pathway.order = "end", order

        self.traces: list[Any] = []
        self.objects = [self.synapses]
        self._add_traces(source, rule.pre_traces, rule.pre_spike, "pre")
        self._add_traces(target, rule.post_traces, rule.post_spike, "post")
        if settings is not None:
            for group in self.objects:
                for key in units:
                    share(group, key, settings, key)

    def _add_traces(self, neurons: Any, model: str, on_spike: str, side: str) -> None:
        if not model:
            return
        name = f"{self.synapses.name}_{side}_traces"
        traces = b2.NeuronGroup(
            len(neurons), model, method="exponential_euler", name=name, **self._options
        )
        bump = b2.Synapses(
            neurons,
            traces,
            on_pre=on_spike,
            delay=0 * b2.second,
            name=f"{name}_bump",
            **self._options,
        )
        bump.connect(i=range(len(neurons)), j=range(len(neurons)))
        bump.pre.when = "after_synapses"
        # Unlike "_presynaptic_idx", these count from the start of a subgroup, as the traces do.
        index = {"pre": "i", "post": "j"}[side]
        for variable in traces.equations.names:
            share(self.synapses, variable, traces, variable, index)
        self.traces.append(traces)
        self.objects += [traces, bump]

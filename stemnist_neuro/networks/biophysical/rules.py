"""STDP rules as text and numbers. ``plasticity`` turns one into Brian2 objects."""

from dataclasses import dataclass, field

from stemnist_neuro.errors import require
from stemnist_neuro.networks.biophysical.parameters import (
    Parameters,
    check_equations,
    check_parameters,
)


@dataclass(frozen=True)
class Rule:
    """A rule whose traces belong to neurons, which is far cheaper than one trace per synapse.

    A weight change reads the traces as they were just before the spikes of its step.

    Attributes
    ----------
    pre_traces, post_traces
        Brian2 equations of the traces of each source and each target neuron.
    pre_spike, post_spike
        Statements that update those traces when their neuron fires.
    on_pre, on_post
        Expressions for the weight change at a source's and at a target's spike. They may use any
        trace and ``w``. Empty for none.
    """

    pre_traces: str = ""
    pre_spike: str = ""
    post_traces: str = ""
    post_spike: str = ""
    on_pre: str = ""
    on_post: str = ""
    parameters: Parameters = field(default_factory=dict)
    name: str = "custom"

    def __post_init__(self) -> None:
        check_equations(self.pre_traces, self.pre_spike, self.post_traces, self.post_spike)
        check_equations(self.on_pre, self.on_post)
        check_parameters(self.parameters)
        require(self.on_pre or self.on_post, "a rule needs on_pre, on_post or both")


_PRE, _POST = "dx/dt = -x/tau_plus : 1", "dy/dt = -y/tau_minus : 1"
_CAUSAL = {"a_plus": 0.01, "tau_plus_ms": 20.0}
_PAIR = _CAUSAL | {"a_minus": 0.0105, "tau_minus_ms": 20.0}
_TRIPLET = _PAIR | {
    "a3_plus": 0.005,
    "a3_minus": 0.0002,
    "tau_x_ms": 100.0,
    "tau_y_ms": 125.0,
}

RULES = {
    rule.name: rule
    for rule in (
        # The potentiating half of the pair rule. Normalisation supplies the depression.
        Rule(_PRE, "x += 1", on_post="a_plus*x", parameters=_CAUSAL, name="causal"),
        Rule(_PRE, "x += 1", _POST, "y += 1", "-a_minus*y", "a_plus*x", _PAIR, "pair"),
        # Pfister and Gerstner's all-to-all form.
        Rule(
            f"{_PRE}\ndx_slow/dt = -x_slow/tau_x : 1",
            "x += 1; x_slow += 1",
            f"{_POST}\ndy_slow/dt = -y_slow/tau_y : 1",
            "y += 1; y_slow += 1",
            "-y*(a_minus + a3_minus*x_slow)",
            "x*(a_plus + a3_plus*y_slow)",
            _TRIPLET,
            "triplet",
        ),
    )
}


def as_rule(rule: str | Rule) -> Rule:
    if isinstance(rule, Rule):
        return rule
    require(rule in RULES, f"the rule must be one of {', '.join(RULES)} or a Rule, got {rule!r}")
    return RULES[rule]

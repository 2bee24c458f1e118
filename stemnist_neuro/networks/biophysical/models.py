"""STDP networks described as plain data."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field, fields, replace
from numbers import Integral
from typing import Any

from stemnist_neuro.errors import require
from stemnist_neuro.networks.biophysical.afferent_models import Afferents
from stemnist_neuro.networks.biophysical.codes import VOLLEY_TAU_MS
from stemnist_neuro.networks.biophysical.parameters import (
    Parameters,
    changed,
    check_equations,
    check_parameters,
)
from stemnist_neuro.networks.biophysical.rules import RULES, Rule, as_rule

#: The cues that follow ``CLEAR``: the volley is over; the sample is over.
COMPETE, SETTLE = 1, 2


@dataclass(frozen=True)
class Neuron:
    """The learning neurons, as Brian2 text. They also have a dimensionless ``theta``.

    Attributes
    ----------
    model
        Equations with a variable ``v``. In ``diehl-cook``, inhibition adds to ``g_i``.
    on_input, at_rest
        Statements for an input spike of weight ``w``, and for the start of a sample, when every
        integrated variable has just been set to zero.
    threshold, reset, refractory
        As in ``NeuronGroup``. In the competitive layers, winning is a further condition to fire.
    """

    model: str
    on_input: str
    threshold: str = "True"
    reset: str = ""
    refractory: str = ""
    at_rest: str = ""
    parameters: Parameters = field(default_factory=dict)

    def __post_init__(self) -> None:
        check_equations(self.model, self.on_input, self.threshold)
        check_equations(self.reset, self.refractory, self.at_rest)
        check_parameters(self.parameters)


LEAKY = Neuron("dv/dt = -v/tau_m : 1", "v += w", parameters={"tau_m_ms": VOLLEY_TAU_MS})

CONDUCTANCE = Neuron(
    """
    dv/dt = (v_rest - v + g_e*(e_exc - v) + g_i*(e_inh - v))/tau_m : volt (unless refractory)
    dg_e/dt = -g_e/tau_e : 1
    dg_i/dt = -g_i/tau_i : 1
    """,
    on_input="g_e += input_gain*w",
    threshold="v > v_threshold + theta*mV",
    reset="v = v_rest",
    refractory="t_refractory",
    at_rest="v = v_rest",
    parameters={
        "v_rest_mv": -65.0,
        "v_threshold_mv": -52.0,
        "e_exc_mv": 0.0,
        "e_inh_mv": -100.0,
        "tau_m_ms": 100.0,
        "t_refractory_ms": 5.0,
        "input_gain": 30.0,
    },
)

_COMMON = {"w_min": 0.0, "w_max": 1.0, "tau_eligibility_ms": 1000.0, "punishment": 1.0}
_COMPETITIVE = _COMMON | {"norm": 1.0, "theta_plus": 0.25, "theta_decay": 1e-5, "margin": 0.005}
_VOLLEY_RULE = {"tau_plus_ms": VOLLEY_TAU_MS}


@dataclass(frozen=True)
class _Preset:
    rule: str
    neuron: Neuron
    epochs: int
    reward_epochs: int
    parameters: Parameters
    #: What suits this network, for those of a built-in rule's parameters that it has.
    rule_parameters: Parameters


PRESETS = {
    "prototype": _Preset(
        "causal", LEAKY, 4, 3, _COMPETITIVE | {"reward_rate": 0.03}, _VOLLEY_RULE | {"a_plus": 0.14}
    ),
    "convolutional": _Preset(
        "causal",
        LEAKY,
        1,
        0,
        _COMPETITIVE
        | {"theta_plus": 0.1, "theta_decay": 1e-3, "margin": 0.02, "reward_rate": 0.01},
        _VOLLEY_RULE | {"a_plus": 0.005},
    ),
    "diehl-cook": _Preset(
        "pair",
        CONDUCTANCE,
        1,
        0,
        _COMMON
        | {"norm": 0.1, "theta_plus": 0.05, "theta_decay": 3e-3, "reward_rate": 1.0}
        | {"tau_e_ms": 1.0, "tau_i_ms": 2.0, "excitation": 10.4, "inhibition": 17.0},
        {"a_plus": 0.002, "a_minus": 0.0001},
    ),
}
_LIMITS = {"neurons": 20_000, "side": 64, "phases": 256, "kernel": 64, "rounds": 256}


@dataclass(frozen=True)
class StdpModel:
    """A network, its rule and its input. A field left as None takes the network's own default.

    Attributes
    ----------
    network
        ``"prototype"``, ``"convolutional"`` or ``"diehl-cook"``.
    neurons
        The size of the layer or, if convolutional, its number of kernels.
    code
        ``"stroke"`` normalises handwriting onto ``phases`` maps of ``side`` by ``side``.
        ``"counts"`` counts each channel in ``phases`` time bins. ``"stream"`` plays the events as
        they came, and is what ``diehl-cook`` takes. A sensor of one row or column gets ``counts``.
    rounds
        Steps of competition when scoring. Each lets neurons within a further ``margin`` fire.
    skip_silence
        Play a stream from its first event to just after its last.
    afferents
        An input stage between the events and the code.
    changes
        New values for any of :attr:`parameters`.
    """

    network: str = "prototype"
    rule: str | Rule | None = None
    neuron: Neuron | None = None
    neurons: int | None = None
    code: str | None = None
    side: int = 8
    phases: int = 4
    kernel: int = 5
    rounds: int = 8
    skip_silence: bool = True
    afferents: Afferents | None = None
    changes: Parameters = field(default_factory=dict)

    def __post_init__(self) -> None:
        require(
            self.network in PRESETS,
            f"the network must be one of {', '.join(PRESETS)}, got {self.network!r}",
        )
        codes = ("stream",) if self.network == "diehl-cook" else ("stroke", "counts")
        require(
            self.code is None or self.code in codes,
            f"the {self.network} network takes the code {' or '.join(codes)}, got {self.code!r}",
        )
        for name, limit in _LIMITS.items():
            value = getattr(self, name)
            require(
                (value is None and name == "neurons")
                or (isinstance(value, Integral) and 1 <= int(value) <= limit),
                f"{name} must be a whole number from 1 to {limit:,}, got {value!r}",
            )
        values = self.parameters
        check_parameters(values)
        require(values["w_min"] < values["w_max"], "w_min must be below w_max")
        require(0 <= values["theta_decay"] <= 1, "theta_decay must be from 0 to 1")
        for name in ("norm", "margin", "theta_plus"):
            require(values.get(name, 0) >= 0, f"{name} must be 0 or more")

    @property
    def preset(self) -> _Preset:
        return PRESETS[self.network]

    @property
    def the_rule(self) -> Rule:
        return as_rule(self.rule or self.preset.rule)

    @property
    def the_neuron(self) -> Neuron:
        return self.neuron or self.preset.neuron

    @property
    def parameters(self) -> dict[str, float]:
        """Every number of the network, its neurons and its rule, with ``changes`` applied."""
        of_rule = dict(self.the_rule.parameters)
        if self.the_rule in RULES.values():
            of_rule |= {k: v for k, v in self.preset.rule_parameters.items() if k in of_rule}
        defaults = {**self.preset.parameters, **self.the_neuron.parameters, **of_rule}
        return changed(defaults, self.changes)

    def with_settings(self, **settings: Any) -> StdpModel:
        """Change fields and parameters alike, by name. None leaves one as it is."""
        given = {name: value for name, value in settings.items() if value is not None}
        own = {f.name: given.pop(f.name) for f in fields(self) if f.name in given}
        if isinstance(own.get("afferents"), bool):
            own["afferents"] = (self.afferents or Afferents()) if own["afferents"] else None
        own["changes"] = {**self.changes, **own.get("changes", {}), **given}
        return replace(self, **own)

    def to_json(self) -> dict[str, Any]:
        """Defaults are spelled out, so that a later release's cannot change a saved network."""
        pinned = {"rule": self.the_rule, "neuron": self.the_neuron, "changes": self.parameters}
        return asdict(replace(self, **pinned))  # type: ignore[arg-type]

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> StdpModel:
        parts: dict[str, Any] = {
            "rule": Rule(**stored["rule"]),
            "neuron": Neuron(**stored["neuron"]),
            "afferents": stored["afferents"] and Afferents.from_json(stored["afferents"]),
        }
        return cls(**stored | parts)

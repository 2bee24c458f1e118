"""Parameters as plain numbers whose names end in their unit, and checks on equations as text."""

import math
import re
from collections.abc import Mapping
from numbers import Real

from stemnist_neuro.errors import InputError, require

Parameters = Mapping[str, float]

#: Suffix: (factor to SI, Brian2 unit). ``tau_m_ms=20`` is ``tau_m`` of 20 ms in the equations.
_UNITS = {
    "_mv_per_mm": (1.0, "volt/metre"),
    "_ms": (1e-3, "second"),
    "_mv": (1e-3, "volt"),
    "_mm": (1e-3, "metre"),
    "_hz": (1.0, "hertz"),
    "": (1.0, "1"),
}


def _parse(key: str) -> tuple[str, float, str]:
    suffix = next(suffix for suffix in _UNITS if key.endswith(suffix))
    return key.removesuffix(suffix), *_UNITS[suffix]


def units_of(parameters: Parameters) -> dict[str, str]:
    """Each parameter's name in the equations, and its Brian2 unit."""
    return {name: unit for name, _, unit in map(_parse, parameters)}


def in_si(parameters: Parameters) -> dict[str, float]:
    """Each parameter's name in the equations, and its value in SI units."""
    return {_parse(key)[0]: value * _parse(key)[1] for key, value in parameters.items()}


def check_parameters(parameters: Parameters) -> None:
    for key, value in parameters.items():
        require(re.fullmatch(r"[A-Za-z]\w*", key, re.ASCII), f"{key!r} cannot name a parameter")
        require(
            isinstance(value, Real) and math.isfinite(value),
            f"{key} must be a finite plain number, with its unit in the name; got {value!r}",
        )
        require(value > 0 or not key.startswith("tau"), f"{key} must be positive, got {value}")
    require(len(units_of(parameters)) == len(parameters), "a parameter is given in two units")


def changed(parameters: Parameters, changes: Parameters) -> dict[str, float]:
    """Return ``parameters`` with ``changes``, none of which may be new: it would do nothing."""
    for key in changes:
        require(
            key in parameters, f"no parameter is named {key!r}; there are {', '.join(parameters)}"
        )
    return {**parameters, **changes}


def check_equations(*texts: str) -> None:
    """Admit arithmetic only. Brian2 evaluates and compiles this text, and a file can supply it."""
    for text in texts:
        require(isinstance(text, str), f"equations must be text, got {type(text).__name__}")
        code = re.sub(r"#[ -~]*", "", text)
        numbers_gone = re.sub(r"(?<![\w.])(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", "0", code)
        if found := re.search(r"__|[^\w\s+\-*/%()<>=!,:;]", numbers_gone, re.ASCII):
            raise InputError(
                f"equations may hold only names, numbers and arithmetic, not {found[0]!r}"
            )

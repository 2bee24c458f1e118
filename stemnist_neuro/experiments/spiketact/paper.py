"""The figures that the SpikeTact paper (version 3.2) prints: section, then row, then column."""

from stemnist_neuro.experiments.spiketact.material import FOUR, SIX
from stemnist_neuro.spiketact.patterns import TOUCHES

Printed = dict[str, dict[str, float]]


def _percent(columns: tuple[str, ...], rows: dict[str, tuple[float, ...]]) -> Printed:
    return {
        name: {column: round(value / 100, 5) for column, value in zip(columns, row, strict=False)}
        for name, row in rows.items()
    }


def _sweep(column: str, values: dict[str, float]) -> Printed:
    return _percent((column,), {name: (value,) for name, value in values.items()})


def _confusion(counts: list[list[int]]) -> Printed:
    return {
        true: {predicted: n / sum(row) for predicted, n in zip(TOUCHES, row, strict=False)}
        for true, row in zip(TOUCHES, counts, strict=False)
    }


_BOTH = FOUR, SIX

PAPER: dict[str, Printed] = {
    "accuracy": _percent(
        _BOTH,
        {
            "five folds": (99.9, 90.4),
            "ten seeds": (99.9, 89.7),
            "worst of 50 folds": (99.4, 86.2),
            "best of 50 folds": (100, 94.2),
            "Wilson 95%, lower": (96.5, 85.1),
            "Wilson 95%, upper": (99.9, 92.8),
            "on the training folds": (100,),
            "chance": (25, 16.7),
        },
    )
    | {
        "lift over chance": {FOUR: 4.0, SIX: 5.42},
        "features per training sample": {FOUR: 0.31, SIX: 0.2},
    },
    "permutations": _percent(_BOTH, {"mean": (24.3, 15.8), "99th percentile": (33.8, 22.9)})
    | {"p": {FOUR: 0.005, SIX: 0.005}},
    f"confusion_{FOUR}": _confusion([[15, 0, 0, 0], [0, 17, 0, 0], [0, 0, 18, 0], [0, 2, 0, 12]]),
    f"confusion_{SIX}": _confusion(
        [
            [8, 0, 0, 0, 5, 0],
            [0, 16, 0, 0, 0, 3],
            [0, 0, 20, 0, 0, 0],
            [0, 1, 0, 16, 0, 0],
            [3, 0, 0, 0, 9, 0],
            [0, 0, 0, 0, 0, 15],
        ]
    ),
    "receptors": _sweep(
        FOUR,
        {
            "SA1 alone": 79.2,
            "RA1 alone": 64.6,
            "SA2 alone": 75,
            "RA2 alone": 47.9,
            "all four": 96.9,
        },
    ),
    "tokens": {
        "tap": {"spikes per token": 0.8, "sparsity": 0.97},
        "press": {"spikes per token": 3.8, "sparsity": 0.92},
        "slide": {"spikes per token": 7.4, "sparsity": 0.84},
        "texture": {"spikes per token": 9.6, "sparsity": 0.8},
    },
    "noise": _percent(
        (FOUR, "false spikes"),
        {
            "0": (96.9, 0),
            "0.1": (96.9, 0),
            "0.2": (96.9, 0.6),
            "0.3": (96.9, 4.8),
            "0.5": (90.6, 15.9),
            "0.8": (50, 26.6),
            "1": (42.2, 30.9),
        },
    ),
    "bins": _sweep(FOUR, {"2": 96.9, "5": 96.9, "10": 96.9, "20": 96.9, "50": 98.4, "100": 98.4}),
    "groups": _sweep(FOUR, {"1": 100, "3": 98.4, "7": 96.9, "14": 96.9, "21": 92.2}),
    "force": _sweep(
        SIX,
        {
            "A: spike tokens": 87.5,
            "A with an MLP": 88.5,
            "B: force tokens": 85.4,
            "C: force statistics": 97.9,
        },
    ),
    "l2": _percent(
        _BOTH,
        {
            "0.0001": (99.9, 90.3),
            "0.001": (99.9, 90.3),
            "0.01": (99.9, 90.4),
            "0.1": (99.6, 90),
            "1": (98.6, 88.8),
            "10": (73.6, 81.8),
            "100": (25, 16.7),
        },
    ),
    "pca": _percent(
        _BOTH,
        {
            "4": (80.4, 69.7),
            "8": (98.5, 86.1),
            "16": (99.2, 88.6),
            "32": (99.5, 89.2),
            "64": (99.4, 90.3),
            "96": (99.4, 90.3),
            "128": (99.1, 89.1),
            "196": (99.9, 90.3),
        },
    ),
    "rates": _percent(_BOTH, {"spikes": (99.9, 90.4), "rates": (99.9, 97.8)}),
    # The paper counts 84, 83 and 83 errors among 400 taps and pinches.
    "tap_pinch": _percent(
        (SIX, "tap and pinch swapped", "tap recall", "pinch recall"),
        {
            "7 groups": (90.3, 21, 80, 77.5),
            "14 groups": (90.3, 20.75, 80, 78),
            "21 groups": (90.4, 20.75, 80, 78),
        },
    ),
}

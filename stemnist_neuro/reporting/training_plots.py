"""Learning curves and confusion matrices."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from stemnist_neuro.events import Array
from stemnist_neuro.reporting.figures import OFF_COLOUR, ON_COLOUR, figure

_MAX_NAMED_CLASSES = 60


def learning_figure(history: Sequence[dict[str, Any]]) -> Figure:
    """Loss and accuracy per epoch, with the epochs on Loihi's weight grid shaded."""
    epochs = np.arange(1, len(history) + 1)
    quantized = epochs[[epoch["quantized"] for epoch in history]]
    with figure(11, 3) as drawn:
        for axes, measure in zip(drawn.subplots(1, 2), ("loss", "accuracy"), strict=True):
            for name, key, colour in (
                ("training", measure, OFF_COLOUR),
                ("validation", f"validation_{measure}", ON_COLOUR),
            ):
                if history[0][key] is not None:
                    axes.plot(
                        epochs, [epoch[key] for epoch in history], ".-", color=colour, label=name
                    )
            if len(quantized):
                axes.axvspan(
                    quantized[0] - 0.5,
                    quantized[-1] + 0.5,
                    color="0.9",
                    label="on Loihi's weight grid",
                )
            axes.set(xlabel="epoch", ylabel=measure)
            axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.legend(loc="lower right")
    return drawn


def confusion_figure(counts: Array, classes: Sequence[str]) -> Figure:
    """Each true class's share of predictions, from counts of [true, predicted]."""
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    side = min(3.5 + 0.12 * len(classes), 9)
    with figure(side + 1, side) as drawn:
        axes = drawn.subplots()
        # The root makes a few mistakes visible beside a full diagonal.
        image = axes.imshow(shares, "Blues", norm=PowerNorm(0.5, 0, 1))
        if len(classes) <= _MAX_NAMED_CLASSES:
            axes.set_xticks(
                range(len(classes)),
                classes,
                rotation=90 if max(map(len, classes)) > 2 else 0,
                fontsize=8,
            )
            axes.set_yticks(range(len(classes)), classes, fontsize=8)
        axes.set(xlabel="predicted", ylabel="true")
        drawn.colorbar(image, shrink=0.7, format=PercentFormatter(1))
    return drawn

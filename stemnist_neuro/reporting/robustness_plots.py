"""Accuracy per writer, under damage and over time."""

from collections.abc import Sequence
from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from stemnist_neuro.experiments.robustness import LEVELS
from stemnist_neuro.reporting.figures import OFF_COLOUR, figure

_LEVEL_NAMES = {
    "event loss": "share of events lost",
    "dead taxels": "share of taxels dead",
    "time warp": "time warp (bound on the log of the change)",
}


def writers_figure(rows: Sequence[dict[str, Any]]) -> Figure:
    with figure(11, 2.8) as drawn:
        axes = drawn.subplots()
        names = [f"{row['writer']} ({row['samples']})" for row in rows]
        axes.plot(names, [row["accuracy"] for row in rows], "o", color=OFF_COLOUR)
        axes.tick_params("x", labelrotation=90)
        axes.set(xlabel="writer (test samples)", ylabel="accuracy")
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.grid(color="0.92")
    return drawn


def damage_figure(undamaged: float, damaged: dict[str, list[float]]) -> Figure:
    with figure(11, 2.8) as drawn:
        panels = drawn.subplots(1, len(damaged), sharey=True)
        for axes, (name, accuracies) in zip(panels, damaged.items(), strict=True):
            axes.plot([0, *LEVELS], [undamaged, *accuracies], "o-", color=OFF_COLOUR)
            axes.set(xlabel=_LEVEL_NAMES[name])
            axes.grid(color="0.92")
        panels[0].set(ylabel="accuracy")
        panels[0].yaxis.set_major_formatter(PercentFormatter(1))
    return drawn


def time_figure(curve: dict[str, list[float]]) -> Figure:
    with figure(6, 2.8) as drawn:
        axes = drawn.subplots()
        axes.plot(curve["seconds"], curve["accuracy"], "o-", color=OFF_COLOUR, clip_on=False)
        axes.set(xlabel="seconds since first contact", ylabel="accuracy", xlim=0, ylim=(0, 1))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.grid(color="0.92")
    return drawn

"""Follow a trained run to Lava, and measure what each step costs."""

from __future__ import annotations

import logging
from dataclasses import dataclass
from typing import Any

from stemnist_neuro.datasets.recordings import Recordings
from stemnist_neuro.defaults import DEFAULT_LAVA_SAMPLES
from stemnist_neuro.experiments import robustness
from stemnist_neuro.experiments.evaluation import Evaluation, score, select
from stemnist_neuro.experiments.parts import load_for
from stemnist_neuro.experiments.resources import compare_layers, fit
from stemnist_neuro.hardware.lava.compat import why_no_lava
from stemnist_neuro.networks.inputs import spread_out
from stemnist_neuro.networks.run import Run

logger = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Deployment:
    """A run scored in snnTorch, on the integer engine and, unless ``no_lava``, on Lava."""

    run: Run
    test: Recordings
    floating: Evaluation
    integer: Evaluation
    lava: Evaluation | None
    no_lava: str | None
    fit: dict[str, Any]
    layers: list[dict[str, Any]]
    writers: list[dict[str, Any]]
    damaged: dict[str, list[float]]
    over_time: dict[str, list[float]] | None

    def summary(self) -> dict[str, Any]:
        """The headline figures as plain JSON."""
        return {
            "data": self.test.origin,
            "model": self.run.model,
            "parameters": self.run.network.parameters,
            "reset": "zero",
            "test_samples": len(self.test),
            "accuracy": {
                "float": self.floating.accuracy,
                "integer": self.integer.accuracy,
                "lava": self.lava.accuracy if self.lava else None,
            },
            "lava_samples": self.lava.samples if self.lava else 0,
            "lava_mismatches": self.lava.mismatches if self.lava else None,
            "lava_not_run": self.no_lava,
            "overflows": self.integer.overflows,
            "fits": self.fit["fits"],
            "cores": self.fit["cores"],
            "writers": self.writers,
            "damaged": {"levels": robustness.LEVELS, **self.damaged},
            "over_time": self.over_time,
        }


def deploy(run: Run, data: Any, lava_samples: int = DEFAULT_LAVA_SAMPLES) -> Deployment:
    """Score the run's test part of ``data``, and confirm up to ``lava_samples`` on stock Lava."""
    test = select(run, load_for(run, data)).with_classes(run.classes)
    integer = score(run, test, "integer")
    no_lava = why_no_lava() if lava_samples else "no samples were asked for"
    lava = None
    if not no_lava:
        confirmed = test.take(spread_out(len(test), lava_samples))
        logger.info(
            "Confirming %d samples in Lava's Loihi 2 fixed-point simulation", len(confirmed)
        )
        lava = score(run, confirmed, "lava")
    return Deployment(
        run,
        test,
        score(run, test, "float"),
        integer,
        lava,
        no_lava,
        fit(run, test),
        compare_layers(run, test),
        robustness.accuracy_per_writer(integer),
        robustness.accuracy_under_damage(run, test),
        robustness.accuracy_over_time(run, test),
    )

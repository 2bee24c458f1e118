"""The whole SpikeTact paper in one call."""

import time
from dataclasses import dataclass, replace
from typing import Any

from threadpoolctl import threadpool_limits

from stemnist_neuro import __version__
from stemnist_neuro.defaults import DEFAULT_SEED
from stemnist_neuro.errors import require
from stemnist_neuro.experiments.spiketact.material import FOUR, SIX, Material
from stemnist_neuro.experiments.spiketact.paper import PAPER
from stemnist_neuro.experiments.spiketact.results import Section
from stemnist_neuro.experiments.spiketact.study import IMPROVED, PERMUTATIONS, Study
from stemnist_neuro.files import PathLike
from stemnist_neuro.progress import track
from stemnist_neuro.spiketact.patterns import TOUCHES
from stemnist_neuro.spiketact.simulation import PAPER_PER_CLASS

FORMAT_VERSION = 1
MAX_PERMUTATIONS = 10_000


@dataclass(frozen=True, eq=False)
class Reproduction:
    material: Material
    seed: int
    sections: dict[str, Section]
    seconds: float

    @property
    def accuracy(self) -> dict[str, float | None]:
        """None for a task of the paper's that the data does not have."""
        plain, improved = self.sections["accuracy"].rows["five folds"], self.sections["improved"]
        found: dict[str, float | None] = dict.fromkeys([FOUR, SIX, f"{SIX}_improved"])
        for task in self.material.tasks:
            found[task] = plain[task].ours
            found[f"{task}_improved"] = improved.rows[IMPROVED][task].ours
        return found

    def summary(self) -> dict[str, Any]:
        return {
            "data": self.material.origin,
            "samples": len(self.material.labels),
            "classes": list(self.material.classes),
            "seed": self.seed,
            "accuracy": self.accuracy,
            "seconds": self.seconds,
        }

    def to_json(self) -> dict[str, Any]:
        versions = {"format_version": FORMAT_VERSION, "stemnist_neuro": __version__}
        sections = {name: section.to_json() for name, section in self.sections.items()}
        return versions | self.summary() | {"sections": sections}


def reproduce_spiketact(
    data: PathLike | None = None,
    *,
    per_class: int | None = None,
    permutations: int = PERMUTATIONS,
    extended: bool = False,
    seed: int = DEFAULT_SEED,
) -> Reproduction:
    """Run sections 4.1 to 4.11 and 5.2, and the conjunction features.

    Parameters
    ----------
    data
        An .npz of ``spikes`` and ``labels``; parts that need pressure or rates are then left out.
        None simulates ``per_class`` touches of each kind, 200 by default.
    extended
        Also train the spiking transformer and, on simulated touches, adapt to drift by STDP.
    """
    require(data is None or per_class is None, "the samples per class apply to simulation only")
    require(
        1 <= permutations <= MAX_PERMUTATIONS,
        f"permutations must be 1 to {MAX_PERMUTATIONS:,}, got {permutations}",
    )
    require(0 <= seed < 2**32, f"the seed must be 0 to {2**32 - 1}, got {seed}")
    started = time.perf_counter()
    per_class = PAPER_PER_CLASS if per_class is None else per_class
    material = Material.simulate(per_class, seed) if data is None else Material.read(data)
    study = Study(material, seed, permutations)
    experiments = study.experiments()
    if extended:
        from stemnist_neuro.experiments.spiketact.extensions import extensions

        experiments |= extensions(study)
    sections = {}
    # The matrices are small, and numpy's and scipy's BLAS threads would only fight each other.
    with threadpool_limits(1, "blas"):
        for name, run in track(experiments.items(), "Experiments", len(experiments), "part"):
            sections[name] = run()
    if material.classes in (TOUCHES, TOUCHES[:4]):
        sections = {name: _beside_paper(name, section) for name, section in sections.items()}
    return Reproduction(material, seed, sections, time.perf_counter() - started)


def _beside_paper(name: str, section: Section) -> Section:
    printed = PAPER.get(name, {})
    rows = {
        row: {c: replace(cell, paper=printed.get(row, {}).get(c)) for c, cell in cells.items()}
        for row, cells in section.rows.items()
    }
    return replace(section, rows=rows)

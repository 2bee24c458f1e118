"""The report of a SpikeTact reproduction."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from stemnist_neuro.defaults import REPORT_FILE, RESULTS_FILE
from stemnist_neuro.experiments.spiketact.material import FORMATTER, FOUR, OTHER, SIX, Material
from stemnist_neuro.experiments.spiketact.reproduction import Reproduction
from stemnist_neuro.experiments.spiketact.results import DIFFERENT_FRACTION, DIFFERENT_SHARE
from stemnist_neuro.files import PathLike, new_folder
from stemnist_neuro.reporting.figures import OFF_COLOUR, ON_COLOUR, figure
from stemnist_neuro.reporting.page import write_page
from stemnist_neuro.stored import write_json

_HEADINGS = {FOUR: "4 classes", SIX: "6 classes", OTHER: "all classes"}
_SWEEPS = {
    "noise": "noise (standard deviation)",
    "bins": "bin width (ms)",
    "groups": "groups",
    "l2": "L2 strength",
    "pca": "PCA components",
}
_EXAMPLES = 6


def heading(column: str) -> str:
    return _HEADINGS.get(column, column)


def write_spiketact_report(
    found: Reproduction, folder: PathLike, *, overwrite: bool = False
) -> Path:
    """Write the page and the same figures as JSON into ``folder``. Return the page's path."""
    with new_folder(folder, overwrite=overwrite) as scratch:
        write_json(scratch / RESULTS_FILE, found.to_json())
        write_page(
            "spiketact.html",
            scratch / REPORT_FILE,
            found=found,
            heading=heading,
            different_share=DIFFERENT_SHARE,
            different_fraction=DIFFERENT_FRACTION,
            tokens=tokens_figure(found.material),
            sweeps=sweeps_figure(found),
        )
    return Path(folder, REPORT_FILE)


def tokens_figure(material: Material) -> Figure:
    """The tokens of each class's first sample."""
    names = material.classes[:_EXAMPLES]
    with figure(11, 2.2) as drawn:
        panels = drawn.subplots(1, len(names), sharey=True)
        for label, (axes, name) in enumerate(zip(panels, names, strict=True)):
            tokens = material.tokens[np.argmax(material.labels == label)]
            image = axes.imshow(
                tokens.T,
                "Blues",
                vmin=0,
                vmax=FORMATTER.levels - 1,
                aspect="auto",
                interpolation="nearest",
            )
            axes.set(title=name[:24], xlabel="token")
        panels[0].set(ylabel="group * 4 + receptor")
        drawn.colorbar(image, ax=panels, label="spikes", pad=0.01)
    return drawn


def sweeps_figure(found: Reproduction) -> Figure:
    """Accuracy along each setting: ours solid, the paper's dashed."""
    with figure(11, 5) as drawn:
        *panels, spare = drawn.subplots(2, 3).flat
        for axes, (name, label) in zip(panels, _SWEEPS.items(), strict=True):
            rows = found.sections[name].rows
            for task, colour in zip(found.material.tasks, (OFF_COLOUR, ON_COLOUR), strict=False):
                ours = [row[task].ours for row in rows.values()]
                paper = [row[task].paper for row in rows.values()]
                axes.plot(list(rows), ours, "o-", color=colour, ms=4, label=heading(task))
                if None not in paper:
                    axes.plot(
                        list(rows), paper, "x--", color=colour, label=f"{heading(task)}, paper"
                    )
            axes.set(xlabel=label)
            axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
            axes.locator_params("y", steps=[1, 2, 5, 10])
        spare.legend(*panels[-1].get_legend_handles_labels(), loc="center", frameon=False)
        spare.axis("off")
    return drawn

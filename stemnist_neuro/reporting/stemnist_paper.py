"""The report of ``reproduce stemnist``: the paper's figures 6 to 8, and its numbers beside ours."""

from collections.abc import Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from stemnist_neuro.datasets.recordings import OFFICIAL
from stemnist_neuro.experiments.stemnist_paper import Reproduction, Stages
from stemnist_neuro.files import PathLike
from stemnist_neuro.reporting.figures import OFF_COLOUR, ON_COLOUR, figure
from stemnist_neuro.reporting.page import write_page
from stemnist_neuro.reporting.training_plots import confusion_figure


def write_stemnist_report(result: Reproduction, path: PathLike, *, overwrite: bool = False) -> None:
    classes = result.data.classes
    write_page(
        "stemnist_paper.html",
        path,
        overwrite=overwrite,
        **result.summary(),
        official=result.data.origin == OFFICIAL,
        sizes=(len(result.split.train), len(result.split.test)),
        curves=_curves_figure(result.stages),
        confusions={
            model: confusion_figure(s.confusion, classes) for model, s in result.stages.items()
        },
        embeddings=_embeddings_figure(result.stages, classes),
    )


def _curves_figure(stages: dict[str, Stages]) -> Figure:
    with figure(11, 5.5) as drawn:
        columns = drawn.subplots(2, len(stages), sharex="col").T
        for column, (model, stage) in zip(columns, stages.items(), strict=True):
            for axes, measure in zip(column, ("loss", "accuracy"), strict=True):
                for part, key, colour in (
                    ("training", measure, OFF_COLOUR),
                    ("validation", f"validation_{measure}", ON_COLOUR),
                ):
                    values = np.array(
                        [[epoch[key] for epoch in run.training["history"]] for run in stage.seeds]
                    )
                    epochs, mean, std = (
                        np.arange(1, values.shape[1] + 1),
                        values.mean(0),
                        values.std(0),
                    )
                    axes.plot(epochs, mean, color=colour, label=part)
                    axes.fill_between(epochs, mean - std, mean + std, color=colour, alpha=0.2, lw=0)
                axes.set(ylabel=measure)
            column[0].set(title=model)
            column[0].legend()
            column[1].set(xlabel="epoch")
            column[1].xaxis.set_major_locator(MaxNLocator(integer=True))
    return drawn


def _embeddings_figure(stages: dict[str, Stages], classes: Sequence[str]) -> Figure:
    with figure(11, 5.5) as drawn:
        for axes, (model, stage) in zip(
            drawn.subplots(1, len(stages)), stages.items(), strict=True
        ):
            axes.scatter(*stage.embedding.T, s=7, c=colormaps["tab20"](stage.embedded_labels % 20))
            for label in np.unique(stage.embedded_labels):
                middle = np.median(stage.embedding[stage.embedded_labels == label], axis=0)
                axes.text(*middle, classes[label], weight="bold", size=11, ha="center", va="center")
            axes.set(title=model, xticks=[], yticks=[])
    return drawn

"""The folder that an STDP experiment leaves: its networks, figures and report."""

import math
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from stemnist_neuro.defaults import REPORT_FILE, RESULTS_FILE
from stemnist_neuro.experiments.confusion import confusion_counts
from stemnist_neuro.experiments.stdp import REWARDED_FOLDER, StdpResult
from stemnist_neuro.files import PathLike, new_folder
from stemnist_neuro.networks.biophysical.stdp_network import FILES, StdpNetwork
from stemnist_neuro.networks.inputs import spread_out
from stemnist_neuro.reporting.figures import OFF_COLOUR, ON_COLOUR, figure
from stemnist_neuro.reporting.page import write_page
from stemnist_neuro.reporting.training_plots import confusion_figure
from stemnist_neuro.stored import write_json

_FIELDS, _FIELD_COLUMNS, _RASTERS = 72, 12, 5


def write_stdp_folder(result: StdpResult, folder: PathLike, *, overwrite: bool = False) -> None:
    """Write the networks, ``results.json`` and the report. They appear together or not at all."""
    summary, test, learnt = result.summary(), result.parts.test, result.learnt
    predicted = learnt.predictions["label_assignment"]
    confusion = confusion_counts(test.labels, predicted, len(test.classes))
    with new_folder(folder, overwrite=overwrite) as scratch:
        result.save(scratch)
        write_json(scratch / RESULTS_FILE, summary)
        write_page(
            "stdp.html",
            scratch / REPORT_FILE,
            **summary,
            rows=accuracy_rows(summary),
            learnt=learnt.network,
            silent=np.count_nonzero(predicted < 0),
            fields=fields_figure(learnt.network),
            weights=weights_figure(result),
            rasters=rasters_figure(result),
            confusion=confusion_figure(confusion, test.classes),
        )
    # One left by the experiment that this one replaces would pass for this one's.
    for name in () if result.rewarded else FILES:
        Path(folder, REWARDED_FOLDER, name).unlink(missing_ok=True)


def accuracy_rows(summary: dict[str, Any]) -> list[list[str]]:
    """A table, with its header, of the network beside its controls."""
    accuracy, labelled = summary["accuracy"], summary["labels_used_in_learning"]
    rows = {
        "STDP, after earlier reward" if labelled else "STDP, no labels": accuracy,
        "then with reward": {"label_assignment": accuracy["reward_modulated"]},
        "control: frozen random weights": summary["frozen_control"],
        "control: no network": summary["no_network"],
    }
    shares = {name: [row.get("label_assignment"), row.get("linear")] for name, row in rows.items()}
    return [["", "label assignment", "linear readout"]] + [
        [name, *("" if share is None else f"{share:.2%}" for share in row)]
        for name, row in shares.items()
        if row != [None, None]
    ]


def fields_figure(network: StdpNetwork) -> Figure:
    """Some neurons' weights, summed over their planes, in the order of their classes."""
    named = len(network.weights) == network.outputs
    order = np.argsort(network.labels, kind="stable") if named else np.arange(len(network.weights))
    shown = order[spread_out(len(order), _FIELDS)]
    rows = math.ceil(len(shown) / _FIELD_COLUMNS)
    with figure(11, 1.05 * rows + 0.2) as drawn:
        panels = drawn.subplots(rows, _FIELD_COLUMNS, squeeze=False).ravel()
        for axes in panels:
            axes.axis("off")
        for axes, neuron in zip(panels, shown, strict=False):
            image = network.weights[neuron].sum(axis=0)
            axes.imshow(image, "magma", aspect="equal" if len(image) > 1 else "auto")
            if named:
                label = network.labels[neuron]
                axes.set_title(network.classes[label][:12] if label >= 0 else "silent", size=8)
    return drawn


def weights_figure(result: StdpResult) -> Figure:
    stages = {"random": result.frozen, "after STDP": result.learnt, "after reward": result.rewarded}
    weights = {name: stage.network.weights.ravel() for name, stage in stages.items() if stage}
    bins = np.histogram_bin_edges(np.concatenate(list(weights.values())), 60).tolist()
    with figure(6.5, 2.8) as drawn:
        axes = drawn.subplots()
        for (name, values), colour in zip(
            weights.items(), ("0.5", OFF_COLOUR, ON_COLOUR), strict=False
        ):
            axes.hist(values, bins, histtype="step", color=colour, label=name, log=True)
        axes.set(xlabel="weight", ylabel="synapses")
        axes.legend()
    return drawn


def rasters_figure(result: StdpResult) -> Figure:
    """The input and the output of a few test samples."""
    test = result.parts.test
    shown = spread_out(len(test), _RASTERS)
    with figure(11, 4.4) as drawn:
        grid = drawn.subplots(2, len(shown), sharex="col", sharey="row", squeeze=False)
        for column, index in zip(grid.T, shown, strict=True):
            for axes, trains in zip(column, (result.inputs, result.learnt.spikes), strict=True):
                one = trains.take([index])
                axes.scatter(
                    one.steps / one.step_rate_hz * 1e3, one.indices, 14, OFF_COLOUR, marker="|"
                )
                axes.set(ylim=(-0.02 * one.channels, 1.02 * one.channels))
            column[0].set_title(str(test.sample_ids[index]), size=8)
            column[1].set(xlabel="time (ms)")
        grid[0, 0].set(ylabel="input channel")
        grid[1, 0].set(ylabel="neuron")
    return drawn

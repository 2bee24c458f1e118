"""The report of a deployment."""

from stemnist_neuro.experiments.deployment import Deployment
from stemnist_neuro.files import PathLike
from stemnist_neuro.networks.inputs import spread_out
from stemnist_neuro.reporting.page import write_page
from stemnist_neuro.reporting.robustness_plots import damage_figure, time_figure, writers_figure
from stemnist_neuro.reporting.sample_plots import gallery_figure
from stemnist_neuro.reporting.training_plots import confusion_figure, learning_figure

_GALLERY_SAMPLES = 6


def write_report(deployment: Deployment, path: PathLike, *, overwrite: bool = False) -> None:
    """Write one HTML file that needs nothing else."""
    run, test = deployment.run, deployment.test
    write_page(
        "report.html",
        path,
        overwrite=overwrite,
        deployment=deployment,
        run=run,
        data=test.origin,
        gallery=gallery_figure(test, spread_out(len(test), _GALLERY_SAMPLES)),
        learning=learning_figure(run.training["history"]) if run.training else None,
        writers=writers_figure(deployment.writers) if len(deployment.writers) > 1 else None,
        damage=damage_figure(deployment.integer.accuracy, deployment.damaged),
        over_time=deployment.over_time and time_figure(deployment.over_time),
        confusion=confusion_figure(deployment.integer.confusion(), run.classes),
    )

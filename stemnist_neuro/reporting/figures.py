"""What every figure shares: the style, and saving. pyplot and its global state are not used."""

import base64
import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from stemnist_neuro.errors import require
from stemnist_neuro.files import PathLike, new_file

ON_COLOUR, OFF_COLOUR = "#c0392b", "#2166ac"
DPI = 110

_FORMATS = (".png", ".svg", ".pdf", ".jpg")


@contextmanager
def figure(width_inches: float, height_inches: float) -> Iterator[Figure]:
    """A figure in the project's style. Text stays text: a ``$`` in a name starts no formula."""
    style = {
        "text.parse_math": False,
        "font.size": 9,
        "axes.spines.top": False,
        "axes.spines.right": False,
    }
    with matplotlib.rc_context(style):  # type: ignore[arg-type]
        yield Figure(figsize=(width_inches, height_inches), dpi=DPI, layout="compressed")


def as_data_url(drawn: Figure) -> str:
    """The figure as a PNG that a page can hold."""
    png = io.BytesIO()
    drawn.savefig(png, format="png")
    return "data:image/png;base64," + base64.b64encode(png.getvalue()).decode()


def save_figure(drawn: Figure, path: PathLike, *, overwrite: bool = False) -> None:
    require(
        Path(path).suffix.lower() in _FORMATS,
        f"{path}: a figure's name must end in {', '.join(_FORMATS)}",
    )
    with new_file(path, overwrite=overwrite) as scratch:
        drawn.savefig(scratch)

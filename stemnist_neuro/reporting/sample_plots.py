"""Pictures of single recordings."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.animation import FuncAnimation, PillowWriter
from matplotlib.figure import Figure

from stemnist_neuro.datasets.hdf5 import Pressure
from stemnist_neuro.datasets.recordings import Recordings
from stemnist_neuro.events import Array
from stemnist_neuro.files import PathLike, new_file
from stemnist_neuro.reporting.figures import OFF_COLOUR, ON_COLOUR, figure
from stemnist_neuro.transforms import ToFixedFrames

_SNAPSHOTS = 8
_ANIMATION_FRAMES = 40


@dataclass(frozen=True)
class _View:
    """One sample of some recordings."""

    data: Recordings
    index: int

    @property
    def title(self) -> str:
        name, label = (
            self.data.sample_ids[self.index],
            self.data.classes[self.data.labels[self.index]],
        )
        return f"{name}, class {label} ({self.data.origin})"

    def seconds(self, bins: int) -> Array:
        return np.linspace(0, self.data.duration_us / 1e6, bins + 1)[1:]

    def counts(self, bins: int) -> Array:
        """Events so far at the end of each bin, [bins, rows, columns]."""
        framing = ToFixedFrames(self.data.sensor_size, bins, self.data.duration_us)
        counts: Array = framing(self.data.batch[self.index]).sum(axis=1).cumsum(axis=0)
        return counts

    def draw_raster(self, axes: Any) -> None:
        events, (columns, rows, _) = self.data.batch[self.index], self.data.sensor_size
        for polarity, name, colour in ((1, "ON", ON_COLOUR), (0, "OFF", OFF_COLOUR)):
            part = events[events["p"] == polarity]
            taxel = part["y"].astype(int) * columns + part["x"] + 1
            axes.scatter(
                part["t"] / 1e6,
                taxel,
                14,
                colour,
                marker="|",
                linewidths=1,
                label=f"{len(part)} {name}",
            )
        axes.set(
            xlim=(0, self.data.duration_us / 1e6), ylim=(rows * columns + 1, 0), xlabel="time (s)"
        )


def sample_figure(data: Recordings, index: int, pressure: Pressure | None = None) -> Figure:
    """The paper's Figure 5: pressure so far if it is known, events so far, and the raster."""
    view = _View(data, index)
    rows = [("events so far", view.counts(_SNAPSHOTS))]
    if pressure:
        rows.insert(
            0,
            (
                "pressure so far",
                _above_rest(pressure).cumsum(axis=0)[
                    _frames_at(pressure, view.seconds(_SNAPSHOTS))
                ],
            ),
        )
    with figure(11, 3 + 1.5 * len(rows)) as drawn:
        grid = drawn.add_gridspec(len(rows) + 1, _SNAPSHOTS, height_ratios=[1] * len(rows) + [2])
        for row, (name, images) in enumerate(rows):
            for column, (image, second) in enumerate(
                zip(images, view.seconds(_SNAPSHOTS), strict=True)
            ):
                axes = drawn.add_subplot(grid[row, column])
                _draw_image(axes, image, images.max())
                axes.set(title="" if row else f"{second:.3g} s", ylabel="" if column else name)
        raster = drawn.add_subplot(grid[-1, :], ylabel="taxel")
        view.draw_raster(raster)
        raster.legend(loc="upper right")
        drawn.suptitle(view.title)
    return drawn


def gallery_figure(data: Recordings, indices: Array) -> Figure:
    """A picture and a raster of each of a few samples."""
    with figure(11, 3.9) as drawn:
        grid = drawn.subplots(2, len(indices), squeeze=False)
        for (picture, raster), index in zip(grid.T, indices, strict=True):
            view = _View(data, index)
            image = view.counts(1)[0]
            _draw_image(picture, image, image.max())
            picture.set_title(
                f"{data.classes[data.labels[index]]}: {data.sample_ids[index]}", fontsize=8
            )
            view.draw_raster(raster)
        grid[1, 0].set_ylabel("taxel")
    return drawn


def save_animation(
    path: PathLike,
    data: Recordings,
    index: int,
    pressure: Pressure | None = None,
    *,
    overwrite: bool = False,
) -> None:
    """Write a GIF in real time: the pressure or the newest events, beside all events so far."""
    view = _View(data, index)
    so_far, seconds = view.counts(_ANIMATION_FRAMES), view.seconds(_ANIMATION_FRAMES)
    now = (
        _above_rest(pressure)[_frames_at(pressure, seconds)]
        if pressure
        else np.diff(so_far, axis=0, prepend=0)
    )
    with figure(5.5, 3.2) as drawn, new_file(path, overwrite=overwrite) as scratch:
        left, right = drawn.subplots(1, 2)
        images = _draw_image(left, now[0], now.max()), _draw_image(right, so_far[0], so_far.max())
        left.set_title("pressure" if pressure else "new events")
        right.set_title("events so far")
        drawn.suptitle(view.title)
        clock = drawn.supxlabel("0 s")
        drawn.draw_without_rendering()
        drawn.set_layout_engine("none")

        def show(frame: int) -> Any:
            for image, frames in zip(images, (now, so_far), strict=True):
                image.set_data(frames[frame])
            clock.set_text(f"{seconds[frame]:.2f} s")

        FuncAnimation(drawn, show, _ANIMATION_FRAMES).save(
            scratch, PillowWriter(max(round(1 / seconds[0]), 1))
        )


def _above_rest(pressure: Pressure) -> Array:
    above: Array = np.maximum(pressure.frames - np.median(pressure.frames), 0)
    return above


def _frames_at(pressure: Pressure, seconds: Array) -> Array:
    frames: Array = np.clip(
        np.rint(seconds * pressure.rate_hz).astype(int) - 1, 0, len(pressure.frames) - 1
    )
    return frames


def _draw_image(axes: Any, image: Array, brightest: float) -> Any:
    axes.set(xticks=[], yticks=[])
    aspect = "equal" if min(image.shape) > 1 else "auto"
    return axes.imshow(
        image, "magma", vmin=0, vmax=brightest or 1, aspect=aspect, interpolation="nearest"
    )

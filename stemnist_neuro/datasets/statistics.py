"""The per-class statistics of the STEMNIST paper's Tables 2-8, for any recordings."""

import numpy as np

from stemnist_neuro.datasets.recordings import Recordings
from stemnist_neuro.events import Array

#: In the tables X is the column and Y the row, both counted from 1.
STATISTICS = ("on_events", "off_events", "x_mean", "y_mean", "x_range", "y_range")

#: The means of :data:`STATISTICS` on the official data (Tripathi et al., arXiv:2601.01658).
PAPER_MEANS = {
    "A": (64.76, 65.21, 8.56, 8.75, 7.71, 10.16),
    "B": (78.05, 78.56, 8.89, 8.95, 7.73, 10.81),
    "C": (59.55, 58.54, 8.01, 9.05, 8.23, 9.68),
    "D": (67.85, 68.05, 8.80, 8.92, 8.05, 10.18),
    "E": (69.96, 72.46, 8.43, 8.98, 7.97, 9.96),
    "F": (60.83, 63.00, 8.03, 7.67, 7.27, 9.80),
    "G": (68.83, 67.61, 8.73, 9.20, 7.54, 10.07),
    "H": (64.93, 66.22, 9.07, 8.98, 6.97, 10.14),
    "I": (61.69, 63.74, 8.78, 9.27, 7.31, 9.59),
    "J": (60.70, 61.68, 8.45, 9.32, 7.51, 10.40),
    "K": (65.79, 66.82, 8.39, 9.40, 7.00, 9.93),
    "L": (50.76, 52.71, 8.07, 10.45, 7.65, 9.37),
    "M": (74.66, 75.99, 9.18, 8.79, 9.15, 9.66),
    "N": (66.45, 69.12, 8.93, 9.02, 8.14, 9.61),
    "O": (66.66, 67.09, 8.81, 8.59, 8.36, 9.63),
    "P": (63.60, 65.44, 7.97, 7.67, 6.91, 10.28),
    "Q": (69.76, 70.16, 8.82, 9.14, 8.08, 9.62),
    "R": (72.33, 72.78, 8.84, 8.81, 7.18, 10.14),
    "S": (63.67, 64.02, 8.69, 9.14, 7.20, 9.97),
    "T": (55.49, 57.82, 8.97, 7.73, 8.70, 9.87),
    "U": (61.19, 63.35, 8.78, 9.20, 7.36, 10.06),
    "V": (57.98, 60.65, 9.03, 8.83, 7.81, 9.90),
    "W": (76.28, 78.45, 8.93, 9.20, 9.60, 9.31),
    "X": (62.93, 64.47, 8.58, 9.37, 7.80, 9.58),
    "Y": (63.75, 63.63, 8.95, 8.91, 7.48, 11.39),
    "Z": (71.97, 75.00, 8.58, 9.08, 8.31, 8.75),
    "1": (46.60, 47.69, 8.55, 9.47, 4.02, 10.06),
    "2": (63.65, 65.52, 8.71, 9.69, 8.20, 8.95),
    "3": (65.21, 66.11, 9.03, 9.26, 7.22, 10.33),
    "4": (68.74, 71.69, 8.86, 9.23, 8.45, 10.54),
    "5": (65.26, 67.21, 8.55, 8.61, 7.85, 9.81),
    "6": (59.52, 59.31, 8.40, 9.37, 6.45, 9.80),
    "7": (53.53, 53.91, 9.21, 7.99, 6.91, 10.09),
    "8": (72.05, 72.77, 8.71, 8.75, 6.23, 10.16),
    "9": (69.71, 69.42, 9.26, 7.93, 6.34, 11.15),
}


def sample_statistics(recordings: Recordings) -> Array:
    """:data:`STATISTICS` per sample, [samples, 6]. An empty sample has no position: NaN."""
    batch = recordings.batch
    on = batch.reduce(np.add, batch.events["p"].astype(np.int64))
    axes = batch.events["x"], batch.events["y"]
    means = [batch.mean(axis) + 1 for axis in axes]
    ranges = [batch.reduce(np.maximum, axis) - batch.reduce(np.minimum, axis) for axis in axes]
    table = np.column_stack([on, batch.counts - on, *means, *ranges])
    table[batch.counts == 0, 2:] = np.nan
    return table


def class_statistics(recordings: Recordings) -> dict[str, dict[str, dict[str, float | None]]]:
    """``{class: {statistic: {"mean": ..., "std": ...}}}``; None where there are too few samples."""
    table = sample_statistics(recordings)
    return {
        recordings.classes[label]: dict(
            zip(STATISTICS, map(_summarise, table[recordings.labels == label].T), strict=True)
        )
        for label in np.unique(recordings.labels)
    }


def _summarise(values: Array) -> dict[str, float | None]:
    values = values[~np.isnan(values)]
    return {
        "mean": float(values.mean()) if len(values) else None,
        "std": float(values.std(ddof=1)) if len(values) > 1 else None,
    }

"""Opening a dataset and one epoch of framed batches, beside h5py and Tonic (simulated data)."""

import tempfile
import time
import tracemalloc
from pathlib import Path

import numpy as np
import tonic
from torch.utils.data import DataLoader

from benchmarks.peers import read_table
from benchmarks.timing import show, side_by_side
from stemnist_neuro import STEMNIST, TactileDataset, ToFixedFrames, load_recordings
from stemnist_neuro.datasets.writing import simulate_files
from stemnist_neuro.events import make_events

TONIC_FRAMES = tonic.transforms.ToFrame((16, 16, 2), 100_000, start_time=0, end_time=2_000_000)


class PlainDataset:
    """A loader as the public STEMNIST projects write it."""

    def __init__(self, folder):
        self.files = sorted(folder.rglob("*_spikes.h5"))

    def __len__(self):
        return len(self.files)

    def __getitem__(self, index):
        table = read_table(self.files[index])
        row, column = np.divmod(table["taxel_id"] - 1, 16)
        events = make_events(column, row, table["timestamp"] * 1e6, table["polarity"] > 0)
        # Tonic gives an empty sample one frame, which would not stack with the others.
        return TONIC_FRAMES(events) if len(events) else np.zeros((20, 2, 16, 16), np.int16), 0


def epoch(dataset, workers=0):
    loader = DataLoader(dataset, 64, True, num_workers=workers, persistent_workers=bool(workers))
    return lambda: sum(len(frames) for frames, _ in loader)


def compare(folder, scratch):
    ours, plain = STEMNIST(folder, train=None, transform=ToFixedFrames()), PlainDataset(folder)
    cached = tonic.DiskCachedDataset(plain, str(scratch / f"tonic-{len(ours)}"), compress=False)
    routes = {"STEMNIST with ToFixedFrames": epoch(ours)}
    for workers in (0, 2):
        routes[f"h5py and Tonic's ToFrame, {workers} workers"] = epoch(plain, workers)
        routes[f"Tonic's DiskCachedDataset of frames, {workers} workers"] = epoch(cached, workers)
    show(
        f"One shuffled epoch of {len(ours):,} samples, per sample",
        side_by_side(routes, 3),
        len(ours),
    )
    show("A warm open", side_by_side({"STEMNIST(folder)": lambda: STEMNIST(folder, train=None)}))


def scaling(data):
    print("\nOne epoch in memory")
    for copies in (1, 10):
        tracemalloc.start()
        run = epoch(
            TactileDataset(data.take(np.tile(range(len(data)), copies)), None, ToFixedFrames())
        )
        run()
        peak_mb = tracemalloc.get_traced_memory()[1] / 2**20
        tracemalloc.stop()
        seconds = side_by_side({"": run}, 3)[""]
        print(f"  {copies * len(data):>7,} samples{seconds:>8.2f} s{peak_mb:>8.0f} MB")


with tempfile.TemporaryDirectory() as name:
    scratch = Path(name)
    for part, size in (("small", (2, 10)), ("usual", ())):
        simulate_files(scratch / part, *size)
        time.sleep(2)  # The cache does not trust the time stamps of files this new.
        compare(scratch / part, scratch)
    scaling(load_recordings(scratch / "usual"))

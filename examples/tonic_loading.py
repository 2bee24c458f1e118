"""Load handwriting the Tonic way. With STEMNIST("data"), the same code takes the real dataset."""

import tonic
from torch.utils.data import DataLoader

from stemnist_neuro import SimulatedSTEMNIST, ToFixedFrames, collate_events
from stemnist_neuro.transforms import RandomAffine

raw = SimulatedSTEMNIST(writers=6, repetitions=5)
events, label = raw[0]
print(f"{raw}: the first is {raw.classes[label]}, with {len(events)} events of {events.dtype}")

batch, labels = next(iter(DataLoader(raw, 64, collate_fn=collate_events)))
print(f"An unpadded batch holds {len(batch.events)} events")

transform = tonic.transforms.Compose([RandomAffine(seed=0), ToFixedFrames(n_bins=20)])
framed = SimulatedSTEMNIST(writers=6, repetitions=5, transform=transform)
frames, labels = next(iter(DataLoader(framed, 64, shuffle=True)))
print(f"A framed batch is {list(frames.shape)}")

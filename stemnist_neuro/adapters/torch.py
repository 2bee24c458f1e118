"""Events through torch's DataLoader."""

from collections.abc import Sequence
from typing import Any

from torch.utils.data import default_collate

from stemnist_neuro.events import Array, EventBatch


def collate_events(samples: Sequence[tuple[Array, Any]]) -> tuple[EventBatch, Any]:
    """A ``collate_fn`` for unframed events: one :class:`EventBatch`, unpadded, and the labels."""
    events, labels = zip(*samples, strict=True)
    return EventBatch.from_samples(events), default_collate(list(labels))

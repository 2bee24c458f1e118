"""What every transform shares: one implementation for a batch, which also serves one sample."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, ClassVar

from stemnist_neuro.errors import require
from stemnist_neuro.events import Array, EventBatch, as_events

STEMNIST_SENSOR_SIZE = (16, 16, 2)
STEMNIST_DURATION_US = 2_000_000


class Transform:
    """Call it on one event array, as in Tonic, or on an :class:`EventBatch`."""

    _by_name: ClassVar[dict[str, type[Transform]]] = {}

    def __init_subclass__(cls) -> None:
        Transform._by_name[cls.__name__] = cls

    def __call__(self, events: Array | EventBatch) -> Any:
        if isinstance(events, EventBatch):
            return self.apply(events)
        return self.apply(EventBatch.from_counts(as_events(events), [len(events)]))[0]

    def apply(self, batch: EventBatch) -> Any:
        """Return another batch, or an array whose first axis is the sample."""
        raise NotImplementedError

    def to_json(self) -> dict[str, Any]:
        """Return the class name and settings, as stored in a run."""
        return {"type": type(self).__name__, **asdict(self)}  # type: ignore[call-overload]

    @staticmethod
    def from_json(stored: dict[str, Any]) -> Transform:
        """Rebuild a transform from :meth:`to_json`."""
        settings = {key: tuple(v) if isinstance(v, list) else v for key, v in stored.items()}
        name = str(settings.pop("type"))
        require(name in Transform._by_name, f"the transform {name!r} is unknown; import its class")
        return Transform._by_name[name](**settings)


@dataclass(frozen=True)
class Compose(Transform):
    """Apply transforms in order. Unlike Tonic's, it goes on when a sample is empty."""

    transforms: Sequence[Transform]

    def __post_init__(self) -> None:
        require(
            all(isinstance(transform, Transform) for transform in self.transforms),
            "this Compose takes stemnist_neuro's transforms; mix in others with Tonic's Compose",
        )

    def apply(self, batch: EventBatch) -> Any:
        for transform in self.transforms:
            require(
                isinstance(batch, EventBatch),
                f"{type(transform).__name__} needs events; put it before the framing",
            )
            batch = transform.apply(batch)
        return batch

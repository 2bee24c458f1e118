"""Tonic-style transforms. Each takes one event array or a whole batch."""

from stemnist_neuro.transforms.augmentation import (
    Augmentation,
    RandomAffine,
    RandomDeadTaxels,
    RandomDrop,
    RandomJitter,
    RandomNoise,
    RandomStrokeOrder,
    RandomTimeWarp,
)
from stemnist_neuro.transforms.base import Compose, Transform
from stemnist_neuro.transforms.framing import (
    Framing,
    ToBinaryFrames,
    ToFixedFrames,
    ToHeldFrames,
    ToPolarityMap,
    ToRootFrames,
    ToTimeSurfaces,
)
from stemnist_neuro.transforms.normalisation import Centre, FromFirstContact, Rescale, ToStrokePhase
from stemnist_neuro.transforms.stroke_image import ToStrokeImage

__all__ = [
    "Augmentation",
    "Centre",
    "Compose",
    "Framing",
    "FromFirstContact",
    "RandomAffine",
    "RandomDeadTaxels",
    "RandomDrop",
    "RandomJitter",
    "RandomNoise",
    "RandomStrokeOrder",
    "RandomTimeWarp",
    "Rescale",
    "ToBinaryFrames",
    "ToFixedFrames",
    "ToHeldFrames",
    "ToPolarityMap",
    "ToRootFrames",
    "ToStrokeImage",
    "ToStrokePhase",
    "ToTimeSurfaces",
    "Transform",
]

"""The datasets as Tonic classes: ``dataset[i]`` is ``(events, label)``."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import tonic

from stemnist_neuro.datasets import download
from stemnist_neuro.datasets.load import load_recordings, load_simulated
from stemnist_neuro.datasets.other_sensors import STMNIST_SENSOR_SIZE
from stemnist_neuro.datasets.recordings import STEMNIST_CLASSES, Recordings
from stemnist_neuro.datasets.splits import Split, make_split
from stemnist_neuro.defaults import DEFAULT_SEED, DEFAULT_WRITERS
from stemnist_neuro.encoding import PAPER_THRESHOLD, ThresholdRule
from stemnist_neuro.errors import require
from stemnist_neuro.events import EVENT_DTYPE, SensorSize
from stemnist_neuro.files import PathLike
from stemnist_neuro.transforms import Compose, Transform
from stemnist_neuro.transforms.base import STEMNIST_SENSOR_SIZE

Hook = Callable[..., Any] | None


class TactileDataset(tonic.Dataset):
    """Any data that :func:`load_recordings` reads, such as your own files in the STEMNIST format.

    Parameters
    ----------
    save_to
        Where the data lies: a zip, a folder or a :class:`Recordings`.
    train
        True for the training part, False for the test part, None for every sample.
    transform, target_transform, transforms
        As in Tonic: applied to the events, to the label, and then to both.
    split, seed
        ``"random"``, ``"writers"``, a CSV file or a :class:`Split`; see :func:`make_split`.
    **options
        ``threshold``, ``array_size`` and ``duration_us`` of :func:`load_recordings`.

    Attributes
    ----------
    recordings
        The chosen part, with each sample's id, writer and repetition.
    """

    dtype = EVENT_DTYPE
    ordering = EVENT_DTYPE.names
    sensor_size: SensorSize
    classes: Sequence[str]

    def __init__(
        self,
        save_to: PathLike | Recordings,
        train: bool | None = True,
        transform: Hook = None,
        target_transform: Hook = None,
        transforms: Hook = None,
        *,
        split: Split | PathLike | None = None,
        seed: int = DEFAULT_SEED,
        **options: Any,
    ) -> None:
        place = "" if isinstance(save_to, Recordings) else str(save_to)
        super().__init__(place, transform, target_transform, transforms)
        recordings = self._load(save_to, **options)
        if train is not None:
            parts = make_split(recordings, split, seed)
            recordings = recordings.take(parts.train if train else parts.test)
        self.train = train
        self.recordings = recordings
        self.data, self.targets = recordings.batch, recordings.labels.tolist()
        self.sensor_size, self.classes = recordings.sensor_size, list(recordings.classes)
        self.duration_us = recordings.duration_us

    def _load(self, save_to: Any, **options: Any) -> Recordings:
        return load_recordings(save_to, **options)

    def __len__(self) -> int:
        return len(self.targets)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.recordings.origin}: {len(self)} samples)"

    def __getitem__(self, index: int) -> tuple[Any, Any]:
        events = self.data[index]
        return self._finish(self.transform(events) if self.transform else events, index)

    def __getitems__(self, indices: Sequence[int]) -> list[tuple[Any, Any]]:
        """The DataLoader's way to fetch a batch. Our transforms then run once for all of it."""
        transform = self.transform
        if isinstance(transform, tonic.transforms.Compose):
            steps = transform.transforms
            transform = Compose(steps) if all(isinstance(s, Transform) for s in steps) else None
        overridden = type(self).__getitem__ is not TactileDataset.__getitem__
        if overridden or not isinstance(transform, Transform):
            return [self[index] for index in indices]
        samples = transform(self.data.take(indices))
        return [self._finish(sample, index) for sample, index in zip(samples, indices, strict=True)]

    def _finish(self, sample: Any, index: int) -> tuple[Any, Any]:
        target = self.targets[index]
        if self.target_transform:
            target = self.target_transform(target)
        return self.transforms(sample, target) if self.transforms else (sample, target)


class STEMNIST(TactileDataset):
    """Handwritten A-Z and 1-9 on a 16x16 skin (Tripathi et al., arXiv:2601.01658; CC BY 4.0).

    ``save_to`` is the zip, a folder that holds it zipped or unpacked, or a folder to download it
    into. With ``threshold=``, the raw pressure is encoded with that rule instead.
    """

    url, filename, file_md5, file_sha256 = (
        download.URL,
        download.FILE_NAME,
        download.MD5,
        download.SHA256,
    )
    sensor_size = STEMNIST_SENSOR_SIZE
    classes = STEMNIST_CLASSES

    def _load(self, save_to: Any, **options: Any) -> Recordings:
        path = download.find_or_download(Path(save_to).expanduser(), self.url, self.file_sha256)
        return load_recordings(path, **options).with_classes(STEMNIST_CLASSES)

    def download(self) -> None:
        download.download(Path(self.location_on_system), self.url, self.file_sha256)


class SimulatedSTEMNIST(TactileDataset):
    """Simulated handwriting with STEMNIST's classes, shape and statistics. It needs no files.

    Takes the arguments of :class:`TactileDataset` after ``save_to``, which is optional and unused,
    and ``writers``, ``repetitions``, ``simulation_seed`` and ``threshold``.
    """

    sensor_size = STEMNIST_SENSOR_SIZE
    classes = STEMNIST_CLASSES

    def __init__(self, save_to: PathLike = "", *args: Any, **kwargs: Any) -> None:
        super().__init__(save_to, *args, **kwargs)

    def _load(  # type: ignore[override]
        self,
        save_to: Any,
        writers: int = DEFAULT_WRITERS,
        repetitions: int | None = None,
        simulation_seed: int = 0,
        threshold: ThresholdRule = PAPER_THRESHOLD,
    ) -> Recordings:
        return load_simulated(writers, repetitions, simulation_seed, threshold)


class STMNIST(TactileDataset):
    """Handwritten digits on a 10x10 skin (See et al., arXiv:2005.04319), from your own copy."""

    sensor_size = STMNIST_SENSOR_SIZE

    def _load(self, save_to: Any, **options: Any) -> Recordings:
        own_folder = Path(save_to).expanduser() / "STMNIST"
        recordings = load_recordings(own_folder if own_folder.is_dir() else save_to, **options)
        require(recordings.sensor_size == STMNIST_SENSOR_SIZE, f"{save_to}: is not ST-MNIST data")
        digits = tuple("0123456789")
        return (
            recordings.with_classes(digits)
            if set(recordings.classes) <= set(digits)
            else recordings
        )


class EvTouch(TactileDataset):
    """Ev-Objects or a sibling: grasps on a 39-taxel fingertip (Gu et al., IROS 2020)."""

    def _load(self, save_to: Any, **options: Any) -> Recordings:
        recordings = load_recordings(save_to, **options)
        require(recordings.sensor_size[1] == 1, f"{save_to}: is not EvTouch data")
        return recordings

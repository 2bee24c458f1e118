"""Recordings as the input spikes of an STDP network, in the code that its model names."""

from stemnist_neuro.adapters.brian import SpikeTrains, to_spike_trains
from stemnist_neuro.datasets.recordings import Recordings
from stemnist_neuro.events import SensorSize
from stemnist_neuro.networks.biophysical import codes
from stemnist_neuro.networks.biophysical.models import StdpModel

#: By then the default neuron's input conductance has decayed to a billionth.
_TAIL_US = 25_000
_SAMPLES_AT_ONCE = 512


def input_shape_of(model: StdpModel, sensor_size: SensorSize) -> tuple[int, int, int]:
    if model.code == "stroke":
        return model.phases, model.side, model.side
    columns, rows, planes = sensor_size
    if model.afferents:
        planes = len(model.afferents.populations)
    return planes * (model.phases if model.code == "counts" else 1), rows, columns


def to_inputs(
    model: StdpModel, data: Recordings, sensor_size: SensorSize, duration_us: int
) -> SpikeTrains:
    """``data`` has passed the model's afferents, if any. The other two are the network's own."""
    if model.code == "stream":
        tail_us = _TAIL_US if model.skip_silence else None
        return to_spike_trains(
            data.batch, data.sensor_size, data.duration_us, defer_collisions=True, tail_us=tail_us
        )
    volleys = []
    for first in range(0, len(data), _SAMPLES_AT_ONCE):
        batch = data.batch.take(range(first, min(first + _SAMPLES_AT_ONCE, len(data))))
        if model.code == "counts":
            maps = codes.count_maps(batch, data.sensor_size, duration_us, model.phases)
        else:
            # The afferent populations are stacked; a stroke is drawn from them all.
            batch = batch.with_fields(y=batch.events["y"] % sensor_size[1])
            maps = codes.stroke_maps(batch, data.sensor_size, model.side, model.phases)
        volleys.append(codes.to_volleys(maps))
    return SpikeTrains.join(volleys)

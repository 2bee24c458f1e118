import numpy as np
import pytest
from hypothesis import given

from stemnist_neuro import InputError, to_spike_trains, to_timed_array
from stemnist_neuro.datasets.load import load_simulated
from stemnist_neuro.events import make_events
from tests.events import batches


def test_every_event_fires_once_on_its_own_frame(brian):
    batch = load_simulated(2, 1).batch.take([0, 40])
    trains = to_spike_trains(batch)
    brian.defaultclock.dt = trains.dt
    monitor = brian.SpikeMonitor(source := trains.generator())
    brian.Network(source, monitor).run(trains.duration)
    events = batch.events
    frames = batch.owners * 240 + events["t"] * 120 // 10**6
    channels = events["p"].astype(int) * 256 + events["y"] * 16 + events["x"]
    fired = zip(np.round(monitor.t_ * 120, 6), monitor.i, strict=True)
    assert sorted(fired) == sorted(zip(frames, channels, strict=True))


@given(batches())
def test_deferred_spikes_are_all_kept_and_none_shares_a_step(batch):
    trains = to_spike_trains(batch, step_rate_hz=2, defer_collisions=True, tail_us=0)
    assert np.diff(trains.offsets).tolist() == batch.counts.tolist()
    assert len(set(zip(trains.steps, trains.indices, strict=True))) == len(batch.events)


def test_a_collision_or_a_wrong_clock_is_refused(brian):
    with pytest.raises(InputError, match="two events on channel 0"):
        to_spike_trains(make_events(0, 0, [0, 10], 0))
    with pytest.raises(InputError, match=r"defaultclock\.dt"):
        to_spike_trains(make_events(0, 0, [0], 0)).generator()


def test_each_pressure_frame_holds_for_its_own_steps(brian):
    frames = np.arange(2 * 6 * 2).reshape(2, 6, 1, 2)
    brian.defaultclock.dt = brian.second / 1200
    table = {"pressure": to_timed_array(frames, 120)}
    group = brian.NeuronGroup(2, "p = pressure(t, i) : 1", namespace=table)
    monitor = brian.StateMonitor(group, "p", record=True)
    brian.Network(group, monitor).run(120 * brian.defaultclock.dt)
    assert np.array_equal(monitor.p.T, frames.reshape(12, 2).repeat(10, axis=0))


def test_statements_run_before_each_sample(brian):
    trains = to_spike_trains(
        load_simulated(2, 1).batch.take([0, 1, 2]), tail_us=0, step_rate_hz=120
    )
    brian.defaultclock.dt = trains.dt
    source, counter = trains.generator(), brian.NeuronGroup(1, "n : 1")
    link = brian.Synapses(source, counter, on_pre="n += 1")
    link.connect()
    monitor = brian.StateMonitor(counter, "n", record=True, when="end")
    network = brian.Network(source, counter, link, monitor, *trains.at_each_start(counter, "n = 0"))
    network.run(trains.duration)
    assert monitor.n[0, trains.starts[1:] - 1].tolist() == np.diff(trains.offsets).tolist()

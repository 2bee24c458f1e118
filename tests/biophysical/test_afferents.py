import numpy as np
import pytest

from stemnist_neuro import Afferents, InputError, respond_to_events, respond_to_pressure
from stemnist_neuro.datasets.load import load_simulated
from stemnist_neuro.networks.biophysical.afferent_models import RA1, RA2, SA1, SA2
from tests.biophysical import touchsim
from tests.biophysical.touchsim import DEPTHS_MM, FREQUENCIES_HZ, WINDOWS_S, within


@pytest.fixture(scope="module")
def ramps():
    return touchsim.spike_times(map(touchsim.ramp_and_hold, DEPTHS_MM))


def counts(trials, window):
    return np.array([len(within(times, WINDOWS_S[window])) for times in trials])


def irregularity(times):
    intervals = np.diff(within(times, WINDOWS_S["hold"]))
    return intervals.std() / intervals.mean()


def test_sa1_holds_linearly_within_touchsims_range(ramps, reference):
    ours, theirs = counts(ramps["SA1"], "hold"), touchsim.their_hold_spikes(reference)
    assert np.all((theirs.min(axis=1) <= ours) & (ours <= theirs.max(axis=1)))
    assert np.corrcoef(DEPTHS_MM, ours)[0, 1] > 0.995


@pytest.mark.parametrize("name", ["RA1", "RA2"])
def test_rapidly_adapting_afferents_mark_onset_and_release_only(ramps, name):
    assert not counts(ramps[name], "hold").any()
    assert counts(ramps[name], "onset").all()
    assert counts(ramps[name], "offset").all()


def test_sa2_is_sustained_and_more_regular_than_sa1(ramps):
    for sa1, sa2 in zip(ramps["SA1"], ramps["SA2"], strict=True):
        assert len(within(sa2, (0.85, 1.05)))
        assert irregularity(sa2) < irregularity(sa1)


def test_vibration_thresholds_are_within_a_factor_of_three_of_touchsims(reference):
    found = touchsim.our_thresholds_um()
    for name, (low, high) in {"RA1": (20, 150), "RA2": (200, 400)}.items():
        ours, theirs = found[name], np.median(touchsim.their_thresholds_um(reference, name), axis=0)
        best = np.array(FREQUENCIES_HZ)[ours == ours.min()]
        assert low <= best.min() <= best.max() <= high
        ratios = ours[np.isfinite(theirs)] / theirs[np.isfinite(theirs)]
        assert np.all((ratios > 1 / 3) & (ratios < 3))


def test_on_any_geometry_sa2_reaches_further_and_noise_is_seeded_in_both_modes():
    afferents = Afferents.named("SA1", "SA2", positions_mm=[(0, 0, 0), (0, 0, 7)], noise=1)
    press = np.zeros((60, 1, 2))
    press[5:, 0, 0] = 150

    def respond(**options):
        return list(respond_to_pressure([press, press], 120, afferents, **options))

    first, second = respond(seed=1)
    assert set(first[["x", "y"]].tolist()) == {(0, 0), (0, 1), (1, 1)}
    assert first.tolist() != second.tolist()
    assert first.tolist() == respond(seed=1, mode="runtime")[0].tolist()
    assert first.tolist() != respond(seed=2)[0].tolist()


def test_a_sample_does_not_depend_on_those_before_it():
    data = load_simulated(2, 1)
    together, alone = (respond_to_events(data.take(part)) for part in ([0, 9, 20], [20]))
    assert together.sensor_size == (16, 64, 1)
    assert set(alone.batch.events["y"] // 16) == {0, 1, 2, 3}
    assert together.batch[2].tolist() == alone.batch[0].tolist()


def test_the_commands_files_feed_training_stdp_and_spiketact(cli, layout, tmp_path):
    files = tmp_path / "afferents"
    made = cli("afferents", layout, "--out", files, "--json").json
    assert (made["drive"], made["samples"]) == ("pressure", 140)
    assert cli("info", files, "--json").json["events"] == sum(made["spikes"].values())
    options = "--populations", 4, "--out", tmp_path / "a.npy", "--json"
    assert cli("spiketact", "tokenize", files, *options).json["dimensions"] == 16 * 4 * 2
    options = "--model", "paper-snn", "--epochs", 1, "--out", tmp_path / "run"
    assert cli("train", "--data", files, *options).status == 0


def test_a_changed_parameter_reaches_the_simulation(ramps):
    numb = SA1.with_parameters(threshold_mv=40)
    found = touchsim.spike_times([touchsim.ramp_and_hold(1)], populations=(numb, RA1, SA2, RA2))
    assert 0 < len(found["SA1"][0]) < len(ramps["SA1"][2])


def test_wrong_positions_are_refused():
    with pytest.raises(InputError, match="1 positions were given for 2x2"):
        list(respond_to_pressure([np.zeros((3, 2, 2))], 120, Afferents(positions_mm=[(0, 0)])))

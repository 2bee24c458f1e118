import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stemnist_neuro import (
    CausalThreshold,
    FixedThreshold,
    InputError,
    PercentileThreshold,
    encode_pressure,
    load_pressure,
)
from stemnist_neuro.encoding import parse_threshold, threshold_name

seeds = st.integers(0, 2**32)


def pressure(seed):
    rng = np.random.default_rng(seed)
    return (rng.integers(256, size=(12, 3, 4)) * (rng.random((12, 3, 4)) < 0.4)).astype(np.uint8)


def test_the_official_raw_file(reference):
    ((_, raw),) = load_pressure(reference / "stemnist/AT_A_1.h5")
    encoded = encode_pressure(raw.frames)
    assert (encoded.threshold, *np.bincount(encoded.events["p"])) == (19, 65, 69)


@given(seeds)
def test_the_papers_equations_in_a_plain_loop(seed):
    changes = np.diff(pressure(seed).astype(int), axis=0)
    level = max(np.percentile(np.abs(changes[changes != 0]), 90), 4)
    expected = [
        (x, y, -(-(f + 1) * 10**6 // 120), change > 0)
        for (f, y, x), change in np.ndenumerate(changes)
        if abs(change) > level
    ]
    assert encode_pressure(pressure(seed)).events.tolist() == expected


@given(st.lists(st.floats(0, 255), min_size=1, max_size=60), st.floats(0, 100))
def test_the_percentile_is_numpys_to_the_last_bit(changes, percentile):
    found = PercentileThreshold(percentile, floor=0)(np.array(changes))
    assert found == np.percentile(changes, percentile)


@given(seeds, st.sampled_from([0, 30, 50, 100]))
def test_the_causal_rule_uses_earlier_frames_only(seed, percentile):
    rule, sizes = CausalThreshold(percentile), np.abs(np.diff(pressure(seed).astype(int), axis=0))
    expected = [int(np.sum(sizes[f] > rule(sizes[:f].ravel()))) for f in range(len(sizes))]
    times = encode_pressure(pressure(seed), 1, rule).events["t"]
    assert np.bincount(times // 10**6 - 1, minlength=len(sizes)).tolist() == expected


@pytest.mark.parametrize("rule", [PercentileThreshold(85, 3), FixedThreshold(7), CausalThreshold()])
def test_a_rules_name_reads_back(rule):
    assert parse_threshold(threshold_name(rule)) == rule


@pytest.mark.parametrize("frames", [np.zeros((4, 4)), np.full((2, 2, 2), np.nan)])
def test_bad_pressure_is_refused(frames):
    with pytest.raises(InputError, match="pressure"):
        encode_pressure(frames)

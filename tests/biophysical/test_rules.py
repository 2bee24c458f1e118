import numpy as np
import pytest

from stemnist_neuro import InputError
from stemnist_neuro.networks.biophysical.plasticity import Plasticity
from stemnist_neuro.networks.biophysical.rules import Rule


def changes(brian, rule, pre_ms, post_ms, reward_at_ms=None, **parameters):
    """The change of one synapse for each row of spike times."""
    brian.defaultclock.dt, count = brian.ms, len(pre_ms)

    def source(times):
        indices = np.arange(count).repeat(np.shape(times)[1])
        return brian.SpikeGeneratorGroup(count, indices, np.ravel(times) * brian.ms)

    pre, cue = source(pre_ms), source(post_ms)
    events = {"paid": f"t_in_timesteps == {reward_at_ms or 0}"}
    post = brian.NeuronGroup(
        count, "v : 1\nreward = 0.5 : 1", threshold="v > 0", reset="v = 0", events=events
    )
    force = brian.Synapses(cue, post, on_pre="v = 1")
    force.connect(j="i")
    cue.when, force.pre.when = "start", "before_thresholds"
    plastic = Plasticity(pre, post, rule, reward_event=reward_at_ms and "paid", **parameters)
    plastic.synapses.connect(j="i")
    plastic.synapses.w = 0.5
    brian.Network(pre, cue, post, force, *plastic.objects).run(200 * brian.ms)
    return plastic.synapses.w[:] - 0.5


def test_the_pair_window_is_the_analytic_one(brian):
    lags = np.array([-60, -20, -5, -1, 1, 5, 20, 60])
    found = changes(brian, "pair", np.full((8, 1), 70), 70 + lags[:, None], tau_minus_ms=30)
    expected = np.where(lags > 0, 0.01 * np.exp(-lags / 20), -0.0105 * np.exp(lags / 30))
    assert found == pytest.approx(expected, rel=1e-9)


def test_the_triplet_term_needs_an_earlier_output_spike(brian):
    (found,) = changes(brian, "triplet", [[30]], [[10, 40]])
    potentiation = np.exp(-10 / 20) * (0.01 + 0.005 * np.exp(-30 / 125))
    assert found == pytest.approx(potentiation - 0.0105 * np.exp(-20 / 20), rel=1e-9)


def test_reward_turns_decayed_eligibility_into_weight(brian):
    (found,) = changes(brian, "causal", [[10]], [[20]], 120, plastic=0, tau_eligibility_ms=200)
    assert found == pytest.approx(0.5 * 0.01 * np.exp(-10 / 20) * np.exp(-100 / 200), rel=1e-9)


def test_your_own_rule(brian):
    rule = Rule("dx/dt = -x/tau : 1", "x = 1", on_post="0.1*x*(1 - w)", parameters={"tau_ms": 10})
    assert changes(brian, rule, [[5, 10]], [[20]]) == pytest.approx([0.05 / np.e], rel=1e-9)


@pytest.mark.parametrize("text", ["__import__", "x.real", "f('a')"])
def test_equations_hold_arithmetic_only(text):
    with pytest.raises(InputError, match="arithmetic"):
        Rule(on_post=text)

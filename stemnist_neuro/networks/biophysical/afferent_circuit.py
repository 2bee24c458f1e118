"""Afferent populations as Brian2 objects.

A taxel's spike says that its indentation has changed, and a table says by how much. Pressure and
events thus share one circuit, and a taxel at rest costs nothing.
"""

import brian2 as b2
import numpy as np
from scipy.spatial import KDTree

from stemnist_neuro.errors import require
from stemnist_neuro.networks.biophysical.afferent_models import MEMBRANE
from stemnist_neuro.networks.biophysical.circuit import Circuit, at_rest, share
from stemnist_neuro.networks.biophysical.jobs import CLEAR, MAX_SAMPLES_PER_JOB, MAX_SYNAPSES

#: In standard deviations. A field is down to about a hundredth there.
_FIELD_REACH = 3


def build(
    populations: list[tuple[str, float]],
    positions_mm: list[list[float]],
    units: dict[str, str],
    step_rate_hz: float,
    changes: int,
    noise_draws: int,
) -> Circuit:
    """``populations`` holds each one's transduction and field. The last two are table sizes."""
    circuit, tree = Circuit(step_rate_hz, units, cues=1), KDTree(positions_mm)
    circuit.table("changes", (changes,))
    taxels = circuit.generator("taxels", len(positions_mm))
    skin = circuit.group("cursors", len(taxels), "cursor : 1")
    advance = circuit.synapses("advance", taxels, skin, on_pre="cursor += 1", delay=0 * b2.second)
    advance.connect(j="i")
    advance.pre.when = "after_synapses"
    if noise_draws:
        circuit.table("white", (noise_draws,))
        circuit.table("shifts", (MAX_SAMPLES_PER_JOB,))
    for index, (transduction, field_mm) in enumerate(populations):
        noise, restart = _noise(noise_draws, index * len(taxels), len(populations) * len(taxels))
        group = circuit.group(
            f"population{index}",
            len(taxels),
            f"{transduction}\n{MEMBRANE}\n{noise}",
            prefix=f"p{index}_",
            threshold="v > threshold",
            reset="v = 0*volt\nadaptation += jump",
            refractory="t_refractory",
        )
        circuit.on_cue(CLEAR, group, at_rest(group, restart))
        circuit.monitor(group)
        require(
            tree.count_neighbors(tree, _FIELD_REACH * field_mm) <= MAX_SYNAPSES,
            f"a field of {field_mm:g} mm takes over {MAX_SYNAPSES:,} synapses; check the pitch",
        )
        near = tree.sparse_distance_matrix(tree, _FIELD_REACH * field_mm, output_type="ndarray")
        near.sort(order=["i", "j"])
        field = circuit.synapses(
            f"field{index}",
            taxels,
            group,
            model="share : 1 (constant)",
            on_pre="depth_post += share*changes(cursor*second)*metre",
            delay=0 * b2.second,
        )
        share(field, "cursor", skin, "cursor", "i")
        field.connect(i=near["i"], j=near["j"])
        field.share = np.exp(-0.5 * (near["v"] / field_mm) ** 2)
    return circuit


def _noise(draws: int, first: int, neurons: int) -> tuple[str, str]:
    """The equation of ``jitter``, and what restarts it for a sample.

    Brian2's own generators differ between its modes. So each neuron reads its own stretch of a
    table of seeded numbers, from a place that is drawn anew for each sample.
    """
    if not draws:
        return "jitter = 0*volt : volt", ""
    white = f"white(((place + t_in_timesteps) % {draws})*second)"
    return (
        f"jitter = noise*sqrt(2*tau_m/dt)*{white} : volt\nplace : 1\nsample : 1",
        f"place = shifts(sample*second) + (i + {first})*{draws // neurons} - t_in_timesteps\n"
        "sample += 1",
    )

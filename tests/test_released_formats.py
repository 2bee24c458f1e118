"""``released/N`` holds small files of format version N, and what the release that wrote them read.

They are simulated. Never write them again.
"""

import json
from dataclasses import replace
from pathlib import Path

import pytest

from stemnist_neuro import Run, StdpNetwork, load_recordings, quantize, run_integer

FOLDER = Path(__file__).parent / "released" / "1"
EXPECTED = json.loads((FOLDER / "expected.json").read_text())


@pytest.fixture(scope="module")
def data():
    return load_recordings(FOLDER / "recordings")


@pytest.mark.parametrize("kind", ["RawCharacters", "ProcessedSpikes"])
def test_recordings(kind):
    found = load_recordings(FOLDER / "recordings" / kind)
    times = found.batch.events["t"]
    assert (len(times), times.mean()) == (EXPECTED["events"], EXPECTED["mean_t"])
    assert (found.origin, found.sample_ids.tolist()) == ("simulated", ["SIM01_A_1"])


@pytest.mark.parametrize("model", ["tactile-snn", "streaming-snn"])
def test_runs(data, model):
    run = Run.load(FOLDER / model)
    response = run_integer(quantize(run), run.frames(data.batch))
    found = {"scores": response.scores[0].tolist(), "spikes": response.spike_counts[0].tolist()}
    assert found == EXPECTED[model]


def test_stdp_networks(data):
    network = replace(StdpNetwork.load(FOLDER / "stdp"), mode="runtime")
    spikes = network.respond(network.encode(data))
    assert [spikes.indices.tolist(), spikes.steps.tolist()] == EXPECTED["stdp"]
    assert network.threshold == ""

"""The file's layout. ``benchmarks/interchange.py`` runs it in lava-dl's own loader."""

import h5py
import numpy as np
import pytest

from stemnist_neuro import InputError, export_netx
from tests.networks.examples import EVERY_KIND, random_integers


def test_the_papers_snn_with_its_pools_as_convolutions(small_run, tmp_path):
    run, _ = small_run
    export_netx(run, tmp_path / "a.net")
    with h5py.File(tmp_path / "a.net") as file:
        layers = [file[f"layer/{index}"] for index in range(len(file["layer"]))]
        kinds = [layer["type"][0].decode() for layer in layers]
        first = run.integer_network.layers[0]
        assert np.array_equal(layers[1]["weight"], first.weight * 2.0**first.weight_exp)
        assert layers[1]["neuron/vThMant"][()] == first.vth
    assert kinds == ["input", "conv", "conv", "conv", "conv", "flatten", "dense"]


def test_what_netx_cannot_hold_is_refused_by_layer(tmp_path):
    integer = random_integers(EVERY_KIND, np.random.default_rng(0), saturating=True)
    with pytest.raises(InputError, match="layer a: NetX"):
        export_netx(integer, tmp_path / "a.net")
    assert not list(tmp_path.iterdir())

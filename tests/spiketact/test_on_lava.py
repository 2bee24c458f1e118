import numpy as np
import pytest

from stemnist_neuro import SpikeTactFormatter, tokenize_on_lava

pytestmark = pytest.mark.usefixtures("lava")


def test_the_authors_tokens(cli, author, tmp_path):
    np.save(tmp_path / "in.npy", author["spikes"][::20])
    options = "--backend", "lava", "--out", tmp_path / "out.npy", "--json"
    assert cli("spiketact", "tokenize", tmp_path / "in.npy", *options).json["samples"] == 60
    assert np.array_equal(np.load(tmp_path / "out.npy"), author["tokens"][::20])


@pytest.mark.parametrize(
    "options",
    [
        {"fixed_point": False},
        {"stepwise": True},
        {"stepwise": True, "fixed_point": False},
        {"stock": True},
    ],
    ids=str,
)
def test_uneven_groups_partial_bins_and_clipping(options):
    formatter = SpikeTactFormatter(bin_steps=7, groups=14, levels=4)
    spikes = np.random.default_rng(0).poisson(0.25, (3, 84, 45))
    assert (formatter.count(spikes) > 3).any()
    assert np.array_equal(tokenize_on_lava(spikes, formatter, **options), formatter(spikes))


def test_stock_processes_give_the_authors_tokens(author):
    assert np.array_equal(
        tokenize_on_lava(author["spikes"][::400], stock=True), author["tokens"][::400]
    )

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stemnist_neuro import InputError, SpikeTactFormatter, SpikeTactTouches, simulate_touches
from stemnist_neuro.spiketact.features import token_features
from tests.events import batches

settings = st.builds(SpikeTactFormatter, st.integers(1, 40), st.integers(1, 21), st.integers(2, 9))


def random_spikes(seed, steps):
    return np.random.default_rng(seed).poisson(0.1, (84, steps))


def test_the_authors_tokens_and_features(author):
    tokens = SpikeTactFormatter()(author["spikes"])
    assert np.array_equal(tokens, author["tokens"])
    assert np.allclose(token_features(tokens), author["features"], rtol=0, atol=1e-5)


@given(settings, st.integers(1, 90), st.integers(0, 2**32))
def test_uneven_groups_and_a_partial_bin_against_a_plain_loop(formatter, steps, seed):
    spikes = random_spikes(seed, steps)
    expected = np.zeros((-(-steps // formatter.bin_steps), formatter.groups, 4), int)
    for group, sites in enumerate(np.array_split(range(21), formatter.groups)):
        for step in range(steps):
            expected[step // formatter.bin_steps, group] += (
                spikes[:, step].reshape(4, 21)[:, sites].sum(1)
            )
    expected = expected.reshape(len(expected), -1)
    assert np.array_equal(formatter.count(spikes), expected)
    assert np.array_equal(formatter(spikes), expected.clip(max=formatter.levels - 1))


@given(settings, st.lists(st.integers(0, 60), max_size=8), st.integers(0, 2**32))
def test_a_stream_gives_the_batchs_tokens(formatter, cuts, seed):
    spikes, stream = random_spikes(seed, 60), formatter.stream()
    tokens = [stream.push(piece) for piece in np.split(spikes, sorted(cuts), axis=1)]
    assert np.array_equal(np.concatenate([*tokens, stream.flush()]), formatter(spikes))


@given(batches())
def test_events_by_patch_and_polarity(batch):
    formatter = SpikeTactFormatter.for_taxels(patch=5, bin_ms=300, levels=1000)
    by_polarity = formatter(batch).reshape(len(batch), -1, 2).sum(axis=1)
    assert by_polarity.tolist() == [np.bincount(s["p"], minlength=2).tolist() for s in batch]


def test_the_tonic_dataset_gives_the_arrays_tokens():
    dataset = SpikeTactTouches(train=None, transform=SpikeTactFormatter(), per_class=2)
    spikes, labels = simulate_touches(2)
    assert np.array_equal([tokens for tokens, _ in dataset], SpikeTactFormatter()(spikes))
    assert dataset.targets == labels.tolist()


@pytest.mark.parametrize(
    ("spikes", "cause"),
    [
        (np.zeros((2, 83, 50)), "84 channels"),
        (np.zeros((2, 50, 84)), "transposed"),
        (np.full((2, 84, 50), -1), "negative"),
        (np.full((2, 84, 50), np.nan), "NaN"),
        (np.full((2, 84, 50), 0.5), "whole numbers"),
    ],
)
def test_bad_spikes_are_refused(cli, tmp_path, spikes, cause):
    with pytest.raises(InputError, match=cause):
        SpikeTactFormatter()(spikes)
    np.save(tmp_path / "in.npy", spikes)
    cli("spiketact", "tokenize", tmp_path / "in.npy", "--out", tmp_path / "out.npy").refused(
        "in.npy", cause
    )
    assert not (tmp_path / "out.npy").exists()


def test_a_real_skins_signed_shifts_give_tokens_while_it_is_pressed(cli, reference, tmp_path):
    source = reference / "fbg/indentations.npz"
    assert (
        cli("spiketact", "tokenize", source, "--fbg-hz", 100, "--out", tmp_path / "a.npy").status
        == 0
    )
    tokens = np.load(tmp_path / "a.npy")
    assert tokens.shape == (8, 700, 28)
    with np.load(source) as stored:
        forces = [np.abs(stored[f"force_{n}"]).reshape(700, -1).sum(axis=1) for n in range(8)]
    for sa1, force in zip(tokens[..., ::4].sum(axis=2), forces, strict=True):
        assert sa1[force > force.max() / 2].mean() > 1.5 * sa1[force < force.max() / 10].mean()

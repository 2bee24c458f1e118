import numpy as np
import pytest
import torch
from sklearn.linear_model import LogisticRegression

from stemnist_neuro import SpikeTactFormatter, TokenEmbedding, simulate_touches
from stemnist_neuro.experiments.spiketact.extensions import Transformer, drift
from stemnist_neuro.experiments.spiketact.protocol import cross_validate
from stemnist_neuro.experiments.spiketact.softmax import fit_softmax
from stemnist_neuro.spiketact.features import conjunction_features, token_features


def test_accuracy_on_the_authors_spikes(author):
    features, labels = author["features"], author["labels"]
    assert cross_validate(features[:800], labels[:800]).accuracy >= 0.995
    assert cross_validate(features, labels).accuracy == pytest.approx(0.904, abs=0.015)
    assert cross_validate(conjunction_features(author["tokens"]), labels).accuracy >= 0.94


def test_our_simulator_lands_near_the_authors(author):
    spikes, labels = simulate_touches()
    tokens = SpikeTactFormatter()(spikes)
    ours, theirs = (t.reshape(6, -1).mean(axis=1) for t in (tokens, author["tokens"]))
    assert ours == pytest.approx(theirs, rel=0.15)
    assert cross_validate(token_features(tokens), labels).accuracy == pytest.approx(0.904, abs=0.03)


def test_the_classifier_is_scikit_learns():
    rng = np.random.default_rng(0)
    features, labels = rng.normal(size=(60, 5)), rng.integers(3, size=60)
    theirs = LogisticRegression(C=1 / (0.01 * 60), tol=1e-8).fit(features, labels)
    assert np.allclose(fit_softmax(features, labels[None], 0.01)[0][:, 0], theirs.coef_, atol=1e-3)


@pytest.mark.parametrize("given", [False, True])
def test_the_command(cli, tmp_path, given):
    spikes, labels = simulate_touches(10)
    names = np.array(["<b>x", "b", "c", "d", "e", "f"])
    np.savez(tmp_path / "a.npz", spikes=spikes, labels=names[labels])
    source = ("--data", tmp_path / "a.npz") if given else ("--per-class", 10)
    options = "--permutations", 5, "--out", tmp_path / "out", "--json"
    accuracy = cli("reproduce", "spiketact", *source, *options).json["accuracy"]
    assert accuracy["all_classes" if given else "six_class"] > 0.6
    page = (tmp_path / "out/report.html").read_text()
    assert ("force statistics" in page) != given
    assert "<b>x" not in page


def test_the_embedding_has_the_shape_of_inputs_embeds():
    tokens = SpikeTactFormatter()(simulate_touches(1)[0])
    embedded = TokenEmbedding(64, bins_per_token=8)(tokens)
    assert (embedded.shape, embedded.dtype, embedded.requires_grad) == (
        (6, 13, 64),
        torch.float32,
        True,
    )


def test_the_spiking_transformer_learns(author):
    tokens, labels = author["tokens"][:800], author["labels"][:800].astype(np.int64)
    predicted = Transformer(seed=0, epochs=8)(tokens[::2], labels[::2], tokens[1::2])
    assert np.mean(predicted == labels[1::2]) > 0.85


def test_drift_costs_a_frozen_network_accuracy():
    rows = drift(per_class=50, seed=0).rows
    assert rows["drift 0"]["STDP, frozen"].ours > rows["drift 1.5"]["STDP, frozen"].ours > 1 / 6

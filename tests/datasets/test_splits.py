import numpy as np
import pytest

from stemnist_neuro import PAPER_SEEDS, InputError, k_folds, load_recordings, make_split
from stemnist_neuro.datasets.load import load_simulated
from stemnist_neuro.datasets.splits import hold_out


@pytest.fixture(scope="module")
def data():
    return load_simulated(writers=6, repetitions=5)


def names(data, indices):
    return set(data.sample_ids[indices].tolist())


def test_each_of_the_papers_seeds_gives_its_own_stratified_split(data):
    splits = [make_split(data, "random", seed) for seed in PAPER_SEEDS]
    for split in splits:
        assert set(np.bincount(data.labels[split.test])) == {6}
        assert sorted([*split.train, *split.test]) == list(range(len(data)))
    assert len({tuple(split.test) for split in splits}) == 5


@pytest.mark.parametrize("kind", ["random", "writers"])
def test_the_order_of_the_samples_does_not_matter(data, kind):
    shuffled = data.take(np.random.default_rng(0).permutation(len(data)))
    assert names(shuffled, make_split(shuffled, kind).test) == names(
        data, make_split(data, kind).test
    )


def test_a_split_is_the_same_on_every_machine(reference):
    data = load_recordings(reference / "stemnist/reencoded.zip")
    assert data.sample_ids[make_split(data).test[:3]].tolist() == ["AT_A_3", "AT_A_5", "AT_A_9"]
    assert sorted(set(data.writers[make_split(data, "writers").test])) == [
        "CZ",
        "DA",
        "LM",
        "LY",
        "QM",
        "SH",
        "WL",
    ]


@pytest.mark.parametrize("by_writer", [False, True])
def test_folds_test_each_sample_once(data, by_writer):
    folds = k_folds(data, 3, by_writer=by_writer)
    assert sorted(np.concatenate([fold.test for fold in folds])) == list(range(len(data)))
    for fold in folds:
        assert set(np.bincount(data.labels[fold.test])) == {10}
        assert set(data.writers[fold.test]).isdisjoint(data.writers[fold.train]) == by_writer


def test_validation_comes_out_of_the_training_part(data):
    split = make_split(data)
    held = hold_out(data, split, 0.25)
    assert sorted([*held.train, *held.validation]) == split.train.tolist()
    assert (len(held.validation), held.test.tolist()) == (210, split.test.tolist())


def clean_text(data):
    rows = [f"{name},{'train' if i % 3 else 'test'}" for i, name in enumerate(data.sample_ids)]
    return "\n".join(["sample_id,split", *rows]) + "\n"


@pytest.mark.parametrize(
    "save",
    [
        str,
        str.upper,
        str.lower,
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace(",", ";"),
        lambda text: text.replace(",", "\t"),
        lambda text: text.replace(",", " , ").replace("\n", "\n,\n\n"),
        lambda text: "My split, second try\n\n" + text,
        lambda text: "\n".join(",".join(line.split(",")[::-1]) for line in text.splitlines()),
    ],
)
def test_a_csv_as_people_save_it(data, tmp_path, save):
    (tmp_path / "split.csv").write_bytes(save(clean_text(data)).encode())
    assert make_split(data, tmp_path / "split.csv").test.tolist() == list(range(0, len(data), 3))


@pytest.mark.parametrize(
    ("save", "cause"),
    [
        (lambda text: text + "NO_A_1,test\n", "line 1052: 'NO_A_1' is not a sample"),
        (
            lambda text: text + text.splitlines()[1].replace("test", "train"),
            "in both test and train",
        ),
        (lambda text: text.replace("test", "tset"), "line 2: the split is 'tset'"),
        (lambda text: text.rsplit("\n", 3)[0], "does not list 2 samples"),
        (lambda text: text.partition("\n")[2], "no header"),
        (lambda text: text.replace("test", "train"), "0 to test on"),
    ],
)
def test_a_wrong_csv_is_refused(data, tmp_path, save, cause):
    (tmp_path / "split.csv").write_text(save(clean_text(data)))
    with pytest.raises(InputError, match=f"split.csv.*{cause}"):
        make_split(data, tmp_path / "split.csv")

import io
import shutil
import zipfile

import numpy as np
import pytest
from scipy.io import loadmat, savemat

from stemnist_neuro import STMNIST, EvTouch, InputError, ToFixedFrames, load_recordings


def test_evtouch_keeps_its_split_and_every_spike(reference):
    path = reference / "evtouch/Ev-Objects.zip"
    train, test = EvTouch(path), EvTouch(path, train=False)
    assert (len(train), len(test), len(test.classes)) == (576, 144, 36)
    with zipfile.ZipFile(path) as archive:
        name = next(n for n in archive.namelist() if f"{test.recordings.sample_ids[9]}.npy" in n)
        stored = np.load(io.BytesIO(archive.read(name)))
    frames = ToFixedFrames(test.sensor_size, 250, test.duration_us)(test[9][0])
    assert np.array_equal(frames[:, :, 0].T, stored)
    assert name.endswith(f"_label_{test[9][1]}.npy")


def test_stmnist_keeps_every_spike(reference, tmp_path):
    (tmp_path / "7").mkdir()
    table = loadmat(shutil.copy(reference / "stmnist/sample_stmnist.mat", tmp_path / "7"))[
        "spiketrain"
    ]
    events, label = STMNIST(tmp_path, train=None)[0]
    assert label == 7
    for polarity, sign in enumerate((-1, 1)):
        mine = events[events["p"] == polarity]
        counts = np.bincount(mine["y"] * 10 + mine["x"], minlength=100)
        assert np.array_equal(counts, (table[:100] == sign).sum(axis=1))


@pytest.mark.parametrize(
    ("name", "write", "cause"),
    [
        ("sample_1_label_1.npy", lambda p: np.save(p, np.array([{}])), "holds object"),
        ("sample_1_label_1.npy", lambda p: np.save(p, np.full((3, 2, 4), 2)), "only 0 and 1"),
        ("grasp.npy", lambda p: np.save(p, np.zeros((3, 2, 4))), "the name is not"),
        ("a.mat", lambda p: savemat(p, {"spiketrain": np.zeros((9, 101))}), "100 taxel rows"),
        ("a.mat", lambda p: p.write_text("text"), "cannot be read"),
    ],
)
def test_a_foreign_file_is_refused(tmp_path, name, write, cause):
    write(tmp_path / name)
    with pytest.raises(InputError, match=f"{name}: .*{cause}"):
        load_recordings(tmp_path)

import shutil

import h5py
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stemnist_neuro import FixedThreshold, InputError, load_recordings
from stemnist_neuro.datasets.hdf5 import SPIKE_DTYPE, parse_hdf5
from stemnist_neuro.datasets.load import load_simulated
from stemnist_neuro.events import frame_times_us
from tests.datasets.files import a_spike_file, write_table, zip_folder
from tests.events import same_recordings


def test_the_real_archive(reference):
    data = load_recordings(reference / "stemnist/reencoded.zip")
    assert (len(data), len(data.batch.events), len(set(data.writers))) == (6545, 1_193_114, 34)
    assert "".join(data.classes) == "ABCDEFGHIJKLMNOPQRSTUVWXYZ123456789"
    assert data.origin == "Four-Q re-encoding"
    ones = data.batch.take(np.flatnonzero(data.labels == data.classes.index("1")))
    assert np.mean([np.ptp(s["y"]) for s in ones]) > 2 * np.mean([np.ptp(s["x"]) for s in ones])


def lower_case(folder):
    for path in sorted(folder.rglob("*"), reverse=True):
        path.rename(path.with_name(path.name.lower()))
    return folder


def read_only(folder):
    for path in (folder, *folder.rglob("*")):
        path.chmod(0o555)
    return folder


def with_mac_litter(folder):
    (folder / ".DS_Store").write_bytes(b"x")
    spikes = a_spike_file(folder)
    spikes.with_name(f"._{spikes.name}").write_bytes(b"x")
    return folder


def zipped(**options):
    return lambda folder: zip_folder(folder, folder.parent / "data.zip", **options)


FORMS = {
    "folder": lambda folder: folder,
    "parent": lambda folder: folder.parent,
    "spike folder": lambda folder: folder / "ProcessedSpikes",
    "raw folder": lambda folder: folder / "RawCharacters",
    "lower case": lower_case,
    "read only": read_only,
    "Mac litter": with_mac_litter,
    "zip": zipped(),
    "lower-case zip": zipped(rename=str.lower),
    "Windows zip": zipped(rename=lambda name: name.replace("/", "\\")),
    "Mac zip": zipped(extras=["__MACOSX/x/._A_A_1_spikes.h5", "x/._A_A_1.h5", "x/.DS_Store"]),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_the_files_gives_the_same_recordings(copy, form):
    path = FORMS[form](copy)
    before = sorted(copy.parent.rglob("*"))
    loaded = load_recordings(path)
    assert same_recordings(loaded, load_simulated(2, 2))
    assert loaded.origin == "simulated"
    assert sorted(copy.parent.rglob("*")) == before


def test_raw_pressure_is_encoded_with_any_rule(layout):
    expected = load_simulated(2, 2, threshold=FixedThreshold(12))
    assert same_recordings(load_recordings(layout, threshold=FixedThreshold(12)), expected)
    assert same_recordings(load_recordings(layout, threshold=lambda changes: 12), expected)
    assert not same_recordings(load_recordings(layout), expected)


@given(st.lists(st.tuples(st.integers(0, 239), st.integers(1, 256), st.sampled_from([-1, 1]))))
def test_float32_seconds_return_to_their_frames(tmp_path_factory, rows):
    path = tmp_path_factory.mktemp("table") / "spikes.h5"
    write_table(path, [(frame / 120, taxel, sign) for frame, taxel, sign in rows])
    assert parse_hdf5(path.read_bytes()).to_events((16, 16)).tolist() == [
        ((taxel - 1) % 16, (taxel - 1) // 16, frame_times_us(frame, 120), sign > 0)
        for frame, taxel, sign in rows
    ]


def declare_huge(path):
    with h5py.File(path, "w") as file:
        file.create_dataset("spikes", (10**12,), SPIKE_DTYPE, chunks=(16,))


def link_out(path):
    with h5py.File(path, "w") as file:
        file["spikes"] = h5py.ExternalLink("other.h5", "/spikes")


def newer_format(path):
    with h5py.File(path, "a") as file:
        file.attrs["stemnist_neuro_format"] = 2


FAULTS = {
    "cannot be read": lambda path: path.write_bytes(path.read_bytes()[:900]),
    "is empty": lambda path: path.write_bytes(b""),
    "neither": lambda path: h5py.File(path, "w").close(),
    "taxel_id 0": lambda path: write_table(path, [(0.5, 0, 1)]),
    "taxel_id 257": lambda path: write_table(path, [(0.5, 257, 1)]),
    "timestamp nan": lambda path: write_table(path, [(np.nan, 1, 1)]),
    "timestamp -0.5": lambda path: write_table(path, [(-0.5, 1, 1)]),
    "twice as long": lambda path: write_table(path, [(900, 1, 1)]),
    "polarity 0": lambda path: write_table(path, [(0.5, 1, 0)]),
    "is also in": lambda path: shutil.copy(path, path.parents[1]),
    "declares the shape": declare_huge,
    "is a link": link_out,
    "newer": newer_format,
}


@pytest.mark.parametrize("cause", FAULTS)
def test_one_bad_file_is_refused_by_name(copy, cause):
    path = a_spike_file(copy)
    FAULTS[cause](path)
    with pytest.raises(InputError, match=cause) as refusal:
        load_recordings(copy)
    assert path.name in str(refusal.value)


def test_a_corrupt_zip_member_is_named(copy, tmp_path):
    archive, name = zip_folder(copy, tmp_path / "a.zip"), a_spike_file(copy).name
    content = bytearray(archive.read_bytes())
    content[content.index(name.encode()) + 200] ^= 0xFF
    archive.write_bytes(content)
    with pytest.raises(InputError, match=f"a.zip:.*{name}: cannot be read"):
        load_recordings(archive)


def test_a_raw_file_without_spikes_is_reported(copy, caplog):
    a_spike_file(copy).unlink()
    assert "1 raw files have no spike file" in load_recordings(copy).notes[0]


def test_other_classes_sizes_and_durations(tmp_path):
    write_table(tmp_path / "ann_soft_ball_1_spikes.h5", [(4.25, 96, -1)])
    write_table(tmp_path / "bob_cube_1_spikes.h5", [(3.0, 13, 1)])
    write_table(tmp_path / "bob_cube_2_spikes.h5", [])
    data = load_recordings(tmp_path, array_size=(8, 12), duration_us=5_000_000)
    assert (data.classes, data.sensor_size) == (("cube", "soft_ball"), (12, 8, 2))
    assert [s.tolist() for s in data.batch] == [[(0, 1, 3_000_000, 1)], [], [(11, 7, 4_250_000, 0)]]

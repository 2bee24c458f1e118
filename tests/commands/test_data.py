import shutil

import h5py
import pytest
from PIL import Image


def test_info_and_encode_on_the_official_raw_file(cli, reference, tmp_path):
    raw, spikes = reference / "stemnist/AT_A_1.h5", tmp_path / "AT_A_1_spikes.h5"
    encoded = cli("encode", raw, "--out", spikes, "--json").json
    assert (encoded["samples"], encoded["on"], encoded["off"]) == (1, 69, 65)
    assert [cli("info", path, "--json").json["events"] for path in (raw, spikes)] == [134, 134]


def test_simulate_then_info_with_statistics(cli, tmp_path):
    cli("simulate", "--writers", 2, "--repetitions", 1, "--out", tmp_path / "data")
    result = cli("info", tmp_path / "data", "--stats", "--json").json
    assert [result[key] for key in ("data", "samples", "classes", "writers")] == [
        "simulated",
        70,
        35,
        2,
    ]
    assert result["encoder"]["identical"] == 70
    assert len(result["stats"]) == 35
    assert "reproduces 70 of 70" in cli("info", tmp_path / "data", "--stats").out


def test_an_incomplete_official_archive_is_pointed_out(cli, layout, tmp_path):
    archive = shutil.make_archive(tmp_path / "STEMNIST Dataset", "zip", layout)
    for file in shutil.copytree(layout, tmp_path / "STEMNIST Dataset").rglob("*.h5"):
        with h5py.File(file, "r+") as opened:
            del opened.attrs["simulated"]
    assert "official_checks" not in cli("info", archive, "--json").json
    check = cli("info", tmp_path / "STEMNIST Dataset", "--json").json["official_checks"]["samples"]
    assert check == {"expected": 7700, "found": 140, "ok": False}


@pytest.mark.parametrize(("name", "animated"), [("a.png", False), ("a.gif", True)])
def test_plot(cli, layout, tmp_path, name, animated):
    assert cli("plot", layout, "--sample", "sim01_b_2", "--out", tmp_path / name).status == 0
    with Image.open(tmp_path / name) as image:
        assert image.is_animated == animated


def test_run_on_a_list_of_taxels(cli, reference, tmp_path):
    options = "--epochs", 30, "--lava-samples", 0, "--out", tmp_path / "run", "--json"
    result = cli("run", "--data", reference / "evtouch/Ev-Objects.zip", *options).json
    assert (result["model"], result["test_samples"]) == ("taxel-snn", 144)
    assert result["accuracy"]["integer"] > 0.85

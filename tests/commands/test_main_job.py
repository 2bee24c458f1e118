import csv
import re
import resource
import shutil
import subprocess
import sys

import pytest

from stemnist_neuro.cli.main import COMMANDS
from stemnist_neuro.hardware.lava import compat

QUICK = ("--model", "paper-snn", "--epochs", 2)


def test_run_on_real_recordings(cli, reference, lava, tmp_path):
    data, split = (reference / f"stemnist/reencoded{end}" for end in (".zip", "-split.csv"))
    options = "--split", split, "--model", "paper-snn", "--epochs", 10, "--lava-samples", 100
    result = cli("run", "--data", data, *options, "--out", tmp_path / "run", "--json").json
    assert (result["lava_samples"], result["lava_mismatches"]) == (100, 0)
    assert result["accuracy"]["integer"] == pytest.approx(result["accuracy"]["float"], abs=0.01)
    assert result["accuracy"]["integer"] > 0.5
    page = (tmp_path / "run/report.html").read_text()
    assert "Four-Q re-encoding" in page
    assert not re.search(r'(src|href)="(?!data:|#)', page)


def test_without_lava_run_finishes_and_says_so(cli, layout, tmp_path, monkeypatch):
    monkeypatch.setattr(compat, "_has_module", lambda name: False)
    outcome = cli("run", "--data", layout, *QUICK, "--out", tmp_path / "run", "--json")
    assert (outcome.json["accuracy"]["lava"], outcome.json["lava_samples"]) == (None, 0)
    assert re.search("Lava did not run: .*uv run", outcome.err)


def test_names_stay_text_in_the_page_and_the_table(cli, layout, tmp_path):
    (data := tmp_path / "<i>data").mkdir()
    for old, new in (("A", "<b>x"), ("B", "=1+1"), ("C", "$a_$")):
        for file in (layout / "ProcessedSpikes" / old).iterdir():
            name = file.name.replace(f"_{old}_", f"_{new}_").replace("SIM01", "@me")
            shutil.copy(file, data / name)
    run, table = tmp_path / "run", tmp_path / "a.csv"
    assert cli("run", "--data", data, "--epochs", 1, "--lava-samples", 0, "--out", run).status == 0
    assert not re.search("<[bi]>", (run / "report.html").read_text())
    cli("evaluate", run, "--data", data, "--subset", "all", "--predictions", table)
    header, *rows = csv.reader(table.read_text().splitlines())
    assert header == ["sample_id", "label", "predicted"]
    assert {row[1] for row in rows} == {"<b>x", "'=1+1", "$a_$"}
    assert not [cell for row in rows for cell in row if cell[0] in "=@"]


@pytest.mark.parametrize("engine", ["fused", "snntorch"])
def test_train(cli, layout, tmp_path, engine):
    options = "train", "--data", layout, *QUICK, "--engine", engine, "--out", tmp_path / "run"
    result = cli(*options, "--json").json
    assert (result["parameters"], len(result["epoch_seconds"])) == (6507, 2)
    cli(*options).refused("already exists", "--overwrite")


def test_every_backend_scores_alike(cli, saved, layout, lava):
    options = "evaluate", saved, "--data", layout, "--subset", "all", "--limit", 20, "--json"
    results = [cli(*options, "--backend", b).json for b in ("integer", "lava", "lava-fused")]
    assert {(result["accuracy"], result["samples"]) for result in results} == {
        (results[0]["accuracy"], 20)
    }
    outcome = cli(*options, "--backend", "loihi")
    assert (outcome.status, "INRC" in outcome.err) == (2, True)


def test_export_import_and_fit(cli, saved, tmp_path):
    for kind in ("nir", "netx"):
        assert cli("export", saved, "--format", kind, "--out", tmp_path / kind).status == 0
    assert cli("import", tmp_path / "nir", "--out", tmp_path / "back").status == 0
    ours, back = (cli("fit", run, "--json").json for run in (saved, tmp_path / "back"))
    assert (ours["fits"], ours["cores"]) == (True, back["cores"])
    assert "Fits one Loihi 2" in cli("fit", saved).out
    cli("import", tmp_path / "netx", "--out", tmp_path / "no").refused(tmp_path / "netx")


@pytest.mark.parametrize(
    "command",
    ["run --data", "train --data", "stdp --data", "encode", "afferents", "import", "sweep"],
)
@pytest.mark.parametrize("content", [None, b"PK\x03\x04 cut short", b"\xff some other file"])
def test_a_missing_truncated_or_foreign_file(cli, tmp_path, command, content):
    if content:
        (tmp_path / "a.zip").write_bytes(content)
    cli(*command.split(), tmp_path / "a.zip", "--out", tmp_path / "out").refused(tmp_path / "a.zip")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    "command", ["simulate --writers 1", "export {} --format nir", "export {} --format netx"]
)
def test_a_disk_that_takes_no_more_is_named_and_leaves_nothing(saved, tmp_path, command):
    def with_little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    arguments = [*command.format(saved).split(), "--out", tmp_path / "out"]
    ended = subprocess.run(
        [sys.executable, "-B", "-m", "stemnist_neuro", *arguments],
        capture_output=True,
        text=True,
        preexec_fn=with_little_room,
    )
    assert (ended.returncode, ended.stderr) == (2, f"error: {tmp_path / 'out'}: File too large\n")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("command", COMMANDS)
def test_help(cli, command):
    assert "--help" in cli(*command.split(), "--help").out


def test_help_imports_nothing_heavy():
    code = "import sys, stemnist_neuro.cli.main; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "torch", "numba", "brian2", "lava", "matplotlib", "rich"} & set(loaded)


def test_doctor(cli, lava):
    checks = cli("doctor", "--json").json
    assert all(checks[name]["usable"] for name in ("torch", "brian2", "tonic", "lava"))
    assert not checks["loihi"]["usable"]

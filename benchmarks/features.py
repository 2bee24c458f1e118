"""What ``commands`` times: each feature as a command, in Python, and as a plain script does it.

They run in a folder that holds ``data``, its ``spikes``, ``touches.npy`` and a ``run``.
"""

from typing import NamedTuple


class Feature(NamedTuple):
    """``{n}`` is the number of writers. A ``cold`` feature starts with an empty cache."""

    command: str
    python: str = ""
    peer: str = ""
    cold: bool = False


ONE_EPOCH = "--data spikes --epochs 1 --out out"
SENSOR = "with s.Emulator(speed=inf, loop=True) as e: "

FEATURES = {
    "help": Feature("--help"),
    "doctor": Feature("doctor"),
    "simulate": Feature(
        "simulate --writers {n} --repetitions 10 --out out", "simulate_files('out', {n}, 10)"
    ),
    "open-cold": Feature(
        "info spikes", "s.load_recordings('spikes')", "peers.read('spikes')", cold=True
    ),
    "open-warm": Feature("info spikes", "s.load_recordings('spikes')", "peers.read('spikes')"),
    "check": Feature("info data --stats", "summarise('data', stats=True)", cold=True),
    "encode": Feature(
        "encode data --out out", "encode_files('data', 'out')", "peers.encode('data', 'out')"
    ),
    "plot": Feature("plot data --out out.png"),
    "train": Feature(
        f"train {ONE_EPOCH}",
        "s.train('spikes', epochs=1)",
        "s.train('spikes', epochs=1, engine='snntorch')",
    ),
    "run": Feature(
        f"run {ONE_EPOCH} --lava-samples 100",
        "s.write_report(s.deploy(s.train('spikes', epochs=1), 'spikes', 100), 'out')",
    ),
    "sweep": Feature("sweep sweep.toml --out out", "s.sweep('sweep.toml', 'out')"),
    "evaluate": Feature(
        "evaluate run --data spikes --subset all",
        "s.evaluate('run', 'spikes', subset='all')",
        "s.evaluate('run', 'spikes', 'float', subset='all')",
    ),
    "lava-fused": Feature(
        "evaluate run --data spikes --backend lava-fused",
        "s.evaluate('run', 'spikes', 'lava-fused')",
    ),
    "lava": Feature(
        "evaluate run --data spikes --backend lava --limit 100",
        "s.evaluate('run', 'spikes', 'lava', limit=100)",
    ),
    "fit": Feature("fit run", "s.fit('run')"),
    "export": Feature("export run --out out", "s.export_nir('run', 'out')"),
    "import": Feature("import run.nir --out out", "s.import_nir('run.nir')"),
    "stdp": Feature(
        f"stdp {ONE_EPOCH} --neurons 100 --reward-epochs 0",
        "s.run_stdp('spikes', neurons=100, epochs=1, reward_epochs=0)",
    ),
    "afferents": Feature(
        "afferents data --populations SA1 --out out",
        "for _ in s.respond_to_pressure((p.frames for _, p in s.load_pressure('data')), 120,"
        " s.Afferents.named('SA1')): pass",
    ),
    "tokenize": Feature(
        "spiketact tokenize touches.npy --out out.npy",
        "s.SpikeTactFormatter()(np.load('touches.npy', 'r'))",
    ),
    "tokenize-lava": Feature(
        "spiketact tokenize touches.npy --backend lava --out out.npy",
        "s.tokenize_on_lava(np.load('touches.npy', 'r'))",
    ),
    "tokenize-events": Feature(
        "spiketact tokenize spikes --out out.npy",
        "s.SpikeTactFormatter.for_taxels()(s.load_recordings('spikes').batch)",
    ),
    "record": Feature(
        "record --characters ABCDE --repetitions {n} --speed inf --out out",
        SENSOR + "s.record(s.SerialSensor(e.port), 'out', Protocol('W1', 'ABCDE', {n}))",
    ),
    "live": Feature(
        "live run --data data --speed inf --limit {n}0",
        SENSOR + "list(islice(s.recognise('run', e.port), {n}0))",
    ),
}

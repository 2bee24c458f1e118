"""Write a circuit's C++ project. It is a process of its own, as Brian2's device is global."""

import json
import sys
from pathlib import Path

import brian2 as b2
import numpy as np

from stemnist_neuro.networks.biophysical.jobs import Blueprint, refused_by_brian
from stemnist_neuro.networks.biophysical.standalone import MANIFEST, REFUSED


def generate(blueprint: Blueprint, capacity: int, folder: Path) -> None:
    """The program takes its spikes, values and duration as arguments, so one serves every job."""
    b2.set_device("cpp_standalone", build_on_run=False)
    device = b2.get_device()
    # Otherwise Ctrl-C makes the program write partial results and report success.
    b2.prefs.core.stop_on_keyboard_interrupt = False
    b2.prefs.codegen.cpp.extra_compile_args_gcc = ["-w", "-O3", "-ffast-math", "-march=native"]
    # Linking with this flushes to zero the tiny numbers that decay leaves, which are slow.
    b2.prefs.codegen.cpp.extra_link_args = ["-ffast-math"]

    circuit = blueprint.build()
    network = circuit.network()
    # The empty run only prepares the objects. Arguments must wait until the arrays have room.
    device.run_args_applied = True
    network.run(0 * b2.second, namespace={})
    device.run_args_applied = False
    sizes = {f"{name}.values": table.values.size for name, table in circuit.tables.items()}
    for group in circuit.objects.values():
        if isinstance(group, b2.SpikeGeneratorGroup):
            for name in ("neuron_index", "_timebins"):
                group.variables[name].read_only = False
                group.variables[name].resize(capacity)
                sizes[f"{group.name}.{name}"] = capacity
    device.apply_run_args()
    length = device.get_array_name(circuit.settings.variables["run_length"])
    device.insert_code("main", f"{network.name}.run({length}[0], NULL, 0);")
    device.build(str(folder), compile=False, run=False, with_output=False)

    arrays = {f"{name}.values": ("float64", "") for name in circuit.tables}
    for group in circuit.objects.values():
        for name, variable in group.variables.items():
            if variable in device.arrays:
                file = device.get_array_filename(variable)
                arrays[f"{group.name}.{name}"] = np.dtype(variable.dtype).name, file
    manifest = {"dt_s": float(circuit.clock.dt_), "arrays": arrays, "sizes": sizes}
    (folder / MANIFEST).write_text(json.dumps(manifest))


if __name__ == "__main__":
    project = Path(sys.argv[1])
    request = json.loads((project / MANIFEST).read_text())
    try:
        generate(Blueprint(**request["blueprint"]), request["capacity"], project)
    except OSError:
        raise
    except Exception as error:
        print(f"\n{refused_by_brian(error)}")
        sys.exit(REFUSED)

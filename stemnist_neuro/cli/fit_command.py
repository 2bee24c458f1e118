from stemnist_neuro.cli import options as opt
from stemnist_neuro.cli.output import show, table


def command(run: opt.RunFolder, data: opt.OptionalData = None, as_json: opt.Json = False) -> None:
    """Estimate a run's share of a Loihi 2. Spikes are measured on its test part, or on --data."""
    from stemnist_neuro import fit

    result = fit(run, data)
    measured = result["measured_on"]
    keys = (
        "neurons",
        "synapses",
        "memory_bytes",
        "cores",
        *(("spikes", "synaptic_operations") if measured else ()),
    )
    rows = [
        [row["name"], *(round(row[key] or 0) for key in keys)]
        for row in (*result["layers"], result | {"name": "total"})
    ]
    lines = table([["layer", *(key.replace("_", " ") for key in keys)], *rows])
    if measured:
        lines.append(
            f"Spikes and operations are per sample, measured on {measured['samples']} samples "
            f"({measured['data']})"
        )
    verdict = f"Fits one Loihi 2, on about {result['cores']} of its {result['chip']['cores']} cores"
    show(
        result,
        [*lines, verdict if result["fits"] else f"Does not fit: {result['problem']}"],
        as_json=as_json,
    )

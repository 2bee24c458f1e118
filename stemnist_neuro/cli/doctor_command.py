from stemnist_neuro.cli import options as opt
from stemnist_neuro.cli.output import show, table


def command(as_json: opt.Json = False) -> None:
    """List what works on this machine, and how to get the rest."""
    from stemnist_neuro.experiments.diagnosis import diagnose

    checks = diagnose()
    rows = [
        (name, "yes" if check["usable"] else "no", check["detail"])
        for name, check in checks.items()
    ]
    show(checks, table(rows, numbers=False), as_json=as_json)

"""``stemnist-neuro``: the list of commands, and how errors end the program."""

import logging
import signal
import sys
from importlib import import_module
from typing import Annotated, Any, NoReturn

import typer

from stemnist_neuro import __version__
from stemnist_neuro.errors import BackendError, InputError, UnavailableError
from stemnist_neuro.progress import printable

#: Each command is the function ``command`` of the module of its name, with "_" for a space.
COMMANDS = (
    "demo",
    "run",
    "train",
    "sweep",
    "reproduce stemnist",
    "evaluate",
    "stdp",
    "afferents",
    "fit",
    "export",
    "import",
    "spiketact tokenize",
    "reproduce spiketact",
    "info",
    "plot",
    "encode",
    "simulate",
    "emulate",
    "record",
    "live",
    "doctor",
)
GROUPS = {
    "reproduce": "Rebuild a paper's tables and figures.",
    "spiketact": "Turn spikes into SpikeTact tokens.",
}

# typer takes this class from click or, in later releases, from its own copy of click.
_UsageError: Any = typer.BadParameter.__base__

app = typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)
_parents = {"": app}
for name in COMMANDS:
    group, _, verb = name.rpartition(" ")
    if group not in _parents:
        _parents[group] = typer.Typer(rich_markup_mode=None)
        app.add_typer(_parents[group], name=group, help=GROUPS[group])
    module = import_module(f"{__package__}.{name.replace(' ', '_')}_command")
    _parents[group].command(verb)(module.command)


@app.callback(invoke_without_command=True)
def _root(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """Neuromorphic touch: from tactile recordings to a network that runs exactly on Lava."""
    if version or not context.invoked_subcommand:
        typer.echo(__version__ if version else context.get_help())
        raise typer.Exit


def main() -> NoReturn:
    """Exit with 2 for a mistake of the user's, 1 for a failed backend and 130 on Ctrl-C."""
    handler = logging.StreamHandler()
    logger = logging.getLogger("stemnist_neuro")
    logger.handlers, logger.propagate = [handler], False
    logger.setLevel(logging.INFO)
    # Unwinding removes half-written output and ends any worker.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        sys.exit(app(prog_name="stemnist-neuro", standalone_mode=False))
    except (InputError, UnavailableError) as error:
        _fail(str(error))
    except _UsageError as error:
        _fail(f"{error.format_message().rstrip('.')}; see --help")
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except BackendError as error:
        typer.echo(f"error: {error}", err=True)
        sys.exit(1)
    except (KeyboardInterrupt, typer.Abort):
        sys.exit(130)


def _fail(message: str) -> NoReturn:
    typer.echo(f"error: {printable(' '.join(message.splitlines()))}", err=True)
    sys.exit(2)

"""The errors that the command line shows as one line, with no traceback."""

from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """A file, array or setting is unusable. The message names it, the cause and any cure."""


class UnavailableError(RuntimeError):
    """A backend or device is not on this machine. The message says how to get it."""


class BackendError(RuntimeError):
    """A simulator failed while it ran. The message holds the simulator's own error."""


def require(condition: object, message: str) -> None:
    """Raise an :class:`InputError` with ``message`` unless ``condition`` holds."""
    if not condition:
        raise InputError(message)


@contextmanager
def blame(file: object, expected: str) -> Iterator[None]:
    """Turn whatever goes wrong while parsing ``file`` into an error that names it."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{file}: {error}") from error
    except Exception as error:  # Parsers of binary formats raise many kinds on damaged bytes.
        cause = getattr(error, "strerror", None) or f"{type(error).__name__}: {error}"
        raise InputError(f"{file}: cannot be read as {expected} ({cause})") from error

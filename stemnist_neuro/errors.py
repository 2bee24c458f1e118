"""The errors that the command line shows as one line, with no traceback."""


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

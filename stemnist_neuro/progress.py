"""The terminal: progress bars, shown only there or in a notebook, and text that is safe in it."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

T = TypeVar("T")

#: None leaves it to tqdm, which hides bars outside a terminal.
_hidden: ContextVar[bool | None] = ContextVar("hidden", default=None)


def progress_bar(description: str, total: int, unit: str, items: Any = None) -> Any:
    """Return a tqdm bar that stays hidden for the first half second and vanishes when done."""
    from tqdm.auto import tqdm

    return tqdm(items, description, total, unit=unit, disable=_hidden.get(), delay=0.5, leave=False)


@contextmanager
def no_progress_bars() -> Iterator[None]:
    """Hide bars for a while, where several workers would draw over each other."""
    token = _hidden.set(True)
    try:
        yield
    finally:
        _hidden.reset(token)


def track(items: Iterable[T], description: str, total: int, unit: str) -> Iterable[T]:
    """Yield ``items`` under a progress bar."""
    with progress_bar(description, total, unit, items) as bar:
        yield from bar


def printable(text: str) -> str:
    """Escape control characters, so that a file's name cannot steer the terminal."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)

"""Progress bars on standard error, shown only in a terminal or a notebook."""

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

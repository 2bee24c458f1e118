"""Progress bars on standard error, shown only in a terminal or a notebook."""

from collections.abc import Iterable
from typing import Any, TypeVar

T = TypeVar("T")


def progress_bar(description: str, total: int, unit: str, items: Any = None) -> Any:
    """Return a tqdm bar that stays hidden for the first half second and vanishes when done."""
    from tqdm.auto import tqdm

    return tqdm(items, description, total, unit=unit, disable=None, delay=0.5, leave=False)


def track(items: Iterable[T], description: str, total: int, unit: str) -> Iterable[T]:
    """Yield ``items`` under a progress bar."""
    with progress_bar(description, total, unit, items) as bar:
        yield from bar

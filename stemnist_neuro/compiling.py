"""numba, with its results kept on disk."""

import logging
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., Any])

logger = logging.getLogger(__name__)


def compiled(function: F, **options: Any) -> F:
    """Cached beside the source or, if that is read-only, in the user's cache folder."""
    options = {"error_model": "numpy"} | options
    try:
        return cast(F, numba.njit(cache=True, **options)(function))
    except RuntimeError:  # numba found no folder to write to.
        _warn_once()
        return cast(F, numba.njit(**options)(function))


@cache
def _warn_once() -> None:
    logger.warning("Kernels are compiled on every run. Set NUMBA_CACHE_DIR to a writable folder.")

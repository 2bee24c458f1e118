"""Outputs that appear whole or not at all."""

import csv
import errno
import os
import re
import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from stemnist_neuro.errors import InputError

PathLike = str | os.PathLike[str]


def check_free(path: PathLike, *, overwrite: bool = False) -> None:
    """Refuse an output path that is taken or cannot be written, before any long work."""
    path = Path(path)
    if path.exists() and not overwrite and (not path.is_dir() or any(path.iterdir())):
        raise InputError(f"{path}: already exists; choose another path or pass --overwrite")
    folder = next(parent for parent in path.resolve().parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise InputError(f"{path}: cannot be written, because {folder} is not a writable folder")


def check_free_folder(path: PathLike, *, overwrite: bool = False) -> None:
    """As :func:`check_free`, for a path that must become a folder."""
    if Path(path).is_file():
        raise InputError(f"{path}: is a file; give a folder name")
    check_free(path, overwrite=overwrite)


@contextmanager
def new_file(path: PathLike, *, overwrite: bool = False) -> Iterator[Path]:
    """Yield a scratch path that is renamed to ``path`` if the block succeeds."""
    if Path(path).is_dir():
        raise InputError(f"{path}: is a folder; give a file name")
    with _scratch_beside(path, overwrite) as (scratch, target):
        yield scratch
        check_free(path, overwrite=overwrite)
        scratch.replace(target)


@contextmanager
def new_folder(path: PathLike, *, overwrite: bool = False) -> Iterator[Path]:
    """Yield a scratch folder that is renamed to ``path`` if the block succeeds.

    With ``overwrite``, the new files replace those of the same name; other files stay.
    """
    check_free_folder(path, overwrite=overwrite)
    with _scratch_beside(path, overwrite) as (scratch, target):
        scratch.mkdir()
        yield scratch
        check_free(path, overwrite=overwrite)
        if not target.exists():
            scratch.rename(target)
            return
        for file in sorted(file for file in scratch.rglob("*") if file.is_file()):
            moved = target / file.relative_to(scratch)
            moved.parent.mkdir(parents=True, exist_ok=True)
            file.replace(moved)


def write_csv(path: PathLike, rows: Iterable[Iterable[object]], *, overwrite: bool = False) -> None:
    """Write a table in which no text can act as a spreadsheet's formula."""
    with (
        new_file(path, overwrite=overwrite) as scratch,
        scratch.open("w", newline="", encoding="utf-8") as file,
    ):
        csv.writer(file).writerows(map(_as_text, row) for row in rows)


def _as_text(cell: object) -> object:
    is_formula = isinstance(cell, str) and re.match(r"(?!-\d+\Z)(\s*[=+\-@]|[\t\r])", cell)
    return f"'{cell}" if is_formula else cell


@contextmanager
def _scratch_beside(path: PathLike, overwrite: bool) -> Iterator[tuple[Path, Path]]:
    check_free(path, overwrite=overwrite)
    target = Path(path).resolve()
    created = [parent for parent in target.parents if not parent.exists()]
    target.parent.mkdir(parents=True, exist_ok=True)
    # The suffix stays last, because writers such as matplotlib choose a format by it.
    scratch = target.with_name(f".partial-{uuid.uuid4().hex[:8]}-{target.name}")
    try:
        yield scratch, target
    except OSError as error:
        # A refused write does not say which file it was.
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            error.filename = os.fspath(path)
        raise
    finally:
        if scratch.is_dir():
            shutil.rmtree(scratch)
        scratch.unlink(missing_ok=True)
        for folder in created:
            if folder.exists() and not any(folder.iterdir()):
                folder.rmdir()

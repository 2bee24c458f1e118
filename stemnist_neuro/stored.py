"""A JSON description with its arrays, in a folder or in a message to another process."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from safetensors.numpy import load_file, save

from stemnist_neuro.errors import blame, require
from stemnist_neuro.events import Array
from stemnist_neuro.files import PathLike, new_folder

T = TypeVar("T")


def json_as_array(value: Any) -> Array:
    """safetensors holds arrays only."""
    return np.frombuffer(json.dumps(value).encode(), np.uint8)


def json_from_array(array: Array) -> Any:
    return json.loads(array.tobytes())


def write_json(path: Path, value: Any) -> None:
    text = json.dumps(value, indent=1, default=lambda number: number.item())
    path.write_text(text, encoding="utf-8")


def check_version(stored: dict[str, Any], known: int) -> None:
    found = stored["format_version"]
    require(
        found == known,
        f"has format version {found}, and this release reads {known}; upgrade stemnist-neuro",
    )


def save_folder(
    folder: PathLike,
    files: tuple[str, str],
    description: dict[str, Any],
    arrays: dict[str, Array],
    *,
    overwrite: bool,
) -> None:
    """Write the two ``files``, in that order of content. They appear whole or not at all."""
    with new_folder(folder, overwrite=overwrite) as scratch:
        write_json(scratch / files[0], description)
        contiguous = {key: np.ascontiguousarray(array) for key, array in arrays.items()}
        (scratch / files[1]).write_bytes(save(contiguous))


def load_folder(
    folder: PathLike,
    files: tuple[str, str],
    kind: str,
    build: Callable[[dict[str, Any], dict[str, Array]], T],
) -> T:
    """Read what :func:`save_folder` wrote. An error, in ``build`` too, names the file."""
    description, arrays = (Path(folder, name) for name in files)
    require(Path(folder).exists(), f"{folder}: no such folder")
    require(description.is_file(), f"{folder}: not {kind}, as it has no {description.name}")
    with blame(arrays, "safetensors"):
        loaded = load_file(arrays)
    with blame(description, f"the description of {kind}"):
        return build(json.loads(description.read_text(encoding="utf-8-sig")), loaded)

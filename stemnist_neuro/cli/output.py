"""What a command prints: one JSON object, or lines for a person."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

import typer

from stemnist_neuro.progress import printable


def show(result: dict[str, Any], lines: Iterable[str], *, as_json: bool) -> None:
    typer.echo(json.dumps(result, allow_nan=False) if as_json else "\n".join(map(printable, lines)))


def table(rows: Sequence[Sequence[object]], *, numbers: bool = True) -> list[str]:
    """Lines with aligned columns. With ``numbers``, all but the first align to the right."""
    cells = [[f"{cell:,}" if type(cell) is int else str(cell) for cell in row] for row in rows]
    first, *widths = (max(map(len, column)) for column in zip(*cells, strict=True))
    align = str.rjust if numbers else str.ljust
    return [
        "  ".join([name.ljust(first), *map(align, rest, widths)]).rstrip() for name, *rest in cells
    ]

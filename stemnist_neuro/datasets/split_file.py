"""A split given as a CSV file of ``sample_id,split``, as people and spreadsheets save it."""

import csv
import re
from pathlib import Path

import numpy as np

from stemnist_neuro.datasets.recordings import Recordings
from stemnist_neuro.errors import InputError, blame, require
from stemnist_neuro.events import Array
from stemnist_neuro.files import PathLike

MAX_BYTES = 2**27
_HEADER_SEARCH_LINES = 50
_SUBSETS = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["test", "testing"], "test"),
    **dict.fromkeys(["validation", "valid", "val"], "validation"),
    "unused": "unused",
}


def read_split_file(path: PathLike, recordings: Recordings) -> Array:
    """Return each sample's subset. The file must name every sample of the data, and no other."""
    path = Path(path)
    require(path.is_file(), f"{path}: no such file; a split is 'random', 'writers' or a CSV file")
    with blame(path, "UTF-8 text; save it as CSV UTF-8"):
        require(path.stat().st_size <= MAX_BYTES, f"exceeds {MAX_BYTES:,} bytes")
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    with blame(path, "CSV"):
        return _assign(lines, recordings)


def _assign(lines: list[str], recordings: Recordings) -> Array:
    header_line, delimiter, header = _find_header(lines)
    id_column, split_column = header.index("sampleid"), header.index("split")
    index_of = recordings.index_by_id()
    subsets = np.full(len(recordings), "", "U10")
    rows = csv.reader(lines[header_line + 1 :], delimiter=delimiter, skipinitialspace=True)
    for row in rows:
        cells = [cell.strip() for cell in row] + [""] * len(header)
        if not any(cells) or cells[0].startswith("#") or _plain(row) == header:
            continue
        where = f"line {header_line + 1 + rows.line_num}"
        sample_id, subset = cells[id_column], _SUBSETS.get(cells[split_column].casefold())
        index = index_of.get(sample_id.casefold())
        if index is None:
            raise InputError(f"{where}: {sample_id!r} is not a sample of the data")
        if subset is None:
            raise InputError(
                f"{where}: the split is {cells[split_column]!r}; expected train, test, validation "
                "or unused"
            )
        if subsets[index] not in ("", subset):
            raise InputError(f"{where}: {sample_id} is in both {subsets[index]} and {subset}")
        subsets[index] = subset
    if len(missing := recordings.sample_ids[subsets == ""]):
        raise InputError(
            f"does not list {len(missing)} samples of the data, such as {missing[0]}; "
            "to leave them out, give them the split 'unused'"
        )
    return subsets


def _find_header(lines: list[str]) -> tuple[int, str, list[str]]:
    for number, line in enumerate(lines[:_HEADER_SEARCH_LINES]):
        for delimiter in ",;\t| ":
            names = _plain(next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), []))
            if names.count("sampleid") == names.count("split") == 1:
                return number, delimiter, names
    raise InputError("has no header row with one column 'sample_id' and one column 'split'")


def _plain(cells: list[str]) -> list[str]:
    return [re.sub(r"[\W_]", "", cell).casefold() for cell in cells]

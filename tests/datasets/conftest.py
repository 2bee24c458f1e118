import shutil

import pytest


@pytest.fixture
def copy(layout, tmp_path):
    """A copy of the simulated files, alone in a parent folder."""
    return shutil.copytree(layout, tmp_path / "parent" / layout.name)

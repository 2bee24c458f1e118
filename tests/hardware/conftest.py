import pytest


@pytest.fixture(autouse=True)
def _needs_lava(lava):
    pass

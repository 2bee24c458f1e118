import numpy as np
import pytest


@pytest.fixture(scope="session")
def author(reference):
    """The outputs of the paper's own program."""
    with np.load(reference / "spiketact/reference.npz") as stored:
        return dict(stored)

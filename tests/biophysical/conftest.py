import brian2 as b2
import pytest


@pytest.fixture
def brian():
    """Brian2 as a user has it, on numpy, with its global settings put back afterwards."""
    target, dt = b2.prefs.codegen.target, b2.defaultclock.dt
    b2.prefs.codegen.target = "numpy"
    yield b2
    b2.prefs.codegen.target, b2.defaultclock.dt = target, dt

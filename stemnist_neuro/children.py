"""What a Python child process needs to run this same package."""

import os
import sys


def child_environment(**variables: str) -> dict[str, str]:
    """Our environment and ``variables``. The child imports from wherever this process does."""
    return os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))} | variables

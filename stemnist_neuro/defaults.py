"""Defaults that the command line shows, kept here so that ``--help`` imports nothing heavy."""

from typing import Literal

#: The first of the STEMNIST paper's five seeds.
DEFAULT_SEED = 42

#: Enough for STEMNIST's whole test part.
DEFAULT_LAVA_SAMPLES = 2000

#: As many as wrote STEMNIST.
DEFAULT_WRITERS = 34

#: The trainers. The first is the default on a CPU.
EngineName = Literal["fused", "snntorch"]

REPORT_FILE, RESULTS_FILE = "report.html", "results.json"

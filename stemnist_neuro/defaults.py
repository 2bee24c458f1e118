"""Defaults that the command line shows, kept here so that ``--help`` imports nothing heavy."""

#: The first of the STEMNIST paper's five seeds.
DEFAULT_SEED = 42

#: Enough for STEMNIST's whole test part.
DEFAULT_LAVA_SAMPLES = 2000

#: As many as wrote STEMNIST.
DEFAULT_WRITERS = 34

REPORT_FILE, RESULTS_FILE = "report.html", "results.json"

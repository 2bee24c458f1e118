"""Sizes past which a dataset is refused before it is read. The official archive is far below."""

MAX_FILES = 1_000_000
MAX_FILE_BYTES = 2**28
MAX_ARRAY_CELLS = 2**26
MAX_EVENTS_PER_SAMPLE = 10_000_000
MAX_EVENTS = 300_000_000
MAX_DURATION_S = 3600
MAX_SIDE_TAXELS = 1024

"""The stated limits of a simulation. docs/simulate.md lists them."""

MAX_FILE_BYTES = 128 << 20
MAX_LINES = 1_000_000
MAX_COLUMNS = 256
MAX_NODES = 100_000
MAX_TASKS = 5_000_000
MAX_PROCESSORS = 1_000_000_000
MAX_RUNS = 8
MAX_RESOURCE_NAMES = 32
MAX_NAME_CHARACTERS = 240  # at four bytes each, within what the engine takes
MAX_SECONDS = 4_000_000_000  # room for seconds since 1970, and half of what the clock can show

"""How much a trace may hold. Past these, input is refused rather than left to exhaust memory."""

MAX_REQUESTS = 100_000_000
MAX_ITEMS = 10_000_000
MAX_LINES = 2 * MAX_REQUESTS  # those that are skipped included
MAX_BLANK_RUN = 2_000_000  # above the empty rows that a spreadsheet can add
MAX_LINE = 4_000_000  # bytes
MAX_NATIVE_LINE = 200_000_000  # a native header names every item
MAX_CHANGES = 20_000_000  # to a generator's true distribution, which the trace keeps
MAX_HELD_BYTES = 2_000_000_000  # Parquet from a pipe or an archive has to be held in memory

# An archive may unpack to any size up to the first, and past it to this many times its own.
# A log of nothing but health checks, fifty a second, packs to about 1/1,200 with xz.
FREE_UNPACKED_BYTES = 1_000_000_000
MAX_UNPACKED_RATIO = 5_000

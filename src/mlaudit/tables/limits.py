"""How large a table may be. Each limit is well above real use; docs/tables.md lists them."""

MOST_COLUMNS = 100_000
LONGEST_CELL = 1_000_000
LONGEST_LINE = 32_000_000
MOST_UNPACKED_BYTES = 4 * 2**30
MOST_SHEET_CELLS = 100_000_000

"""How large a table may be. Each limit is well above real use; docs/tables.md lists them."""

from mlaudit.messages import InputError

MOST_COLUMNS = 100_000
LONGEST_CELL = 1_000_000
LONGEST_LINE = 32_000_000
MOST_UNPACKED_BYTES = 4 * 2**30
MOST_SHEET_CELLS = 100_000_000


def block_scale(columns: int) -> int:
    """How many times its usual size a block of rows is. Every block has a cost for each column."""
    return 1 + columns // 2000


def check_width(source: str, count: int) -> None:
    if count > MOST_COLUMNS:
        raise InputError("tables.too_wide", source=source, count=count, most=MOST_COLUMNS)


def check_unpacked_size(size: int, name: str) -> None:
    if size > MOST_UNPACKED_BYTES:
        raise InputError("tables.too_large", source=name, most=MOST_UNPACKED_BYTES / 2**30)

"""How much data sdsp takes. docs/data.md states these."""

MAX_ROWS = 1_000_000_000
MAX_DOMAINS = 256
MAX_DOMAIN_VALUES = 100_000  # before they are grouped or merged
MAX_FEATURES = 1_000
MAX_SIDE_CELLS = 50_000_000
MAX_WORKBOOK_BYTES = 100 * 2**20

"""Limits well above real use. Past one, the command refuses at once."""

MAX_CONFIG_BYTES = 2**20
MAX_CONFIG_VALUES = 200_000
"""Counted with every alias expanded: a few lines of nested aliases can stand for billions of values."""
MAX_CONFIG_DEPTH = 50
MAX_CELLS = 5_000
MAX_TENSOR_BYTES = 4 * 2**30
MAX_SAMPLES = 10_000
MOST_SEARCHED = 128
"""With `search: true`."""

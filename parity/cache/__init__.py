"""Exports, conversions and runs, addressed by what went into them."""

"""The report schema, and one module per rendering. Needs no extra."""

"""Labels stale issues that were reported as resolved. Needs no extra."""

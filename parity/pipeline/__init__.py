"""The order of the steps, from a config to a report."""

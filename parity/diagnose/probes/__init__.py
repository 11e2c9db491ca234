"""Carrying out `diagnose.requests`: looking inside a graph or a model. Runs in workers."""

"""The base revision: its tree from git, and the change of each cell against it."""

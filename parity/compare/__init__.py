"""Arrays in, verdict out. Needs numpy and scipy only."""

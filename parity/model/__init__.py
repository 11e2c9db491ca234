"""The user's PyTorch model: load, sample, run and export it. Runs in workers only."""

"""Graph in, graph out: the reduced precisions, and their emulation."""

"""Pure functions: two cells in, a change out; cells in, a verdict out."""

from parity.gate.decision import all_skipped, blocks, decided, exit_code, is_known, is_lost, missing, passed_limits

__all__ = ["all_skipped", "blocks", "decided", "exit_code", "is_known", "is_lost", "missing", "passed_limits"]

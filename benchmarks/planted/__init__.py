"""The models and the faults of benchmarks/verdict_accuracy.py."""

"""Choosing experiments and putting their results into words, a module for each stage. Runs in the parent."""

"""Simulated studies, written as the files that a lab would have."""

from dyadecode.datasets.simulation.designs import planted_truth, simulate

__all__ = ["planted_truth", "simulate"]

"""Power of the real tests, from simulation."""

from dyadecode.analyses.power.analysis import power

__all__ = ["power"]

"""Synchrony between the partners' brains: does it differ for lies, and are they coupled at all?"""

from dyadecode.analyses.synchrony.analysis import synchrony

__all__ = ["synchrony"]

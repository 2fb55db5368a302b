"""Splits, scores, nulls and the one core that runs them."""

"""The three hypotheses."""

"""The fewest dyads with which a test can reject at all."""

import math


def fewest_dyads(hypothesis: str, alpha: float) -> int:
    """Return the smallest study whose null has enough distinct labellings to reach `alpha`."""
    # For H1 a swap and its complement tie, which costs one dyad.
    return math.ceil(math.log2(1 / alpha)) + (hypothesis == "h1")

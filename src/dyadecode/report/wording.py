"""How numbers and names are written, in figures and pages alike."""

from dyadecode.evaluate.result import Result

ALPHA = 0.05
DASH = "–"

TITLES = {
    "h1": "H1: a universal signature",
    "h2": "H2: a person-specific signature",
    "h3": "H3: a dyad-specific signature",
    "timecourse": "Time course",
    "importance": "Where the signal lies",
    "synchrony": "Inter-brain synchrony",
    "compare": "Models compared",
    "confound": "Confound tests",
    "searchlight": "Brain maps",
    "power": "Power",
    "reproduce": "Reproduction",
}


def title(analysis: str) -> str:
    """Name an analysis for a reader."""
    return TITLES.get(analysis, analysis)


def number(value: float | None, *, signed: bool = False) -> str:
    """Write a score with three decimals and a true minus sign."""
    if value is None or value != value:
        return DASH
    return f"{value:{'+' if signed else ''}z.3f}".replace("-", "−")


def p_value(p: float | None) -> str:
    """Write a p-value with enough digits to see which side of the threshold it is on."""
    if p is None:
        return DASH
    if p < 0.001:
        return f"{p:.4f}" if p >= 5e-5 else f"{p:.1e}"
    return f"{p:.5f}" if p != ALPHA and round(p, 3) == ALPHA else f"{p:.3f}"


def interval(ci: tuple[float, float] | None) -> str:
    """Write an interval in words, since its ends may be negative."""
    return DASH if ci is None else f"{number(ci[0])} to {number(ci[1])}"


def is_significant(result: Result) -> bool:
    """Tell whether the test rejected its null."""
    return result.p is not None and result.p <= ALPHA

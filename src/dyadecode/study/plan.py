"""A frozen analysis plan, and how a result stands against it."""

from typing import TYPE_CHECKING

from dyadecode.evaluate.result import Result

if TYPE_CHECKING:
    from dyadecode.study.study import Study


def mark(result: Result, study: "Study") -> Result:
    """Mark a result confirmatory or exploratory. Without a plan, return it unchanged."""
    return result

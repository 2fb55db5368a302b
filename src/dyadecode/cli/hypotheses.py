"""The commands that test the three hypotheses."""

from typing import TYPE_CHECKING, Any

import dyadecode
from dyadecode.cli.options import Split, StudyPath, analysis_command

if TYPE_CHECKING:
    from dyadecode.evaluate.result import Result


@analysis_command
def h1(study: StudyPath, split: Split = "dyad", **options: Any) -> "Result":
    """Universal: does a model of other people detect this dyad's lies?"""
    return dyadecode.h1(study, split=split, **options)


@analysis_command
def h2(study: StudyPath, **options: Any) -> "Result":
    """Person-specific: does a person's own data beat a stranger's?"""
    return dyadecode.h2(study, **options)


@analysis_command
def h3(study: StudyPath, **options: Any) -> "Result":
    """Dyad-specific: does the partner's data beat a stranger's, and does history help?"""
    return dyadecode.h3(study, **options)

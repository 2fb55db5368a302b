"""Where in the brain can lies be decoded, and where does that survive a control task?"""

from dyadecode.analyses.searchlight.analysis import searchlight

__all__ = ["searchlight"]

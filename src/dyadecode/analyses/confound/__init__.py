"""Does a lie decoder also fire on a confounded choice, and can that be removed?"""

from dyadecode.analyses.confound.analysis import confound

__all__ = ["confound"]
